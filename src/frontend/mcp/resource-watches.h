/* resource-watches.h: the resources whose updates one peer or stream has subscribed to. */
#pragma once

#include "runtime/runtime.h"

constexpr guint CRIB_MAX_RESOURCE_WATCHES = 256;

typedef struct CribResourceWatches CribResourceWatches;
typedef void (*CribResourceUpdateFunc) (const char *uri, gpointer data);

/* Borrows @runtime. Each URI is as in merged-list.h. */
[[nodiscard]] CribResourceWatches *crib_resource_watches_new (CribRuntime *runtime,
                                                              CribResourceUpdateFunc on_updated,
                                                              gpointer data);
void crib_resource_watches_free (CribResourceWatches *watches);

/* Starts the server of @uri if necessary. Fails if there is none, if it offers no subscriptions, if
 * the policy does not allow it without a prompt, or if there are too many.
 */
bool crib_resource_watches_add (CribResourceWatches *watches, const char *uri, GError **error);
void crib_resource_watches_remove (CribResourceWatches *watches, const char *uri);

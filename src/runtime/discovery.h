/* discovery.h: waits until sources have listed their tools, and until search can rank them. */
#pragma once

#include "runtime/catalog-search.h"

typedef struct CribDiscovery CribDiscovery;
typedef struct CribDiscoveryWait CribDiscoveryWait;

typedef enum : guint8
{
  CRIB_WAIT_WITH_DEADLINE,  /* a few seconds from the start, so that a hung server delays little */
  CRIB_WAIT_UNTIL_COMPLETE, /* until each server has responded or failed */

  /* With the deadline, and then for the delay of crib_search_get_delay(). */
  CRIB_WAIT_FOR_SEARCH,     /* never for indexing: a model can repeat its search */
  CRIB_WAIT_FOR_EMBEDDINGS, /* also for a few new tools, since a program does not */
} CribDiscoveryWaitMode;

/* Borrows @registry and @search. Each wait must end before the CribDiscovery is freed. */
[[nodiscard]] CribDiscovery *crib_discovery_new (CribSourceRegistry *registry,
                                                 CribCatalogSearch *search);
void crib_discovery_free (CribDiscovery *discovery);

/* Waits for the server that may provide the tool @name, or for all if @name is nullptr. If nothing
 * is pending, returns nullptr and never calls @on_ready. Otherwise the main loop later clears
 * *@handle and calls @on_ready; both are optional.
 */
CribDiscoveryWait *crib_discovery_start_wait (CribDiscovery *discovery,
                                              const char *name,
                                              CribDiscoveryWaitMode mode,
                                              CribDiscoveryWait **handle,
                                              GDestroyNotify on_ready,
                                              gpointer data);
void crib_discovery_wait_cancel (CribDiscoveryWait *wait);

/* Schedules the end of each wait that is satisfied. Call it when a source or the index changes. */
void crib_discovery_update_waits (CribDiscovery *discovery);

/* Returns a sentence that names the servers that are still starting, or nullptr if none is. */
[[nodiscard]] char *crib_discovery_describe_pending (CribDiscovery *discovery);

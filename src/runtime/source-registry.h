/* source-registry.h: the sources of one process, and the catalog of their tools. */
#pragma once

#include "catalog/catalog.h"
#include "source/source.h"

typedef struct CribSourceRegistry CribSourceRegistry;
typedef void (*CribWarningFunc) (const char *message, gpointer data);

/* Borrows @redactor. @on_changed is called from the main loop, once for any number of changes. */
[[nodiscard]] CribSourceRegistry *crib_source_registry_new (CribRedactor *redactor,
                                                            GDestroyNotify on_changed,
                                                            CribWarningFunc on_warning,
                                                            gpointer data);
void crib_source_registry_free (CribSourceRegistry *registry);

/* Takes ownership of @source. Call it before the first crib_source_registry_get_catalog(). Of two
 * tools with one name, the earlier source's is listed.
 */
void crib_source_registry_add (CribSourceRegistry *registry, CribSource *source);

/* Returns a borrowed catalog, which is valid until the next iteration of the main loop. */
CribCatalog *crib_source_registry_get_catalog (CribSourceRegistry *registry);

void crib_source_registry_schedule_notification (CribSourceRegistry *registry);

/* Each calls the CribSourceClass method of that name on the sources that implement it. */
void crib_source_registry_refresh (CribSourceRegistry *registry);
void crib_source_registry_set_project_trust (CribSourceRegistry *registry, CribProjectTrust trust);
void crib_source_registry_refresh_list (CribSourceRegistry *registry, CribMcpListKind kind);
void crib_source_registry_set_roots (CribSourceRegistry *registry, CribSpan roots);
[[nodiscard]] GPtrArray *crib_source_registry_list_servers (CribSourceRegistry *registry);
void crib_source_registry_append_errors (CribSourceRegistry *registry, GString *out);
[[nodiscard]] GPtrArray *crib_source_registry_list_pending (CribSourceRegistry *registry,
                                                            const char *name);
[[nodiscard]] char *crib_source_registry_explain_missing (CribSourceRegistry *registry,
                                                          const char *name);

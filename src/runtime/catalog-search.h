/* catalog-search.h: searches the registry's tools, except those that the policy denies. */
#pragma once

#include "config/settings.h"
#include "runtime/source-registry.h"
#include "search/search.h"

typedef struct CribCatalogSearch CribCatalogSearch;

/* Borrows @registry and @settings. The index is loaded on first use. @on_ready is as in
 * crib_search_new().
 */
[[nodiscard]] CribCatalogSearch *crib_catalog_search_new (CribSourceRegistry *registry,
                                                          const CribSettings *settings,
                                                          GDestroyNotify on_ready,
                                                          gpointer data);
void crib_catalog_search_free (CribCatalogSearch *search);

/* As crib_runtime_search_tools(), but it warns only if nothing matches, with the likely cause. */
[[nodiscard]] GArray *crib_catalog_search_query (CribCatalogSearch *search,
                                                 const CribQuery *query,
                                                 GString *warnings,
                                                 GError **error);

/* As crib_search_get_delay(); 0 if the index cannot be loaded. */
gint64 crib_catalog_search_get_delay (CribCatalogSearch *search, bool for_new_tools);

/* Returns a list of the names that are spelled most like the text of @query, or nullptr. */
[[nodiscard]] char *crib_catalog_search_suggest_names (CribCatalogSearch *search,
                                                       const CribQuery *query);

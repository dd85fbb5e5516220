/* search.h: ranks a catalog's tools against a query, lexically and semantically. */
#pragma once

#include "base/span.h"
#include "catalog/catalog.h"
#include "search/semantic/model.h"

typedef struct CribSearch CribSearch;

typedef struct
{
  CribTool *tool;   /* borrowed from the catalog */
  double score;     /* above zero; higher is better */
  bool is_listed;   /* it matches because the query is the name of its namespace */
  double relevance; /* `score` without the bonus for a query that is a name; may be 0 */
} CribMatch;

typedef bool (*CribToolFilter) (const CribTool *tool, gpointer data);

typedef struct
{
  const char *text; /* valid UTF-8 */
  guint limit;
  CribToolFilter filter; /* nullptr accepts every tool */
  gpointer filter_data;
  bool lists_all; /* the limit does not apply to the matches with `is_listed` */
} CribQuery;

constexpr guint CRIB_DEFAULT_MATCHES = 8;

/* Sets the limit from @json, which may be absent. Returns false unless it is an integer >= 1. */
[[nodiscard]] bool crib_query_read_limit (CribQuery *query, CribSpan json);

/* Fails if the stemmer cannot be loaded. The first query loads the model, unless @lexical_only. The
 * main loop calls @on_ready, if set, when crib_search_get_delay() may have dropped to 0.
 */
[[nodiscard]] CribSearch *crib_search_new (bool lexical_only,
                                           GDestroyNotify on_ready,
                                           gpointer data,
                                           GError **error);
void crib_search_free (CribSearch *search);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribSearch, crib_search_free)

/* Returns an array of CribMatch, best first; empty if no tool is relevant. Reindexes only the tools
 * that differ from the previous catalog. A tool with a pending embedding is ranked lexically.
 */
[[nodiscard]] GArray *crib_search_rank_catalog (CribSearch *search,
                                                CribCatalog *catalog,
                                                const CribQuery *query);

/* Whether a tool that passes the filter of @query had a pending embedding in the last query. */
bool crib_search_has_pending_embeddings (CribSearch *search, const CribQuery *query);

/* Starts indexing @catalog, and returns the maximum time to defer a query, in microseconds. It is
 * nonzero while the model loads if embeddings are cached, and with @for_new_tools also while a
 * small batch of embeddings is computed.
 */
gint64 crib_search_get_delay (CribSearch *search, CribCatalog *catalog, bool for_new_tools);

/* Blocks until every tool of @catalog has its embedding, using all processors. Fails if the model
 * is required and unavailable; queries are then ranked lexically.
 */
bool crib_search_index_catalog (CribSearch *search,
                                CribCatalog *catalog,
                                CribProgressFunc on_progress,
                                gpointer data,
                                GError **error);

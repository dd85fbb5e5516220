#include "search/search.h"

#include "base/argument.h"
#include "base/utf8.h"
#include "search/rank.h"
#include "search/semantic/embedding-index.h"

constexpr gsize MAX_QUERY_CHARACTERS = 2048;

struct CribSearch
{
  bool lexical_only;
  GDestroyNotify on_ready;
  gpointer data;

  CribCatalog *catalog; /* the indexed snapshot, which owns the tools */
  GPtrArray *tools;     /* by slot; nullptr for a free slot */
  CribLexicalIndex *index;
  CribNameMatcher *name_matcher;  /* nullptr until the first catalog */
  CribEmbeddingIndex *embeddings; /* nullptr while there is no model */
};

bool
crib_query_read_limit (CribQuery *query, CribSpan json)
{
  gint64 limit = CRIB_DEFAULT_MATCHES;

  if (!crib_argument_read_integer (json, 1, &limit))
    return false;
  query->limit = (guint) MIN (limit, G_MAXINT);
  return true;
}

CribSearch *
crib_search_new (bool lexical_only, GDestroyNotify on_ready, gpointer data, GError **error)
{
  CribLexicalIndex *index = crib_lexical_index_new (error);

  if (index == nullptr)
    return nullptr;

  CribSearch *search = g_new0 (CribSearch, 1);
  search->lexical_only = lexical_only;
  search->on_ready = on_ready;
  search->data = data;
  search->tools = g_ptr_array_new ();
  search->index = index;
  return search;
}

void
crib_search_free (CribSearch *search)
{
  g_clear_pointer (&search->embeddings, crib_embedding_index_free);
  g_clear_pointer (&search->name_matcher, crib_name_matcher_free);
  crib_lexical_index_free (search->index);
  g_ptr_array_unref (search->tools);
  g_clear_pointer (&search->catalog, crib_catalog_unref);
  g_free (search);
}

static bool
contains_tool (CribCatalog *catalog, const CribTool *tool)
{
  return catalog != nullptr && crib_catalog_lookup (catalog, tool->name) == tool;
}

static void
remove_stale_tools (CribSearch *search, CribCatalog *catalog)
{
  for (guint slot = 0; slot < search->tools->len; slot++)
    if (search->tools->pdata[slot] != nullptr
        && !contains_tool (catalog, search->tools->pdata[slot]))
      search->tools->pdata[slot] = nullptr;
  crib_lexical_index_prune_slots (search->index, search->tools);
}

static void
add_new_tools (CribSearch *search, CribCatalog *catalog)
{
  guint slot = 0;

  for (guint i = 0; i < crib_catalog_get_size (catalog); i++)
    {
      CribTool *tool = crib_catalog_get_tool (catalog, i);

      if (contains_tool (search->catalog, tool))
        continue;
      while (slot < search->tools->len && search->tools->pdata[slot] != nullptr)
        slot++;
      if (slot == search->tools->len)
        g_ptr_array_add (search->tools, nullptr);
      search->tools->pdata[slot] = tool;
      crib_lexical_index_add_tool (search->index, slot, tool);
    }
}

/* Returns whether a model is available. Each call checks for one, so that a running session uses
 * it as soon as it has been pulled.
 */
static bool
update_indexes (CribSearch *search, CribCatalog *catalog, GError **error)
{
  if (search->embeddings != nullptr && crib_embedding_index_should_reload (search->embeddings))
    g_clear_pointer (&search->embeddings, crib_embedding_index_free);

  bool is_stale = catalog != search->catalog || search->embeddings == nullptr;
  if (!search->lexical_only && search->embeddings == nullptr && crib_catalog_get_size (catalog) > 0)
    search->embeddings = crib_embedding_index_new (search->on_ready, search->data, error);
  if (catalog != search->catalog)
    {
      g_clear_pointer (&search->name_matcher, crib_name_matcher_free);
      remove_stale_tools (search, catalog);
      add_new_tools (search, catalog);
      search->name_matcher = crib_name_matcher_new (search->tools);
      g_clear_pointer (&search->catalog, crib_catalog_unref);
      search->catalog = crib_catalog_ref (catalog);
    }
  if (search->embeddings != nullptr && is_stale)
    crib_embedding_index_set_tools (search->embeddings, search->tools);
  return search->embeddings != nullptr;
}

bool
crib_search_index_catalog (CribSearch *search,
                           CribCatalog *catalog,
                           CribProgressFunc on_progress,
                           gpointer data,
                           GError **error)
{
  if (search->lexical_only || crib_catalog_get_size (catalog) == 0)
    return true;
  return update_indexes (search, catalog, error)
         && crib_embedding_index_wait_for_jobs (search->embeddings, on_progress, data, error);
}

gint64
crib_search_get_delay (CribSearch *search, CribCatalog *catalog, bool for_new_tools)
{
  return update_indexes (search, catalog, nullptr)
           ? crib_embedding_index_get_delay (search->embeddings, for_new_tools)
           : 0;
}

bool
crib_search_has_pending_embeddings (CribSearch *search, const CribQuery *query)
{
  for (guint slot = 0; search->embeddings != nullptr && slot < search->tools->len; slot++)
    {
      const CribTool *tool = search->tools->pdata[slot];

      if (tool != nullptr && crib_embedding_index_is_pending (search->embeddings, slot)
          && (query->filter == nullptr || query->filter (tool, query->filter_data)))
        return true;
    }
  return false;
}

GArray *
crib_search_rank_catalog (CribSearch *search, CribCatalog *catalog, const CribQuery *query)
{
  bool has_model = update_indexes (search, catalog, nullptr);
  g_autofree char *text =
    crib_span_dup (crib_utf8_get_head (crib_span (query->text), MAX_QUERY_CHARACTERS));
  g_autofree CribNameMatch *name_matches =
    crib_name_matcher_match_query (search->name_matcher, text);
  g_autofree CribLexicalMatch *lexical_matches = g_new0 (CribLexicalMatch, search->tools->len);
  g_autofree float *cosines = nullptr;
  g_autofree bool *group_matches = crib_name_matcher_match_groups (search->name_matcher, text);
  CribRankFeatures features = { search->tools, name_matches, group_matches, lexical_matches };

  features.query_term_count = crib_lexical_index_score_query (search->index, text, lexical_matches);
  if (has_model && features.query_term_count > 0)
    features.cosines = cosines = crib_embedding_index_compute_cosines (
      search->embeddings, text, &features.vocabulary_coverage);
  return crib_rank_tools (&features, query);
}

#include "runtime/catalog-search.h"

#include "base/utf8.h"
#include "runtime/policy.h"

struct CribCatalogSearch
{
  CribSourceRegistry *registry;
  const CribSettings *settings;
  GDestroyNotify on_ready;
  gpointer data;
  CribSearch *index; /* nullptr until first use */
};

typedef struct
{
  const CribSettings *settings;
  const CribQuery *query;
} ToolFilter;

CribCatalogSearch *
crib_catalog_search_new (CribSourceRegistry *registry,
                         const CribSettings *settings,
                         GDestroyNotify on_ready,
                         gpointer data)
{
  return g_memdup2 (&(CribCatalogSearch){ registry, settings, on_ready, data },
                    sizeof (CribCatalogSearch));
}

void
crib_catalog_search_free (CribCatalogSearch *search)
{
  g_clear_pointer (&search->index, crib_search_free);
  g_free (search);
}

static bool
load_index (CribCatalogSearch *search, GError **error)
{
  if (search->index == nullptr)
    search->index = crib_search_new (false, search->on_ready, search->data, error);
  return search->index != nullptr;
}

static bool
is_candidate (const CribTool *tool, gpointer data)
{
  const ToolFilter *filter = data;
  const CribQuery *query = filter->query;

  return (query->filter == nullptr || query->filter (tool, query->filter_data))
         && crib_policy_evaluate (filter->settings, tool) != CRIB_POLICY_DENY;
}

static bool
has_non_ascii_letter (const char *text)
{
  for (; *text != '\0'; text = g_utf8_next_char (text))
    if ((guchar) *text >= 0x80 && g_unichar_isalpha (g_utf8_get_char (text)))
      return true;
  return false;
}

GArray *
crib_catalog_search_query (CribCatalogSearch *search,
                           const CribQuery *query,
                           GString *warnings,
                           GError **error)
{
  ToolFilter filter = { search->settings, query };
  CribQuery filtered = { query->text, query->limit, is_candidate, &filter, query->lists_all };

  if (!load_index (search, error))
    return nullptr;
  if (search->settings->policy.deny[0] != nullptr || search->settings->imported_rules != nullptr)
    query = &filtered;

  GArray *matches = crib_search_rank_catalog (
    search->index, crib_source_registry_get_catalog (search->registry), query);
  if (warnings != nullptr && matches->len == 0
      && crib_search_has_pending_embeddings (search->index, query))
    g_string_append (warnings,
                     "\n\nTools are still being indexed, so searching again may find more.");
  if (warnings != nullptr && matches->len == 0 && has_non_ascii_letter (query->text))
    g_string_append (warnings, "\n\nMost tools are described in English: search in English.");
  return matches;
}

gint64
crib_catalog_search_get_delay (CribCatalogSearch *search, bool for_new_tools)
{
  if (!load_index (search, nullptr))
    return 0;
  return crib_search_get_delay (search->index, crib_source_registry_get_catalog (search->registry),
                                for_new_tools);
}

char *
crib_catalog_search_suggest_names (CribCatalogSearch *search, const CribQuery *query)
{
  CribCatalog *catalog = crib_source_registry_get_catalog (search->registry);
  g_autofree const char **names = g_new0 (const char *, crib_catalog_get_size (catalog) + 1);

  for (guint i = 0, count = 0; i < crib_catalog_get_size (catalog); i++)
    if (is_candidate (crib_catalog_get_tool (catalog, i), &(ToolFilter){ search->settings, query }))
      names[count++] = crib_catalog_get_tool (catalog, i)->name;
  return crib_suggest_names (query->text, names, query->limit);
}

#include "frontend/pi/tool-search.h"

#include "base/json-span.h"
#include "base/utf8.h"
#include "frontend/tool-advertisement.h"
#include "runtime/search-results.h"

typedef struct
{
  CribToolActivation *activation;
  const char *query, *trimmed_query;
  guint limit;
  guint scope_count, loadable_count;
  GPtrArray *before, *loaded; /* the entries in use before the search, and those that it loaded */
  GArray *added;              /* CribMatch of each loaded tool, best first */
  GArray *cell_only;          /* CribMatch of each tool that only cells can call */
  GArray *unshown;            /* CribMatch of the other tools, if the query is a namespace */
} Search;

static bool
is_in_use (const CribToolActivation *activation, const CribPiTool *entry)
{
  return crib_tool_activation_is_searched (activation, entry)
         && !crib_tool_activation_is_loadable (activation, entry)
         && (entry->active || entry->load_order != 0);
}

static guint
count_entries (const CribToolActivation *activation, CribPiToolPredicate predicate)
{
  g_autoptr (GPtrArray) entries = crib_tool_activation_select (activation, predicate);

  return entries->len;
}

/* The lookup is by name, so a command that shadows a Pi tool matches on behalf of that tool. */
static CribPiTool *
find_loadable_entry (const CribToolActivation *activation, const CribTool *tool)
{
  CribPiTool *entry = crib_tool_activation_find (activation, tool->name);

  return entry != nullptr && crib_tool_activation_is_loadable (activation, entry) ? entry : nullptr;
}

/* A direct search also lists the tools that it cannot load but that a cell can call. */
static bool
is_cell_only (const CribToolActivation *activation, const CribTool *tool)
{
  if (!crib_tool_activation_has_cells (activation) || crib_tool_activation_is_nested (activation))
    return false;
  if (!tool->runs_in_client)
    return true;

  const CribPiTool *entry = crib_tool_activation_find (activation, tool->name);
  return entry != nullptr && entry->exposure == CRIB_EXPOSURE_ON_DEMAND && !entry->declarable;
}

static bool
is_candidate (const CribTool *tool, gpointer activation)
{
  return find_loadable_entry (activation, tool) != nullptr || is_cell_only (activation, tool);
}

static void
load_match (Search *search, const CribMatch *match)
{
  CribPiTool *entry = find_loadable_entry (search->activation, match->tool);
  bool is_loaded = entry != nullptr && search->added->len < search->limit;

  if (is_loaded)
    {
      g_array_append_vals (search->added, &(CribMatch){ entry->tool, match->score }, 1);
      g_ptr_array_add (search->loaded, entry);
      crib_tool_activation_load (search->activation, entry);
    }
  if (is_cell_only (search->activation, match->tool) && search->cell_only->len < search->limit)
    g_array_append_vals (search->cell_only, match, 1);
  else if (!is_loaded && match->is_listed)
    g_array_append_vals (search->unshown, match, 1);
}

static void
append_instructions (GString *out, CribInstructions *instructions)
{
  g_autofree char *text = crib_instructions_take_text (instructions);

  if (text != nullptr)
    g_string_append_printf (out, "\n\n%s", text);
}

static void
write_text (GString *out, const Search *search, CribRuntime *runtime, const char *notes)
{
  g_autoptr (GString) text = g_string_new (nullptr);

  if (search->added->len == 0)
    crib_json_append_quoted (g_string_append (text, "No inactive tools match "),
                             crib_span (search->query));
  for (guint i = 0; i < search->added->len; i++)
    g_string_append_printf (text, "%s%s", i == 0 ? "Loaded tools: " : ", ",
                            g_array_index (search->added, CribMatch, i).tool->original_name);
  g_string_append_c (text, '.');

  if (search->cell_only->len > 0)
    g_string_append (text, "\n\nThese match and need no loading. Call them in exec:");
  crib_search_results_append_declarations (text, search->cell_only, search->cell_only->len,
                                           runtime);
  crib_search_results_append_names (text, search->unshown, 0);
  crib_json_write_string (out, "text", g_string_append (text, notes)->str);
  crib_runtime_count_reply (runtime, text->len);
}

static void
write_activation (GString *out, const Search *search)
{
  g_autoptr (GPtrArray) after = g_ptr_array_copy (search->before, nullptr, nullptr);

  g_ptr_array_extend (after, search->loaded, nullptr, nullptr);
  crib_json_begin_object (out, "activation");
  crib_pi_tools_write_names (out, "before", search->before);
  crib_pi_tools_write_names (out, "added", search->loaded);
  crib_pi_tools_write_names (out, "after", after);
  crib_json_end_object (out);
}

static void
write_details (GString *out, const Search *search, gint64 elapsed_us)
{
  crib_json_begin_object (out, "details");
  crib_json_write_integer (out, "version", 2);
  crib_json_write_string (out, "tool", "tool_search");
  crib_json_write_string (out, "status", search->added->len > 0 ? "loaded" : "no_match");
  crib_json_begin_object (out, "input");
  crib_json_write_string (out, "query", search->query);
  crib_json_write_string (out, "normalizedQuery", search->trimmed_query);
  crib_json_write_integer (out, "limit", search->limit);
  crib_json_end_object (out);
  crib_search_results_write_json (out, "rankedMatches", search->added, CRIB_MATCH_FORMAT_PI,
                                  nullptr);
  if (search->cell_only->len > 0)
    crib_search_results_write_json (out, "cellTools", search->cell_only, CRIB_MATCH_FORMAT_NAME,
                                    nullptr);
  write_activation (out, search);
  crib_json_begin_object (out, "counts");
  crib_json_write_integer (out, "registered", search->scope_count);
  crib_json_write_integer (out, "searchable", search->loadable_count);
  crib_json_write_integer (out, "matches", search->added->len);
  crib_json_write_integer (out, "added", search->added->len);
  crib_json_end_object (out);
  crib_json_begin_object (out, "timing");
  crib_json_write_number (out, "durationMs", (double) elapsed_us / 1000, 3);
  crib_json_end_object (crib_json_end_object (out));
}

bool
crib_pi_search_tools (CribRuntime *runtime,
                      CribToolActivation *activation,
                      CribInstructions *instructions,
                      CribSpan arguments,
                      GString *out,
                      GError **error)
{
  gint64 start_time = g_get_monotonic_time ();
  g_autofree char *text =
    crib_json_span_dup_string (crib_json_span_get_member (arguments, "query")) ?: g_strdup ("");
  g_autofree char *trimmed_text = crib_span_dup (crib_utf8_trim (crib_span (text)));
  Search search = { activation, text, trimmed_text };

  if (!crib_advertisement_read_limit (arguments, &search.limit, error))
    return false;

  /* One query ranks both kinds of tool, so a strong match of one suppresses weak ones of the other.
   */
  CribQuery query = { trimmed_text, 4 * CRIB_MAX_MATCHES, is_candidate, activation,
                      .lists_all = true };
  g_autoptr (GString) notes = g_string_new (nullptr);
  g_autoptr (GArray) matches = crib_runtime_search_tools (runtime, &query, notes, error);
  if (matches == nullptr)
    return false;

  g_autoptr (GPtrArray) before = search.before =
    crib_tool_activation_select (activation, is_in_use);
  g_autoptr (GPtrArray) loaded = search.loaded = g_ptr_array_new ();
  g_autoptr (GArray) added = search.added = g_array_new (false, false, sizeof (CribMatch));
  g_autoptr (GArray) cell_only = search.cell_only = g_array_new (false, false, sizeof (CribMatch));
  g_autoptr (GArray) unshown = search.unshown = g_array_new (false, false, sizeof (CribMatch));

  crib_pi_tools_sort_by_load_order (before);
  search.scope_count = count_entries (activation, crib_tool_activation_is_searched);
  search.loadable_count = count_entries (activation, crib_tool_activation_is_loadable);
  for (guint i = 0; i < matches->len; i++)
    load_match (&search, &g_array_index (matches, CribMatch, i));
  crib_instructions_add_matches (instructions, added);
  crib_instructions_add_matches (instructions, cell_only);
  if (!crib_span_equals (crib_json_span_get_member (arguments, "fromCell"), "true"))
    append_instructions (notes, instructions);
  write_text (out, &search, runtime, notes->str);
  write_details (out, &search, g_get_monotonic_time () - start_time);
  return true;
}

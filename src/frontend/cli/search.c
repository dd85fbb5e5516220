/* toolcrib search: ranks the catalog, or a file of tools, against one query or a file of them. */
#include "base/error.h"
#include "base/json-span.h"
#include "base/utf8.h"
#include "frontend/cli/cli.h"
#include "frontend/cli/progress.h"
#include "runtime/search-results.h"

/* Parses @line and appends the result to @items. @location is FILE:LINE, for error messages. */
typedef bool (*LineFunc) (CribSpan line, const char *location, GPtrArray *items, GError **error);

static bool
read_lines (const char *path, LineFunc on_line, GPtrArray *items, GError **error)
{
  g_autofree char *content = nullptr;
  gsize length;

  if (!g_file_get_contents (path, &content, &length, error))
    return false;
  if (strlen (content) != length)
    return crib_set_error_invalid (error, "%s contains NUL bytes, as UTF-16 does: save it as UTF-8",
                                   path);

  char *line = (char *) crib_utf8_skip_bom ((CribSpan){ content, length }).data;
  const char *line_end = strchr (line, '\n') != nullptr ? "\n" : "\r";
  for (guint number = 1; line != nullptr; number++)
    {
      const char *text = g_strstrip (strsep (&line, line_end));
      g_autofree char *location = g_strdup_printf ("%s:%u", path, number);

      if (!g_utf8_validate (text, -1, nullptr))
        return crib_set_error_invalid (error, "%s: this is not UTF-8: save the file as UTF-8",
                                       location);
      if (text[0] != '\0' && !on_line (crib_span (text), location, items, error))
        return false;
    }
  return true;
}

static bool
read_tool (CribSpan line, const char *location, GPtrArray *tools, GError **error)
{
  static const char *const names[] = { "name", "description", "namespace", "parameters", nullptr };
  CribSpan values[G_N_ELEMENTS (names)];

  crib_json_span_get_members (line, names, values);
  g_autofree char *name = crib_json_span_dup_string (values[0]);
  if (name == nullptr || name[0] == '\0')
    return crib_set_error_invalid (error, "%s: expected one JSON object per line, with a \"name\"",
                                   location);

  CribTool *tool = crib_tool_new (name);
  tool->description = crib_json_span_dup_string (values[1]);
  tool->group = crib_json_span_dup_string (values[2]);
  tool->parameters = crib_span_dup (values[3]);
  g_ptr_array_add (tools, tool);

  CribJsonType schema = crib_json_span_get_type (values[3]);
  if (!crib_json_span_is_valid (line))
    crib_cli_print_error ("%s: bad JSON; %s is found only by what could be read", location, name);
  else if (schema != CRIB_JSON_OBJECT && schema != CRIB_JSON_NULL && schema != CRIB_JSON_MISSING)
    crib_cli_print_error ("%s: \"parameters\" is no JSON Schema; %s is found without it", location,
                          name);
  return true;
}

static bool
read_query (CribSpan line, const char *location, GPtrArray *queries, GError **error)
{
  char *query = crib_json_span_is_valid (line)
                  ? crib_json_span_dup_string (crib_json_span_get_member (line, "query"))
                  : nullptr;

  if (query == nullptr)
    return crib_set_error_invalid (error, "%s: expected one JSON object per line, with a \"query\"",
                                   location);
  g_ptr_array_add (queries, query);
  return true;
}

static void
print_matches (const char *query, const GArray *matches, bool as_json, const CribRedactor *redactor)
{
  g_autoptr (GString) out = as_json ? crib_json_new_object () : g_string_new (nullptr);

  if (as_json)
    {
      crib_json_write_string (out, "query", query);
      crib_search_results_write_json (out, "matches", matches, CRIB_MATCH_FORMAT_CLI, nullptr);
      g_string_append_c (crib_json_end_object (out), '\n');
    }
  else if (matches->len == 0)
    crib_cli_print_error ("no tool matches");
  else
    crib_search_results_append_table (out, matches, redactor);
  crib_cli_write_stdout (crib_span_from_gstring (out));
}

/* The output identifies a match only by name, so names must be unique. */
static void
report_duplicate_names (const GPtrArray *tools, CribCatalog *catalog)
{
  for (guint i = 0; i < tools->len; i++)
    {
      const CribTool *tool = tools->pdata[i];

      if (crib_catalog_lookup (catalog, tool->name) != tool)
        crib_cli_print_error ("a second tool called %s is left out: give each its own name",
                              tool->name);
    }
}

static int
rank_tools (GPtrArray *tools,
            const GPtrArray *queries,
            bool is_lexical,
            guint limit,
            bool as_json,
            const CribRedactor *redactor)
{
  g_autoptr (CribCatalog) catalog = crib_catalog_new (tools);
  g_autoptr (GError) error = nullptr;
  g_autoptr (CribSearch) search = crib_search_new (is_lexical, nullptr, nullptr, &error);

  if (search == nullptr)
    return crib_cli_print_error ("%s", error->message);
  report_duplicate_names (tools, catalog);
  crib_progress_index_catalog (search, catalog);
  for (guint i = 0; i < queries->len; i++)
    {
      CribQuery query = { .text = queries->pdata[i], .limit = limit };
      g_autoptr (GArray) matches = crib_search_rank_catalog (search, catalog, &query);

      print_matches (query.text, matches, as_json, redactor);
    }
  return CRIB_EXIT_SUCCESS;
}

static int
run_search_command (CribCli *cli)
{
  int limit = CRIB_DEFAULT_MATCHES;
  gboolean is_lexical = false;
  g_autofree char *catalog_path = nullptr;
  g_autofree char *queries_path = nullptr;
  const GOptionEntry entries[] = {
    { "limit", 0, 0, G_OPTION_ARG_INT, &limit, "At most this many matches (default: 8)", "N" },
    { "lexical", 0, 0, G_OPTION_ARG_NONE, &is_lexical, "Rank lexically, without the model",
      nullptr },
    { "catalog", 0, 0, G_OPTION_ARG_FILENAME, &catalog_path,
      "Rank the tools of this JSON Lines file instead", "FILE" },
    { "queries", 0, 0, G_OPTION_ARG_FILENAME, &queries_path,
      "Take the queries from this JSON Lines file, and print a line for each", "FILE" },
    G_OPTION_ENTRY_NULL,
  };

  if (!crib_cli_parse_arguments (cli, entries, 0, G_MAXUINT))
    return CRIB_EXIT_USAGE;
  if ((cli->args[0] == nullptr) == (queries_path == nullptr))
    return crib_cli_print_usage_error (cli, "give either a query or --queries");
  if (limit < 1)
    return crib_cli_print_usage_error (cli, "--limit must be 1 or more");

  g_autoptr (GPtrArray) queries = g_ptr_array_new_with_free_func (g_free);
  g_autofree char *joined_args = g_strjoinv (" ", cli->args);
  g_autoptr (GError) error = nullptr;
  if (queries_path == nullptr)
    g_ptr_array_add (queries, g_utf8_make_valid (joined_args, -1));
  else if (!read_lines (queries_path, read_query, queries, &error))
    return crib_cli_print_error ("%s", error->message);

  g_autoptr (CribRuntime) runtime =
    catalog_path == nullptr ? crib_cli_create_runtime (cli) : nullptr;
  if (runtime != nullptr)
    crib_runtime_refresh_list (runtime, CRIB_MCP_LIST_TOOLS);

  g_autoptr (GPtrArray) tools =
    runtime != nullptr ? crib_cli_list_allowed_tools (runtime) : crib_tool_array_new ();
  if (runtime == nullptr && !read_lines (catalog_path, read_tool, tools, &error))
    return crib_cli_print_error ("%s", error->message);

  g_autoptr (CribRedactor) empty_redactor = crib_redactor_new ();
  return rank_tools (tools, queries, is_lexical, (guint) limit,
                     cli->json || queries_path != nullptr,
                     runtime != nullptr ? crib_runtime_get_redactor (runtime) : empty_redactor);
}

const CribCommand crib_command_search = {
  .name = "search",
  .synopsis = "(QUERY | --queries FILE) [--limit N] [--lexical] [--catalog FILE]",
  .summary = "Rank tools against a query",
  .run = run_search_command,
};

#include "session/cell-queries.h"

#include "base/argument.h"
#include "base/error.h"
#include "base/json-span.h"
#include "runtime/search-results.h"
#include "script/error-report.h"
#include "session/api-text.h"
#include "session/tool-view.h"

constexpr guint DEFAULT_API_MATCHES = 6;

/* From this length on, a cell's further warnings are dropped. */
constexpr gsize MAX_WARNINGS_LENGTH = 2000;

struct CribCellQueries
{
  const CribExecutionHost *host;
  CribRecord *record;
  CribToolView *view;
  char *missing_name; /* the last name that the script did not find in `tools` */
};

CribCellQueries *
crib_cell_queries_new (const CribExecutionHost *host, CribRecord *record)
{
  return g_memdup2 (&(CribCellQueries){ host, record, crib_tool_view_new (host) },
                    sizeof (CribCellQueries));
}

void
crib_cell_queries_free (CribCellQueries *queries)
{
  crib_tool_view_free (queries->view);
  g_free (queries->missing_name);
  g_free (queries);
}

CribTool *
crib_cell_queries_find_tool (CribCellQueries *queries, const char *name)
{
  return crib_tool_view_find_tool (queries->view, name);
}

CribTool *
crib_cell_queries_find_callable (CribCellQueries *queries, const char *name, GError **error)
{
  CribTool *tool = crib_cell_queries_find_tool (queries, name);
  g_autofree char *reason =
    tool == nullptr ? crib_tool_view_explain_missing (queries->view, name) : nullptr;

  if (tool == nullptr)
    crib_set_error_failed (error, "%s", reason);
  else if (crib_tool_view_get_visibility (queries->view, tool) == CRIB_VISIBILITY_DEFERRED)
    crib_set_error_failed (error, "%s is deferred. Load it first: await searchTools(\"%s\")", name,
                           name);
  else
    return tool;
  return nullptr;
}

/* A missing tool is `undefined`, as on a plain object, so only the engine's text identifies it. */
static char *
explain_error (CribCellQueries *queries, const char *message)
{
  const char *name = queries->missing_name;

  /* The worker joins the members of tools.a.b with `__`. */
  g_autoptr (GString) dotted = g_string_new (message);
  g_string_replace (dotted, ".", "__", 0);

  if (name != nullptr && g_str_has_prefix (message, "TypeError: ")
      && (strstr (message, name) != nullptr || strstr (dotted->str, name) != nullptr
          || strstr (message, "tools[") != nullptr)
      && (strstr (message, "undefined") != nullptr
          || strstr (message, "not a function") != nullptr))
    return crib_tool_view_explain_missing (queries->view, name);
  return nullptr;
}

char *
crib_cell_queries_format_error (CribCellQueries *queries,
                                CribSpan code,
                                const CribCellResult *result)
{
  if (!result->by_script)
    return g_strdup (result->error);

  g_autofree char *reason = explain_error (queries, result->error);
  return crib_error_report_format (
    code, &(CribScriptError){ result->error, result->stack, result->line, reason,
                              result->error_code, result->is_unhandled_rejection });
}

/* The script receives plain data, so @text goes into the cell's reply. */
static void
add_warning (CribRecord *record, const char *text)
{
  g_autofree char *line = g_strchug (g_strdup (text));
  g_autofree char *earlier = record->warnings;

  if (line[0] == '\0'
      || (earlier != nullptr
          && (strstr (earlier, line) != nullptr || strlen (earlier) > MAX_WARNINGS_LENGTH)))
    record->warnings = g_steal_pointer (&earlier);
  else
    record->warnings = g_strjoin ("\n", line, earlier, nullptr);
}

/* Returns why there is no namespace @name: its server's error, or else a search hint. */
static char *
explain_missing_namespace (CribCellQueries *queries, const char *name)
{
  g_autofree char *reason = crib_runtime_explain_missing_source (queries->host->runtime, name);

  return g_strdup_printf ("There is no namespace called \"%s\". %s", name,
                          reason ?: "searchTools(query) searches all of them.");
}

static CribValue
render_matches (const GArray *matches, CribMatchFormat format, const CribRedactor *redactor)
{
  GString *json = g_string_new (nullptr);

  crib_search_results_write_json (json, nullptr, matches, format, redactor);
  return crib_value_new_take (CRIB_VALUE_JSON, json);
}

static CribValue
list_tools (CribCellQueries *queries, CribMatchFormat format)
{
  CribRuntime *runtime = queries->host->runtime;
  g_autoptr (GPtrArray) tools = crib_tool_view_list_all (queries->view);
  g_autoptr (GArray) matches = g_array_new (false, false, sizeof (CribMatch));
  g_autoptr (GString) warnings = g_string_new (nullptr);

  crib_runtime_append_unavailable_sources (warnings, runtime);
  add_warning (queries->record, warnings->str);
  for (guint i = 0; i < tools->len; i++)
    {
      CribMatch match = { tools->pdata[i] };

      if (crib_tool_view_get_visibility (queries->view, match.tool) == CRIB_VISIBILITY_CALLABLE)
        g_array_append_val (matches, match);
    }
  return render_matches (matches, format, nullptr);
}

/* The script may call a tool that it has found, so it is loaded, and its instructions are shown. */
static void
prepare_tool (gpointer tool, gpointer data)
{
  CribCellQueries *queries = data;
  const CribExecutionHost *host = queries->host;

  crib_instructions_add_tool (host->instructions, tool);
  if (host->handler.on_found != nullptr
      && crib_tool_view_get_visibility (queries->view, tool) == CRIB_VISIBILITY_DEFERRED)
    host->handler.on_found (tool, host->data);
}

typedef struct
{
  CribCellQueries *queries;
  const char *group; /* nullptr for all tools */
} SearchScope;

static bool
is_in_scope (const CribTool *tool, gpointer data)
{
  const SearchScope *scope = data;

  return (scope->group == nullptr || g_strcmp0 (tool->group, scope->group) == 0)
         && crib_tool_view_contains (tool, scope->queries->view);
}

/* Searches the namespace of the tools @members, or all tools if there are none. */
static GArray *
find_matches (CribCellQueries *queries, CribQuery query, const GPtrArray *members, GError **error)
{
  CribRuntime *runtime = queries->host->runtime;
  SearchScope scope = { queries,
                        members->len > 0 ? ((CribTool *) members->pdata[0])->group : nullptr };
  g_autoptr (GString) warnings = g_string_new (nullptr);

  query.filter = is_in_scope;
  query.filter_data = &scope;

  g_autoptr (GArray) matches =
    crib_runtime_search_tools (runtime, &query, scope.group == nullptr ? warnings : nullptr, error);
  if (matches == nullptr)
    return nullptr;

  g_autofree char *pending =
    matches->len == 0 && scope.group == nullptr
      ? crib_discovery_describe_pending (crib_runtime_get_discovery (runtime))
      : nullptr;
  if (pending != nullptr)
    {
      crib_set_error_failed (error, "Nothing matches yet. %s", pending);
      return nullptr;
    }
  add_warning (queries->record, warnings->str);
  for (guint i = 0; i < matches->len; i++)
    prepare_tool (g_array_index (matches, CribMatch, i).tool, queries);
  return g_steal_pointer (&matches);
}

/* Reads the limit of @query. The worker has moved the `namespace` to the frame's head. */
static bool
read_search_options (CribSpan arguments, const char *function, CribQuery *query, GError **error)
{
  static const char *const keys[] = { "query", "limit", "namespace", nullptr };

  return crib_argument_check_keys (arguments, function, keys, error)
         && ((query->text != nullptr
              && crib_query_read_limit (query, crib_json_span_get_member (arguments, "limit")))
             || crib_set_error_invalid (
               error,
               "%s expects a string as its query, and optionally {limit: a whole number from 1, namespace}",
               function));
}

static CribValue
search_tools (CribCellQueries *queries, const char *namespace, CribSpan arguments)
{
  g_autofree char *text =
    crib_json_span_dup_string (crib_json_span_get_member (arguments, "query"));
  g_autoptr (GPtrArray) members = crib_tool_view_list_namespace (queries->view, namespace);
  g_autoptr (GError) error = nullptr;
  CribQuery query = { text };

  if (!read_search_options (arguments, "searchTools", &query, &error))
    return crib_value_new_error ("%s", error->message);
  if (namespace[0] != '\0' && members->len == 0)
    {
      g_autofree char *reason = explain_missing_namespace (queries, namespace);

      add_warning (queries->record, reason);
      return crib_value_new (CRIB_VALUE_JSON, crib_span ("[]"));
    }

  g_autoptr (GArray) matches = find_matches (queries, query, members, &error);
  return matches != nullptr ? render_matches (matches, CRIB_MATCH_FORMAT_BRIEF,
                                              crib_runtime_get_redactor (queries->host->runtime))
                            : crib_value_new_error ("%s", error->message);
}

static CribValue
describe_tool (CribCellQueries *queries, const char *name)
{
  const CribTool *tool = crib_tool_view_resolve_tool (queries->view, name);
  g_autofree char *text = tool != nullptr
                            ? crib_runtime_describe_tool (queries->host->runtime, tool)
                            : crib_tool_view_explain_missing (queries->view, name);

  if (tool == nullptr)
    {
      add_warning (queries->record, text);
      return (CribValue){ CRIB_VALUE_NONE };
    }
  crib_instructions_add_tool (queries->host->instructions, tool);
  return crib_value_new (CRIB_VALUE_TEXT, crib_span (text));
}

static CribValue
describe_namespace (CribCellQueries *queries, const char *name)
{
  g_autoptr (GPtrArray) members = crib_tool_view_list_namespace (queries->view, name);

  if (members->len == 0)
    {
      g_autofree char *reason = explain_missing_namespace (queries, name);

      add_warning (queries->record, reason);
      return (CribValue){ CRIB_VALUE_NONE };
    }

  const CribTool *first = members->pdata[0];
  GString *json = crib_json_new_object ();
  crib_json_write_string (json, "name", first->group);
  crib_json_write_string (json, "description", first->group_description);
  crib_json_write_string (json, "instructions", first->group_instructions);
  crib_json_begin_array (json, "tools");
  for (guint i = 0; i < members->len; i++)
    crib_json_write_string (json, nullptr, ((CribTool *) members->pdata[i])->name);
  return crib_value_new_take (CRIB_VALUE_JSON, crib_json_end_object (crib_json_end_array (json)));
}

/* Appends the namespace of @members if it is small or @query is blank, and else the best matches.
 */
static bool
append_api_search (GString *out,
                   CribCellQueries *queries,
                   CribQuery query,
                   GPtrArray *members,
                   GError **error)
{
  CribRuntime *runtime = queries->host->runtime;

  if (members->len > 0 && crib_api_text_append_signatures (out, runtime, members))
    {
      g_ptr_array_foreach (members, prepare_tool, queries);
      return true;
    }
  if (members->len > 0 && query.text[0] == '\0')
    {
      crib_api_text_append_names (out, members);
      return true;
    }

  g_autoptr (GArray) matches = find_matches (queries, query, members, error);
  g_autoptr (GPtrArray) tools = g_ptr_array_new ();
  if (matches == nullptr)
    return false;
  for (guint i = 0; i < matches->len; i++)
    g_ptr_array_add (tools, g_array_index (matches, CribMatch, i).tool);
  g_string_append_printf (out, "// %s \"%s\"\n",
                          tools->len > 0 ? "Best matches for" : "Nothing matches", query.text);
  crib_api_text_append_matches (out, runtime, tools);
  return true;
}

/* Appends the namespace @name, or else the tools of that name, or else a search for it. */
static bool
append_api_name (GString *out, CribCellQueries *queries, const char *name, GError **error)
{
  g_autoptr (GPtrArray) members = crib_tool_view_list_namespace (queries->view, name);
  g_autoptr (GPtrArray) tools = crib_tool_view_list_named (queries->view, name);

  if (members->len > 0 || tools->len == 0)
    return append_api_search (out, queries,
                              (CribQuery){ members->len > 0 ? "" : name, DEFAULT_API_MATCHES },
                              members, error);
  g_ptr_array_foreach (tools, prepare_tool, queries);
  crib_api_text_append_tools (out, queries->host->runtime, tools);
  return true;
}

static bool
append_api_options (GString *out,
                    CribCellQueries *queries,
                    const char *namespace,
                    CribSpan arguments,
                    GError **error)
{
  CribSpan text_json = crib_json_span_get_member (arguments, "query");
  g_autofree char *text = crib_json_span_dup_string (text_json);
  g_autoptr (GPtrArray) members = crib_tool_view_list_namespace (queries->view, namespace);
  CribQuery query = { crib_argument_is_omitted (text_json) ? "" : text };

  if (!read_search_options (arguments, "api", &query, error))
    return false;
  if (crib_argument_is_omitted (crib_json_span_get_member (arguments, "limit")))
    query.limit = DEFAULT_API_MATCHES;
  if (namespace[0] == '\0' || members->len > 0)
    return append_api_search (out, queries, query, members, error);

  g_autofree char *reason = explain_missing_namespace (queries, namespace);
  g_string_append_printf (out, "// %s", reason);
  return true;
}

static CribValue
describe_api (CribCellQueries *queries, const char *name, const CribValue *input)
{
  g_autoptr (GString) text = g_string_new (nullptr);
  g_autoptr (GError) error = nullptr;

  if (input->kind == CRIB_VALUE_NONE
        ? append_api_name (text, queries, name, &error)
        : append_api_options (text, queries, name, crib_value_get_span (input), &error))
    return crib_value_new (CRIB_VALUE_TEXT, crib_span (g_strchomp (text->str)));
  return crib_value_new_error ("%s", error->message);
}

/* Returns the name of the tool that `tools[@name]` calls, or else whether @name is a namespace. */
static CribValue
resolve_member (CribCellQueries *queries, const char *name)
{
  const CribTool *tool = crib_tool_view_resolve_tool (queries->view, name);

  if (tool != nullptr)
    return crib_value_new (CRIB_VALUE_TEXT, crib_span (tool->name));
  g_free (queries->missing_name);
  queries->missing_name = g_strdup (name);

  bool is_namespace = crib_tool_view_has_namespace (queries->view, name);
  return crib_value_new (CRIB_VALUE_JSON, crib_span (is_namespace ? "true" : "false"));
}

static CribValue
get_arity (CribCellQueries *queries, const char *name)
{
  const CribTool *tool = crib_cell_queries_find_tool (queries, name);

  if (tool == nullptr)
    return crib_value_new (CRIB_VALUE_TEXT, crib_span (""));
  if (tool->is_variadic)
    return crib_value_new (CRIB_VALUE_JSON, crib_span ("true"));

  g_autofree char *remedy = crib_tool_dup_arity_remedy (tool);
  return crib_value_new (CRIB_VALUE_TEXT, crib_span (remedy));
}

static CribValue
recall_cell (CribCellQueries *queries, const char *id)
{
  g_autoptr (GError) error = nullptr;
  const CribRecord *record = crib_storage_recall_record (queries->host->storage, id, &error);

  if (record == nullptr)
    return crib_value_new_error ("%s", error->message);

  GString *json = g_string_new (nullptr);
  queries->record->has_seen_failure |= record->has_seen_failure;
  crib_record_write_json (json, record);
  return crib_value_new_take (CRIB_VALUE_JSON, json);
}

bool
crib_cell_queries_is_known_name (CribCellQueries *queries, const char *name)
{
  if (crib_cell_queries_find_tool (queries, name) != nullptr)
    return true;

  g_autoptr (GPtrArray) tools = crib_tool_view_list_namespace (queries->view, name);
  return tools->len > 0;
}

CribQueryScope
crib_cell_queries_get_scope (CribCellQueries *queries,
                             CribWorkerFrame type,
                             const char *name,
                             const CribValue *input)
{
  if (type == CRIB_WORKER_NAMES || type == CRIB_WORKER_SUMMARIES)
    return CRIB_QUERY_SCOPE_LIST;
  if (type != CRIB_WORKER_SEARCH && type != CRIB_WORKER_API)
    return CRIB_QUERY_SCOPE_NAME;
  if (input->kind != CRIB_VALUE_NONE)
    return name[0] != '\0' ? CRIB_QUERY_SCOPE_SEARCH_NAMESPACE : CRIB_QUERY_SCOPE_SEARCH_ALL;

  g_autoptr (GPtrArray) tools = crib_tool_view_list_named (queries->view, name);
  return tools->len > 0 || crib_cell_queries_is_known_name (queries, name)
           ? CRIB_QUERY_SCOPE_NAME
           : CRIB_QUERY_SCOPE_SEARCH_ALL;
}

CribValue
crib_cell_queries_evaluate (CribCellQueries *queries,
                            CribWorkerFrame type,
                            const char *name,
                            const CribValue *input)
{
  switch (type)
    {
    case CRIB_WORKER_HAS:
      return resolve_member (queries, name);
    case CRIB_WORKER_ARITY:
      return get_arity (queries, name);
    case CRIB_WORKER_SEARCH:
      return search_tools (queries, name, crib_value_get_span (input));
    case CRIB_WORKER_NAMESPACE:
      return describe_namespace (queries, name);
    case CRIB_WORKER_API:
      return describe_api (queries, name, input);
    case CRIB_WORKER_DESCRIBE:
      return describe_tool (queries, name);
    case CRIB_WORKER_RECALL:
      return recall_cell (queries, name);
    default:
      return list_tools (queries, type == CRIB_WORKER_SUMMARIES ? CRIB_MATCH_FORMAT_CELL
                                                                : CRIB_MATCH_FORMAT_NAME);
    }
}

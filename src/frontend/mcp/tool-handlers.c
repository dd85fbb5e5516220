#include "frontend/mcp/tool-handlers.h"

#include "base/argument.h"
#include "base/json-span.h"
#include "base/utf8.h"
#include "frontend/mcp/pending-call.h"
#include "frontend/mcp/search.h"

static bool
is_present (CribSpan json)
{
  return crib_json_span_get_type (json) > CRIB_JSON_NULL;
}

static bool
has_direct_tools (CribService *service)
{
  return crib_service_get_options (service)->direct_globs != nullptr;
}

static void
send_tool_list (CribServerRequest *request, const CribMessage *message)
{
  CribService *service = crib_server_request_get_service (request);
  bool is_stateless = crib_server_request_is_stateless (request);
  GString *result = crib_server_result_new (service, is_stateless);

  crib_tool_list_write (result, crib_service_get_tool_list (service), is_stateless);
  if (is_stateless)
    crib_server_result_write_cache_hints (result);
  crib_server_request_reply (request, result);
}

void
crib_handle_tools_list (CribServerRequest *request, const CribMessage *message)
{
  if (!crib_server_request_check_cursor (request, message))
    return;
  if (has_direct_tools (crib_server_request_get_service (request)))
    crib_server_request_wait_for_discovery (request, message, CRIB_WAIT_WITH_DEADLINE,
                                            send_tool_list);
  else
    send_tool_list (request, message);
}

/* If an argument is not in @names, replies with an error that ends in @advice and returns false. */
static bool
check_argument_names (CribServerRequest *request,
                      const CribMessage *message,
                      const char *tool_name,
                      const char *const *names,
                      const char *advice)
{
  g_autoptr (GError) error = nullptr;

  if (crib_argument_check_keys (message->arguments, tool_name, names, &error))
    return true;

  g_autofree char *text = g_strconcat ("Script failed\n", error->message, advice, nullptr);
  crib_server_request_reply_text (request, text, true);
  return false;
}

static void
handle_exec (CribServerRequest *request, const CribMessage *message)
{
  static const char *const names[] = { "code", "inputs", "context", nullptr };
  CribSpan arguments[G_N_ELEMENTS (names)];

  if (!check_argument_names (
        request, message, crib_builtin_tool_exec.name, names,
        " The script was not run. Its options go in the first line, after // @exec:"))
    return;
  crib_json_span_get_members (message->arguments, names, arguments);

  g_autoptr (GBytes) code = crib_json_span_unquote (arguments[0]);
  g_autofree char *handle = crib_json_span_dup_string (arguments[2]);
  CribContext *context = crib_argument_is_omitted (arguments[2])
                           ? crib_context_get_default (request)
                           : crib_context_lookup (crib_server_request_get_tenant (request), handle);
  if (context != nullptr)
    crib_pending_call_start_exec (request, context, code, arguments[1]);
  else
    crib_server_request_reply_text (
      request,
      "Script failed\nThis context is unknown or has expired, and the script was not run. "
      "Leave `context` out to start a new one, with an empty store.",
      true);
}

static void
handle_wait (CribServerRequest *request, const CribMessage *message)
{
  /* `context` is redundant, since the cell id determines it. */
  static const char *const names[] = { "cell_id",   "yield_time_ms", "max_tokens",
                                       "terminate", "context",       nullptr };

  if (!check_argument_names (request, message, crib_builtin_tool_wait.name, names,
                             " The cell is unaffected."))
    return;

  g_autofree char *cell_id =
    crib_json_span_dup_string (crib_json_span_get_member (message->arguments, "cell_id"));
  CribContext *context =
    cell_id != nullptr
      ? crib_context_find_by_cell (crib_server_request_get_tenant (request), cell_id)
      : nullptr;
  bool terminates = false;

  if (context == nullptr)
    context = crib_context_get_default (request); /* any session reports the invalid cell_id */
  else if (crib_argument_read_boolean (crib_json_span_get_member (message->arguments, "terminate"),
                                       &terminates)
           && crib_pending_call_convert_to_wait (request, cell_id, terminates))
    return;
  crib_pending_call_start_wait (request, context, message->arguments);
}

static void
call_direct_tool (CribServerRequest *request, const CribMessage *message)
{
  CribService *service = crib_server_request_get_service (request);
  CribTool *tool = crib_tool_list_find_direct (crib_service_get_tool_list (service), message->name);

  if (tool != nullptr)
    {
      crib_pending_call_start_direct (request, message, tool);
      return;
    }

  g_autofree char *name = crib_json_span_dup_string (message->name);
  g_autoptr (GString) text = g_string_new ("Unknown tool: ");
  crib_utf8_append_preview (text, crib_span (name), 128);
  g_string_append (text,
                   ". What tool_search finds is called from exec, as `await tools.name(...)`.");
  if (has_direct_tools (service))
    crib_runtime_append_unavailable_sources (text, crib_service_get_runtime (service));
  crib_server_request_fail (request, CRIB_RPC_INVALID_PARAMS, text->str);
}

static void
handle_direct_call (CribServerRequest *request, const CribMessage *message)
{
  CribService *service = crib_server_request_get_service (request);

  crib_runtime_refresh (crib_service_get_runtime (service));
  if (has_direct_tools (service)
      && crib_tool_list_find_direct (crib_service_get_tool_list (service), message->name)
           == nullptr)
    crib_server_request_wait_for_discovery (request, message, CRIB_WAIT_WITH_DEADLINE,
                                            call_direct_tool);
  else
    call_direct_tool (request, message);
}

/* Returns an error message, or nullptr if the parameters are valid. */
static const char *
validate_call_params (const CribMessage *message)
{
  if (crib_json_span_get_type (message->name) != CRIB_JSON_STRING)
    return "tools/call needs the tool's `name`.";
  if (message->arguments.data != nullptr
      && crib_json_span_get_type (message->arguments) != CRIB_JSON_OBJECT)
    return "`arguments` must be an object.";
  if (is_present (message->input_responses)
      && crib_json_span_get_type (message->input_responses) != CRIB_JSON_OBJECT)
    return "`inputResponses` must be an object.";
  return nullptr;
}

void
crib_handle_tools_call (CribServerRequest *request, const CribMessage *message)
{
  const char *error_message = validate_call_params (message);

  if (error_message != nullptr)
    crib_server_request_fail (request, CRIB_RPC_INVALID_PARAMS, error_message);
  else if (is_present (message->request_state))
    crib_pending_call_retry (request, message);
  else if (crib_json_span_equals_string (message->name, crib_builtin_tool_exec.name))
    handle_exec (request, message);
  else if (crib_json_span_equals_string (message->name, crib_builtin_tool_wait.name))
    handle_wait (request, message);
  else if (crib_json_span_equals_string (message->name, crib_builtin_tool_tool_search.name))
    crib_handle_tool_search (request, message);
  else
    handle_direct_call (request, message);
}

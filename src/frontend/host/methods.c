/* methods.c: the methods that the JS client calls. */
#include "frontend/host/host.h"

#include "base/json-span.h"
#include "catalog/identifier.h"
#include "runtime/search-results.h"
#include "source/client.h"

static void
on_reply (const CribReply *reply, gpointer request)
{
  crib_host_return_reply (request, reply, false);
}

static const CribObserver observer = { on_reply, crib_host_emit_notification };

static void
handle_hello (CribHostRequest *request, CribSpan, GBytes *, gpointer)
{
  crib_host_return (request, nullptr);
}

static void
handle_exec (CribHostRequest *request, CribSpan params, GBytes *code, gpointer host)
{
  CribSpan inputs = crib_json_span_get_member (params, "inputs");

  crib_host_bind_reply (
    request, crib_session_exec (crib_host_get_session (host), code, inputs, &observer, request));
}

static void
handle_wait (CribHostRequest *request, CribSpan params, GBytes *, gpointer host)
{
  crib_host_bind_reply (
    request, crib_session_wait (crib_host_get_session (host), params, &observer, request));
}

static CribTool *
parse_tool (CribSpan json)
{
  static const char *const keys[] = { "name", "description", "parameters", "outputSchema",
                                      nullptr };
  CribSpan values[G_N_ELEMENTS (keys)];

  crib_json_span_get_members (json, keys, values);

  char *original_name = crib_json_span_dup_string (values[0]) ?: g_strdup ("");
  g_autofree char *name = crib_identifier_from_name (original_name);
  CribTool *tool = crib_tool_new (name);

  tool->runs_in_client = true;
  tool->original_name = original_name;
  tool->description = crib_json_span_dup_string (values[1]);
  tool->parameters = crib_span_dup (values[2]);
  tool->output_schema = crib_span_dup (values[3]);
  return tool;
}

/* @params is {replace, remove: [name]}. @tools is a JSON array of the new and changed tools. */
static void
handle_set_tools (CribHostRequest *request, CribSpan params, GBytes *tools, gpointer host)
{
  CribSource *source = crib_host_get_client_source (host);
  CribJsonSpanIter removed = crib_json_span_iterate (crib_json_span_get_member (params, "remove"));
  CribJsonSpanIter added = crib_json_span_iterate (crib_span_from_bytes (tools));
  g_autoptr (GError) error = nullptr;

  if (crib_span_equals (crib_json_span_get_member (params, "replace"), "true"))
    crib_client_clear_tools (source);
  for (CribSpan json; crib_json_span_next (&removed, nullptr, &json);)
    {
      g_autofree char *original_name = crib_json_span_dup_string (json);

      crib_client_remove_tool (source, original_name ?: "");
    }
  for (CribSpan json; crib_json_span_next (&added, nullptr, &json);)
    {
      g_autoptr (CribTool) tool = parse_tool (json);

      (void) crib_client_add_tool (source, tool, error == nullptr ? &error : nullptr);
    }
  if (error != nullptr)
    crib_host_return_error (request, error->message);
  else
    crib_host_return (request, nullptr);
}

static void
finish_search (CribHostRequest *request, CribSpan params, GBytes *body, gpointer host)
{
  CribRuntime *runtime = crib_host_get_runtime (host);
  g_autofree char *text = crib_span_dup (crib_span_from_bytes (body));
  CribQuery query = { text };

  if (!crib_query_read_limit (&query, crib_json_span_get_member (params, "limit")))
    {
      crib_host_return_error (request, "limit must be a whole number from 1");
      return;
    }

  g_autoptr (GError) error = nullptr;
  g_autoptr (GArray) matches = crib_runtime_search_tools (runtime, &query, nullptr, &error);
  if (matches == nullptr)
    {
      crib_host_return_error (request, error->message);
      return;
    }

  GString *json = g_string_new (nullptr);
  crib_search_results_write_json (json, nullptr, matches, CRIB_MATCH_FORMAT_HOST,
                                  crib_runtime_get_redactor (runtime));
  crib_host_return (request, json);
}

/* @params is {limit}. */
static void
handle_search (CribHostRequest *request, CribSpan params, GBytes *query, gpointer host)
{
  crib_host_defer_request (request, params, query, CRIB_WAIT_FOR_EMBEDDINGS, finish_search, host);
}

static const CribHostMethodEntry methods[] = {
  { "hello", handle_hello },        { "exec", handle_exec },     { "wait", handle_wait },
  { "setTools", handle_set_tools }, { "search", handle_search }, {},
};

const CribHostService crib_client_service = { methods, { .on_prompt = crib_host_show_prompt } };

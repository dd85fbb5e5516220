#include "frontend/mcp/content-handlers.h"

#include "base/json-span.h"
#include "base/redact.h"
#include "frontend/mcp/merged-list.h"
#include "frontend/mcp/peer.h"
#include "frontend/mcp/pending-call.h"
#include "runtime/policy.h"

/* The legacy code for a missing resource. The modern revision uses CRIB_RPC_INVALID_PARAMS. */
constexpr int RESOURCE_NOT_FOUND = -32002;

static CribRuntime *
get_runtime (CribServerRequest *request)
{
  return crib_service_get_runtime (crib_server_request_get_service (request));
}

static GString *
create_result (CribServerRequest *request)
{
  return crib_server_result_new (crib_server_request_get_service (request),
                                 crib_server_request_is_stateless (request));
}

static CribMcpListKind
get_list_kind (const CribMessage *message)
{
  CribMcpListKind kind = CRIB_MCP_LIST_PROMPTS;

  while (kind < CRIB_MCP_LIST_TEMPLATES
         && !crib_message_has_method (message, crib_mcp_list_formats[kind].method))
    kind++;
  return kind;
}

static void
send_list (CribServerRequest *request, const CribMessage *message)
{
  GString *result = create_result (request);

  crib_service_write_list (result, crib_server_request_get_service (request),
                           get_list_kind (message));
  if (crib_server_request_is_stateless (request))
    crib_server_result_write_cache_hints (result);
  crib_server_request_reply (request, result);
}

void
crib_handle_content_list (CribServerRequest *request, const CribMessage *message)
{
  if (!crib_server_request_check_cursor (request, message))
    return;
  crib_runtime_refresh_list (get_runtime (request), get_list_kind (message));
  crib_server_request_wait_for_discovery (request, message, CRIB_WAIT_WITH_DEADLINE, send_list);
}

/* Writes @object with the string @id as its member @id_key. */
static void
write_with_id (GString *out, const char *key, CribSpan object, const char *id_key, const char *id)
{
  crib_json_begin_object (out, key);
  crib_json_write_string (out, id_key, id);
  crib_json_copy_members (out, object, (const char *[]){ id_key, nullptr });
  crib_json_end_object (out);
}

static void
write_qualified_contents (GString *out, CribSpan contents, const char *qualifier)
{
  CribJsonSpanIter iter = crib_json_span_iterate (contents);

  crib_json_begin_array (out, "contents");
  for (CribSpan item; crib_json_span_next (&iter, nullptr, &item);)
    {
      g_autofree char *own_uri =
        crib_json_span_dup_string (crib_json_span_get_member (item, "uri"));
      g_autofree char *uri = g_strconcat (qualifier, own_uri, nullptr);

      write_with_id (out, nullptr, item, "uri", uri);
    }
  crib_json_end_array (out);
}

static void
send_error (CribServerRequest *request, gint64 code, const char *text, CribSpan data)
{
  if (code == RESOURCE_NOT_FOUND && crib_server_request_is_stateless (request))
    code = CRIB_RPC_INVALID_PARAMS;
  crib_server_request_fail_with_data (request, (int) CLAMP (code, G_MININT, G_MAXINT), text, data);
}

static void
send_outcome (CribServerRequest *request,
              const CribValue *outcome,
              const char *qualifier,
              bool is_resource)
{
  g_auto (CribValue) redacted =
    crib_redact_value (crib_runtime_get_redactor (get_runtime (request)), outcome);
  CribSpan body = crib_value_get_span (&redacted);

  if (outcome->kind == CRIB_VALUE_ERROR)
    {
      CribSpan details = crib_span_from_bytes (redacted.details);
      g_autofree char *text = crib_span_dup (body);
      gint64 code;

      if (!crib_json_span_get_integer (crib_json_span_get_member (details, "code"), &code))
        code = CRIB_RPC_INTERNAL_ERROR;
      send_error (request, code, text, crib_json_span_get_member (details, "data"));
      return;
    }

  GString *result = create_result (request);
  CribJsonSpanIter iter = crib_json_span_iterate (body);
  for (CribSpan key, value; crib_json_span_next (&iter, &key, &value);)
    if (is_resource && qualifier[0] != '\0' && crib_json_span_equals_string (key, "contents"))
      write_qualified_contents (result, value, qualifier);
    else
      crib_json_copy_member (result, key, value);
  if (is_resource && crib_server_request_is_stateless (request))
    crib_server_result_write_cache_hints (result);
  crib_server_request_reply (request, result);
}

static void
send_resource (CribServerRequest *request, const CribValue *outcome, const char *qualifier)
{
  send_outcome (request, outcome, qualifier, true);
}

static void
send_other_result (CribServerRequest *request, const CribValue *outcome, const char *qualifier)
{
  send_outcome (request, outcome, qualifier, false);
}

/* The prompt or resource that a request is about. */
typedef struct
{
  CribOperation operation;
  CribMcpListKind kind;
  const char *id_key;
  CribSpan reference; /* the object that has `id_key` */
} Subject;

static Subject
read_subject (const CribMessage *message)
{
  CribSpan params = message->rpc.params, reference = crib_json_span_get_member (params, "ref");

  if (crib_message_has_method (message, "prompts/get"))
    return (Subject){ CRIB_OPERATION_GET_PROMPT, CRIB_MCP_LIST_PROMPTS, "name", params };
  if (crib_message_has_method (message, "resources/read"))
    return (Subject){ CRIB_OPERATION_READ_RESOURCE, CRIB_MCP_LIST_RESOURCES, "uri", params };
  if (crib_json_span_equals_string (crib_json_span_get_member (reference, "type"), "ref/resource"))
    return (Subject){ CRIB_OPERATION_COMPLETE, CRIB_MCP_LIST_RESOURCES, "uri", reference };
  return (Subject){ CRIB_OPERATION_COMPLETE, CRIB_MCP_LIST_PROMPTS, "name", reference };
}

/* Returns the `params` for the server, which knows the subject as @own_id. */
static CribValue
create_params (const CribMessage *message, const Subject *subject, const char *own_id)
{
  GString *params = crib_json_new_object ();

  if (subject->operation == CRIB_OPERATION_COMPLETE)
    {
      write_with_id (params, "ref", subject->reference, subject->id_key, own_id);
      crib_json_write_raw (params, "argument",
                           crib_json_span_get_member (message->rpc.params, "argument"));
      crib_json_write_raw (params, "context",
                           crib_json_span_get_member (message->rpc.params, "context"));
    }
  else
    {
      crib_json_write_string (params, subject->id_key, own_id);
      crib_json_write_raw (params, "arguments", message->arguments);
    }
  return crib_value_new_take (CRIB_VALUE_JSON, crib_json_end_object (params));
}

/* A client requests completions for each keystroke, so they must not prompt for approval. */
static bool
can_complete (CribRuntime *runtime, const CribServer *server)
{
  return crib_policy_evaluate (crib_runtime_get_settings (runtime),
                               server->operations[CRIB_OPERATION_COMPLETE])
         == CRIB_POLICY_ALLOW;
}

/* Before 2025-03-26 a server declared no `completions`, so only its response tells. */
static void
send_completion (CribServerRequest *request, const CribValue *outcome, const char *qualifier)
{
  CribSpan details = outcome != nullptr ? crib_span_from_bytes (outcome->details) : CRIB_SPAN_NONE;
  gint64 code;

  if (outcome != nullptr
      && !(crib_json_span_get_integer (crib_json_span_get_member (details, "code"), &code)
           && code == CRIB_RPC_METHOD_NOT_FOUND))
    {
      send_other_result (request, outcome, qualifier);
      return;
    }

  GString *result = create_result (request);
  crib_json_begin_object (result, "completion");
  crib_json_write_raw (result, "values", crib_span ("[]"));
  crib_server_request_reply (request, crib_json_end_object (result));
}

static void
forward_request (CribServerRequest *request, const CribMessage *message)
{
  static const CribOutcomeFunc senders[] = {
    [CRIB_OPERATION_READ_RESOURCE] = send_resource,
    [CRIB_OPERATION_GET_PROMPT] = send_other_result,
    [CRIB_OPERATION_COMPLETE] = send_completion,
  };
  Subject subject = read_subject (message);
  g_autofree char *id =
    crib_json_span_dup_string (crib_json_span_get_member (subject.reference, subject.id_key));
  g_autoptr (GError) error = nullptr;
  gsize qualifier_length;
  const CribServer *server = crib_merged_list_find_server (get_runtime (request), subject.kind, id,
                                                           &qualifier_length, &error);

  if (server == nullptr)
    {
      g_autoptr (GString) data = crib_json_new_object ();

      crib_json_write_string (data, subject.id_key, id);
      send_error (request,
                  subject.operation == CRIB_OPERATION_READ_RESOURCE ? RESOURCE_NOT_FOUND
                                                                    : CRIB_RPC_INVALID_PARAMS,
                  error->message, crib_span_from_gstring (crib_json_end_object (data)));
    }
  else if (subject.operation == CRIB_OPERATION_COMPLETE
           && !can_complete (get_runtime (request), server))
    send_completion (request, nullptr, "");
  else
    {
      g_auto (CribValue) params = create_params (message, &subject, id + qualifier_length);

      id[qualifier_length] = '\0';
      crib_pending_call_start_operation (request, message, server->operations[subject.operation],
                                         &params, senders[subject.operation], id);
    }
}

/* Fails @request and returns false unless @object has the string @key. */
static bool
check_string_member (CribServerRequest *request, CribSpan object, const char *key)
{
  if (crib_json_span_get_type (crib_json_span_get_member (object, key)) == CRIB_JSON_STRING)
    return true;

  g_autofree char *text = g_strdup_printf ("The request needs `%s` as a string.", key);
  crib_server_request_fail (request, CRIB_RPC_INVALID_PARAMS, text);
  return false;
}

void
crib_handle_content_request (CribServerRequest *request, const CribMessage *message)
{
  Subject subject = read_subject (message);

  if (!check_string_member (request, subject.reference, subject.id_key))
    return;
  if (crib_json_span_get_type (message->request_state) > CRIB_JSON_NULL)
    crib_pending_call_retry (request, message);
  else
    crib_server_request_wait_for_discovery (request, message, CRIB_WAIT_WITH_DEADLINE,
                                            forward_request);
}

static void
update_subscription (CribServerRequest *request, const CribMessage *message)
{
  CribResourceWatches *watches =
    crib_peer_get_resource_watches (crib_server_request_get_peer (request));
  g_autofree char *uri =
    crib_json_span_dup_string (crib_json_span_get_member (message->rpc.params, "uri"));
  g_autoptr (GError) error = nullptr;

  if (crib_message_has_method (message, "resources/unsubscribe"))
    crib_resource_watches_remove (watches, uri);
  else
    crib_resource_watches_add (watches, uri, &error);
  if (error != nullptr)
    crib_server_request_fail (request, CRIB_RPC_INVALID_PARAMS, error->message);
  else
    crib_server_request_reply (request, create_result (request));
}

void
crib_handle_resource_subscription (CribServerRequest *request, const CribMessage *message)
{
  if (check_string_member (request, message->rpc.params, "uri"))
    crib_server_request_wait_for_discovery (request, message, CRIB_WAIT_WITH_DEADLINE,
                                            update_subscription);
}

#include "frontend/mcp/pending-call.h"

#include "base/json-span.h"
#include "base/random-id.h"
#include "base/redact.h"
#include "frontend/mcp/builtin-tools.h"
#include "frontend/mcp/peer.h"
#include "mcp/protocol/revision.h"
#include "source/result.h"

/* The official client fails a call after ten rounds, so a cell yields earlier and wait continues.
 */
constexpr guint MAX_ROUNDS = 8;

typedef struct
{
  CribTenant *tenant;
  CribElicitationQueue *elicitations;
  CribServerRequest *request; /* nullptr while suspended, and after cancellation */
  char *tool_name;            /* as dup_call_name() returns it */
  char *owner_id;             /* of its elicitations */
  const char *request_state;  /* set while suspended */
  GString *result;            /* set if it completed while suspended */
  guint round_count;

  /* For exec and wait. */
  CribContext *context;
  CribObserver observer;
  CribPendingReply *pending_reply;
  bool is_paused;
  gint64 attached_at;
  guint yield_timer;

  /* For a direct call. */
  CribCall *tool_call;
  char *early_responses; /* `inputResponses` of the first request */

  /* For an operation, in addition. */
  CribOutcomeFunc send_outcome;
  char *qualifier;
  CribValue outcome; /* in place of `result` */
} PendingCall;

/* Returns the name of the tool, or else the method and its subject. */
static char *
dup_call_name (const CribMessage *message)
{
  g_autofree char *subject = crib_json_span_dup_string (crib_message_get_subject (message));
  g_autofree char *method = crib_json_span_dup_string (message->rpc.method);

  return g_str_equal (method, "tools/call") ? g_steal_pointer (&subject)
                                            : g_strjoin (" ", method, subject, nullptr);
}

static void
pending_call_free (PendingCall *call)
{
  if (call->owner_id != nullptr)
    crib_elicitation_queue_unwatch (call->elicitations, call->owner_id, call);
  g_clear_handle_id (&call->yield_timer, g_source_remove);
  g_clear_pointer (&call->context, crib_context_release);
  if (call->result != nullptr)
    g_string_free (call->result, true);
  crib_value_clear (&call->outcome);
  g_free (call->qualifier);
  g_free (call->early_responses);
  g_free (call->owner_id);
  g_free (call->tool_name);
  g_free (call);
}

static void
cancel_call (gpointer data)
{
  PendingCall *call = data;

  call->request = nullptr;
  call->request_state = nullptr;
  if (call->pending_reply != nullptr)
    {
      crib_pending_reply_cancel (call->pending_reply); /* on_cell_reply() frees @call */
      return;
    }
  if (call->tool_call != nullptr)
    crib_call_cancel (call->tool_call);
  pending_call_free (call);
}

static void
attach_request (PendingCall *call, CribServerRequest *request)
{
  static const CribDeferredResponse for_wait = { cancel_call };
  static const CribDeferredResponse for_execution = { cancel_call,
                                                      .ignores_legacy_disconnect = true };
  bool is_wait = g_str_equal (call->tool_name, crib_builtin_tool_wait.name);

  call->request = request;
  call->attached_at = g_get_monotonic_time ();
  crib_server_request_defer (request, is_wait ? &for_wait : &for_execution, call);
  if (call->context != nullptr)
    crib_context_set_last_request (call->context, request);
}

/* Only a stateless call is ever suspended. */
static bool
is_stateless (const PendingCall *call)
{
  return call->request == nullptr || crib_server_request_is_stateless (call->request);
}

/* Takes @result, and frees @call unless it is suspended. */
static void
complete_call (PendingCall *call, GString *result)
{
  call->pending_reply = nullptr;
  call->tool_call = nullptr;
  call->result = result;
  if (call->request_state != nullptr)
    return;
  if (call->request != nullptr && call->send_outcome != nullptr)
    call->send_outcome (call->request, &call->outcome, call->qualifier);
  else if (call->request != nullptr)
    crib_server_request_reply (call->request, g_steal_pointer (&call->result));
  pending_call_free (call);
}

static void
suspend_call (PendingCall *call)
{
  static const CribHandleClass class = { cancel_call };
  GString *result = crib_json_end_object (
    crib_server_result_new_with_meta (crib_tenant_get_service (call->tenant), "input_required"));

  call->round_count++;
  call->request_state = crib_handle_table_add (
    crib_tenant_get_table (call->tenant, CRIB_TABLE_SUSPENDED_CALLS), &class, call);
  crib_json_write_string (result, "requestState", call->request_state);
  crib_elicitation_queue_write_input_requests (result, call->elicitations, call->owner_id);
  crib_server_request_reply (g_steal_pointer (&call->request), result);
}

/* Returns false if @call had completed, in which case it has responded and been freed. */
static bool
resume_call (PendingCall *call, CribServerRequest *request)
{
  crib_handle_table_steal (crib_tenant_get_table (call->tenant, CRIB_TABLE_SUSPENDED_CALLS),
                           g_steal_pointer (&call->request_state));
  attach_request (call, request);
  if (call->result == nullptr && call->outcome.kind == CRIB_VALUE_NONE)
    return true;
  complete_call (call, call->result);
  return false;
}

static void
on_yield_timeout (gpointer data)
{
  PendingCall *call = data;

  call->yield_timer = 0;
  crib_pending_reply_yield (call->pending_reply);
}

/* A legacy client's request timeout keeps running during an elicitation, so the cell must still
 * yield before it expires. The elicitation stays open.
 */
static void
start_yield_timer (PendingCall *call)
{
  gint64 elapsed_ms = (g_get_monotonic_time () - call->attached_at) / G_TIME_SPAN_MILLISECOND;

  if (call->pending_reply != nullptr && call->yield_timer == 0)
    call->yield_timer = g_timeout_add_once (
      (guint) MAX (call->observer.max_yield_ms - elapsed_ms, 0), on_yield_timeout, call);
}

/* May free the call. */
static void
deliver_prompts (gpointer data)
{
  PendingCall *call = data;
  CribElicitationQueue *queue = call->elicitations;
  CribServerRequest *request = call->request;

  if (request == nullptr)
    return;

  g_autofree char *owner_id = g_strdup (call->owner_id);
  bool has_prompts = crib_elicitation_queue_dismiss_unsupported (
    queue, owner_id, crib_server_request_get_capabilities (request));
  if (crib_elicitation_queue_get_watcher (queue, owner_id) != call)
    return; /* a dismissal has completed and freed it */

  if (call->pending_reply != nullptr && call->is_paused != has_prompts)
    crib_pending_reply_set_paused (call->pending_reply, has_prompts);
  call->is_paused = has_prompts;
  if (!has_prompts)
    return;
  if (!is_stateless (call))
    {
      start_yield_timer (call);
      crib_peer_send_elicitations (crib_server_request_get_peer (request), owner_id,
                                   crib_server_request_get_responder (request));
    }
  else if (call->pending_reply != nullptr && call->round_count >= MAX_ROUNDS)
    crib_pending_reply_yield (call->pending_reply);
  else
    suspend_call (call);
}

void
crib_pending_call_retry (CribServerRequest *request, const CribMessage *message)
{
  g_autofree char *state = crib_json_span_dup_string (message->request_state);
  PendingCall *call = crib_handle_table_lookup (
    crib_tenant_get_table (crib_server_request_get_tenant (request), CRIB_TABLE_SUSPENDED_CALLS),
    state);
  g_autofree char *name = dup_call_name (message);

  if (call == nullptr || g_strcmp0 (name, call->tool_name) != 0)
    {
      crib_server_request_fail (
        request, CRIB_RPC_INVALID_PARAMS,
        "This requestState was not issued for this call, has been used, or has "
        "expired. Nothing was run for it.");
      return;
    }

  /* The responses are applied first, because completion does not free a suspended call. */
  crib_elicitation_queue_apply_input_responses (call->elicitations, call->owner_id,
                                                message->input_responses);
  if (resume_call (call, request))
    deliver_prompts (call);
}

bool
crib_pending_call_convert_to_wait (CribServerRequest *request, const char *cell_id, bool terminates)
{
  PendingCall *call = crib_elicitation_queue_get_watcher (
    crib_tenant_get_elicitations (crib_server_request_get_tenant (request)), cell_id);

  if (call == nullptr || call->context == nullptr || call->request_state == nullptr)
    return false;
  g_free (call->tool_name);
  call->tool_name = g_strdup (crib_builtin_tool_wait.name);
  call->round_count = 0;
  if (!resume_call (call, request))
    return true;
  if (terminates)
    crib_session_terminate_cell (crib_context_get_session (call->context), cell_id);
  else
    deliver_prompts (call);
  return true;
}

static void
on_cell_notify (const char *cell_id, CribSpan text, gpointer data)
{
  PendingCall *call = data;

  if (call->request != nullptr)
    crib_server_request_send_progress (call->request, CRIB_SPAN_NONE, CRIB_SPAN_NONE, text);
}

static void
on_cell_reply (const CribReply *reply, gpointer data)
{
  PendingCall *call = data;
  GString *result =
    crib_server_result_new (crib_tenant_get_service (call->tenant), is_stateless (call));

  crib_context_write_reply (result, call->context, reply, is_stateless (call));
  complete_call (call, result);
}

/* @context is nullptr for a direct call. */
static PendingCall *
pending_call_new (CribServerRequest *request, const char *tool_name, CribContext *context)
{
  CribTenant *tenant = crib_server_request_get_tenant (request);
  gint64 max_yield_ms = crib_service_get_options (crib_tenant_get_service (tenant))->max_yield_ms;
  PendingCall *call = g_new (PendingCall, 1);

  *call = (PendingCall){
    .tenant = tenant,
    .elicitations = crib_tenant_get_elicitations (tenant),
    .tool_name = g_strdup (tool_name),
    .context = context,
    .observer = { on_cell_reply, on_cell_notify, .max_yield_ms = max_yield_ms },
  };
  if (context != nullptr)
    crib_context_hold (context);
  attach_request (call, request);
  return call;
}

/* If @pending_reply is nullptr, the session has replied and @call has been freed. */
static void
watch_cell (PendingCall *call, CribPendingReply *pending_reply)
{
  if (pending_reply == nullptr)
    return;
  call->pending_reply = pending_reply;
  call->owner_id = g_strdup (crib_pending_reply_get_cell_id (pending_reply));
  crib_elicitation_queue_watch (call->elicitations, call->owner_id, deliver_prompts, call);
  deliver_prompts (call);
}

void
crib_pending_call_start_exec (CribServerRequest *request,
                              CribContext *context,
                              GBytes *code,
                              CribSpan inputs)
{
  PendingCall *call = pending_call_new (request, crib_builtin_tool_exec.name, context);

  watch_cell (call, crib_session_exec (crib_context_get_session (context), code, inputs,
                                       &call->observer, call));
}

void
crib_pending_call_start_wait (CribServerRequest *request, CribContext *context, CribSpan arguments)
{
  PendingCall *call = pending_call_new (request, crib_builtin_tool_wait.name, context);

  watch_cell (
    call, crib_session_wait (crib_context_get_session (context), arguments, &call->observer, call));
}

/* Returns the result @upstream with the instructions of @tool, if its context has not had them, or
 * else nullptr. They are part of the handshake unless the server was unknown then.
 */
static char *
dup_with_instructions (const PendingCall *call, const CribTool *tool, CribSpan upstream)
{
  CribInstructions *instructions =
    upstream.data != nullptr && call->request != nullptr && tool->group_instructions != nullptr
      ? crib_context_get_instructions (call->request)
      : nullptr;

  if (instructions == nullptr)
    return nullptr;
  crib_instructions_add_tool (instructions, tool);

  g_autofree char *text = crib_instructions_take_text (instructions);
  return text != nullptr ? crib_server_result_dup_with_text (upstream, text) : nullptr;
}

static void
on_tool_done (CribCall *tool_call, const CribValue *outcome, gpointer data)
{
  PendingCall *call = data;
  CribService *service = crib_tenant_get_service (call->tenant);
  g_auto (CribValue) redacted =
    crib_redact_value (crib_runtime_get_redactor (crib_service_get_runtime (service)), outcome);
  CribSpan body = crib_value_get_span (&redacted);
  CribSpan details = crib_span_from_bytes (redacted.details);
  CribSpan upstream =
    outcome->kind == CRIB_VALUE_JSON ? body : crib_result_get_original (&redacted);
  g_autofree char *extended =
    dup_with_instructions (call, crib_call_get_tool (tool_call), upstream);
  gint64 code;

  if (extended != nullptr)
    upstream = crib_span (extended);
  if (upstream.data != nullptr)
    complete_call (call,
                   crib_server_result_new_from_upstream (service, is_stateless (call), upstream));
  else if (call->request != nullptr && is_stateless (call)
           && crib_json_span_get_integer (crib_json_span_get_member (details, "code"), &code)
           && code == CRIB_MCP_MISSING_CAPABILITY)
    {
      g_autofree char *message = crib_span_dup (body);

      crib_server_request_reject (call->request, CRIB_MCP_MISSING_CAPABILITY, message,
                                  crib_json_span_get_member (details, "data"));
      pending_call_free (call);
    }
  else
    complete_call (call, crib_server_result_new_text (service, is_stateless (call), body,
                                                      outcome->kind == CRIB_VALUE_ERROR));
}

static void
on_tool_progress (CribCall *tool_call, CribSpan params, gpointer data)
{
  PendingCall *call = data;
  g_autoptr (GBytes) message =
    crib_json_span_unquote (crib_json_span_get_member (params, "message"));

  if (call->request != nullptr)
    crib_server_request_send_progress (
      call->request, crib_json_span_get_member (params, "progress"),
      crib_json_span_get_member (params, "total"),
      message != nullptr ? crib_span_from_bytes (message) : CRIB_SPAN_NONE);
}

static void
on_tool_prompt (CribCall *tool_call, CribUserPrompt *prompt, gpointer data)
{
  PendingCall *call = data;

  /* Early responses are used once, or an upstream that rejects them would loop indefinitely. */
  g_autofree char *responses = crib_user_prompt_get_form (prompt).data != nullptr
                                 ? g_steal_pointer (&call->early_responses)
                                 : nullptr;
  if (!crib_elicitation_apply_early_response (prompt, crib_span (responses)))
    crib_elicitation_queue_add (call->elicitations, call->owner_id, prompt);
}

static void
on_operation_done (CribCall *tool_call, const CribValue *outcome, gpointer data)
{
  PendingCall *call = data;

  call->outcome = crib_value_copy (outcome);
  complete_call (call, nullptr);
}

static PendingCall *
direct_call_new (CribServerRequest *request, const CribMessage *message)
{
  g_autofree char *name = dup_call_name (message);
  PendingCall *call = pending_call_new (request, name, nullptr);

  call->owner_id = crib_random_id_new (CRIB_HANDLE_LENGTH);
  call->early_responses = crib_span_dup (message->input_responses);
  crib_elicitation_queue_watch (call->elicitations, call->owner_id, deliver_prompts, call);
  return call;
}

static void
start_tool_call (PendingCall *call,
                 CribTool *tool,
                 const CribValue *input,
                 const CribCaller *caller)
{
  call->tool_call = crib_call_new (tool, input, nullptr, caller, call);
  crib_call_set_owner (call->tool_call, call->tenant);
  if (crib_server_request_get_peer (call->request) != nullptr)
    crib_call_set_grants (call->tool_call, nullptr,
                          crib_session_get_grants (
                            crib_context_get_session (crib_context_get_default (call->request))));
  crib_runtime_start_call (crib_service_get_runtime (crib_tenant_get_service (call->tenant)),
                           call->tool_call);
}

void
crib_pending_call_start_direct (CribServerRequest *request,
                                const CribMessage *message,
                                CribTool *tool)
{
  static const CribCaller caller = { on_tool_done, on_tool_progress, on_tool_prompt };
  g_auto (CribValue) input = crib_value_new (
    CRIB_VALUE_JSON, message->arguments.data != nullptr ? message->arguments : crib_span ("{}"));

  start_tool_call (direct_call_new (request, message), tool, &input, &caller);
}

void
crib_pending_call_start_operation (CribServerRequest *request,
                                   const CribMessage *message,
                                   CribTool *operation,
                                   const CribValue *params,
                                   CribOutcomeFunc send_outcome,
                                   const char *qualifier)
{
  static const CribCaller caller = { on_operation_done, on_tool_progress, on_tool_prompt };
  PendingCall *call = direct_call_new (request, message);

  call->send_outcome = send_outcome;
  call->qualifier = g_strdup (qualifier);
  start_tool_call (call, operation, params, &caller);
}

#include "frontend/host/host.h"

#include "base/json-span.h"
#include "base/redact.h"
#include "base/utf8.h"
#include "frontend/host/protocol.h"
#include "ipc/channel.h"
#include "source/client.h"

#include <unistd.h>

constexpr gsize CELL_ID_LENGTH = 6;

/* A frame up to this far over a limit is read, so that the session or runtime reports the limit. */
constexpr gint64 FRAME_MARGIN_MB = 64;

struct CribHost
{
  const CribHostService *service;
  gpointer service_data;
  CribChannel *channel;
  CribRuntime *runtime;
  CribSession *session;
  CribSource *client_source; /* owned by the runtime */
  GHashTable *requests;      /* id -> CribHostRequest */
  GHashTable *prompts;       /* id -> PendingPrompt */
  guint32 last_prompt_id;
  GMainLoop *loop;
};

struct CribHostRequest
{
  CribHost *host;
  guint32 id;
  CribHostCancelFunc on_cancel;
  gpointer cancel_data;
};

typedef struct
{
  CribHost *host;
  CribUserPrompt *prompt;
  guint32 id;
  char *cell_id;
} PendingPrompt;

CribRuntime *
crib_host_get_runtime (CribHost *host)
{
  return host->runtime;
}

CribSession *
crib_host_get_session (CribHost *host)
{
  return host->session;
}

CribSource *
crib_host_get_client_source (CribHost *host)
{
  return host->client_source;
}

CribHost *
crib_host_request_get_host (CribHostRequest *request)
{
  return request->host;
}

static CribHostRequest *
add_request (CribHost *host, guint32 id)
{
  CribHostRequest *request = g_new (CribHostRequest, 1);

  *request = (CribHostRequest){ host, id };
  g_hash_table_insert (host->requests, GUINT_TO_POINTER (id), request);
  return request;
}

static void
complete_request (CribHostRequest *request, CribValue result)
{
  if (request->id != 0)
    crib_channel_send (request->host->channel,
                       (CribFrame){ CRIB_CLIENT_RESULT, result.kind, request->id }, result.bytes);
  crib_value_clear (&result);
  g_hash_table_remove (request->host->requests, GUINT_TO_POINTER (request->id));
}

void
crib_host_return (CribHostRequest *request, GString *json)
{
  complete_request (request,
                    json != nullptr ? crib_value_new_take (CRIB_VALUE_JSON, json) : (CribValue){});
}

void
crib_host_return_error (CribHostRequest *request, const char *message)
{
  complete_request (request, crib_value_new_error ("%s", message));
}

void
crib_host_return_reply (CribHostRequest *request, const CribReply *reply, bool for_model)
{
  GString *json = g_string_new (nullptr);

  crib_runtime_count_reply (request->host->runtime, crib_reply_count_bytes (reply));
  crib_reply_append_json (json, reply, for_model);
  crib_host_return (request, json);
}

void
crib_host_set_cancel (CribHostRequest *request, CribHostCancelFunc on_cancel, gpointer data)
{
  request->on_cancel = on_cancel;
  request->cancel_data = data;
}

static void
cancel_request (gpointer data, gpointer)
{
  CribHostRequest *request = data;

  g_assert (request->on_cancel != nullptr);
  request->on_cancel (request, request->cancel_data);
}

static void
cancel_reply (CribHostRequest *, gpointer pending)
{
  crib_pending_reply_cancel (pending);
}

void
crib_host_bind_reply (CribHostRequest *request, CribPendingReply *pending)
{
  if (pending != nullptr)
    crib_host_set_cancel (request, cancel_reply, pending);
}

GString *
crib_host_event_new (const char *name)
{
  GString *event = crib_json_new_object ();

  crib_json_write_string (event, "event", name);
  return event;
}

void
crib_host_emit_event (CribHost *host, CribHostRequest *request, GString *event)
{
  CribSpan json = crib_span_from_gstring (crib_json_end_object (event));
  guint32 id = request != nullptr ? request->id : 0;

  crib_channel_send (host->channel, (CribFrame){ CRIB_CLIENT_EVENT, 0, id, json }, nullptr);
  g_string_free (event, true);
}

void
crib_host_emit_notification (const char *cell_id, CribSpan text, gpointer request)
{
  GString *event = crib_host_event_new ("notify");

  crib_json_write_string (event, "cellId", cell_id);
  crib_json_write_text (event, "text", text);
  crib_host_emit_event (crib_host_request_get_host (request), request, event);
}

void
crib_host_report_warning (const char *message, gpointer host)
{
  GString *event = crib_host_event_new ("warning");

  crib_json_write_string (event, "message", message);
  crib_host_emit_event (host, nullptr, event);
}

static void
start_call (guint32 id, CribCall *call, gpointer data)
{
  CribHost *host = data;
  const CribValue *input = crib_call_get_input (call);
  g_autofree char *head = g_strconcat (crib_call_get_cell_id (call) ?: "", " ",
                                       crib_call_get_tool (call)->original_name, nullptr);

  crib_channel_send (host->channel,
                     (CribFrame){ CRIB_CLIENT_CALL, input->kind, id, crib_span (head) },
                     input->bytes);
}

static void
cancel_call (guint32 id, gpointer data)
{
  CribHost *host = data;

  crib_channel_send (host->channel, (CribFrame){ CRIB_CLIENT_CANCEL, 0, id }, nullptr);
}

static void
set_cell_blocked (const PendingPrompt *pending, bool is_blocked)
{
  /* The session is unset while it is being freed. */
  if (pending->host->session != nullptr)
    crib_session_set_cell_blocked (pending->host->session, pending->cell_id, is_blocked);
}

static void
pending_prompt_free (gpointer data)
{
  PendingPrompt *pending = data;

  set_cell_blocked (pending, false);
  g_free (pending->cell_id);
  g_free (pending);
}

static void
cancel_prompt (gpointer data)
{
  PendingPrompt *pending = data;
  CribHost *host = pending->host;

  crib_channel_send (host->channel, (CribFrame){ CRIB_CLIENT_PROMPT_CANCEL, 0, pending->id },
                     nullptr);
  g_hash_table_remove (host->prompts, GUINT_TO_POINTER (pending->id));
}

void
crib_host_show_prompt (const char *cell_id, CribUserPrompt *prompt, gpointer data)
{
  CribHost *host = data;

  /* The client supports confirmations, but not an upstream server's forms. */
  if (crib_user_prompt_get_form (prompt).data != nullptr)
    {
      crib_user_prompt_respond (prompt, CRIB_PROMPT_UNANSWERED, CRIB_SPAN_NONE);
      return;
    }

  CribCall *call = crib_user_prompt_get_call (prompt);
  g_autoptr (GString) json = crib_json_new_object ();
  g_auto (CribValue) input =
    crib_redact_value (crib_runtime_get_redactor (host->runtime), crib_call_get_input (call));
  PendingPrompt *pending = g_new (PendingPrompt, 1);

  *pending = (PendingPrompt){ host, prompt, ++host->last_prompt_id, g_strdup (cell_id) };
  set_cell_blocked (pending, true);
  g_hash_table_insert (host->prompts, GUINT_TO_POINTER (pending->id), pending);
  crib_user_prompt_set_withdraw_handler (prompt, cancel_prompt, pending);

  crib_json_write_string (json, "cellId", cell_id);
  crib_json_write_string (json, "message", crib_user_prompt_get_message (prompt));
  crib_json_write_string (json, "tool", crib_call_get_tool (call)->name);
  crib_json_write_key (json, "input");
  crib_value_append_json (json, &input);
  crib_json_begin_array (json, "scopes");
  for (CribApprovalScope scope = CRIB_APPROVAL_ONCE; scope <= CRIB_APPROVAL_SESSION; scope++)
    if (crib_call_offers_scope (call, scope))
      crib_json_write_string (json, nullptr, crib_approval_scope_get_name (scope));
  crib_json_end_array (json);

  CribSpan body = crib_span_from_gstring (crib_json_end_object (json));
  crib_channel_send (host->channel, (CribFrame){ CRIB_CLIENT_PROMPT, 0, pending->id, .body = body },
                     nullptr);
}

static void
respond_to_prompt (CribUserPrompt *prompt, const CribFrame *frame)
{
  CribSpan json = frame->flags == CRIB_VALUE_JSON ? frame->body : CRIB_SPAN_NONE;
  CribPromptResponse response = crib_span_equals (json, "true")    ? CRIB_PROMPT_ACCEPTED
                                : crib_span_equals (json, "false") ? CRIB_PROMPT_DECLINED
                                                                   : CRIB_PROMPT_UNANSWERED;

  for (CribApprovalScope scope = CRIB_APPROVAL_ONCE; scope <= CRIB_APPROVAL_SESSION; scope++)
    if (frame->flags == CRIB_VALUE_TEXT
        && crib_span_equals (frame->body, crib_approval_scope_get_name (scope)))
      {
        crib_user_prompt_approve (prompt, scope);
        return;
      }
  crib_user_prompt_respond (prompt, response, CRIB_SPAN_NONE);
}

static void
handle_prompt_response (CribHost *host, const CribFrame *frame)
{
  const PendingPrompt *pending = g_hash_table_lookup (host->prompts, GUINT_TO_POINTER (frame->id));

  if (pending == nullptr)
    return;

  CribUserPrompt *prompt = pending->prompt;
  g_hash_table_remove (host->prompts, GUINT_TO_POINTER (frame->id));
  respond_to_prompt (prompt, frame);
}

static GBytes *
ref_utf8_body (CribHost *host, const CribFrame *frame)
{
  g_autoptr (GBytes) body = crib_channel_ref_body (host->channel, frame);

  return crib_utf8_make_valid (body);
}

static void
update_frame_limit (CribHost *host)
{
  const CribLimits *limits = &crib_runtime_get_settings (host->runtime)->limits;
  gint64 max_mb = MAX (MAX (limits->source_mb, limits->tool_result_mb), limits->store_mb);

  crib_channel_set_limit (host->channel, CRIB_MB (max_mb) + CRIB_MB (FRAME_MARGIN_MB));
}

static void
handle_request (CribHost *host, const CribFrame *frame)
{
  CribHostRequest *request = add_request (host, frame->id);
  CribSpan name = crib_json_span_get_member (frame->head, "method");
  const CribHostMethodEntry *entry = host->service->methods;
  g_autoptr (GBytes) body = ref_utf8_body (host, frame);

  while (entry->name != nullptr && !crib_json_span_equals_string (name, entry->name))
    entry++;
  if (entry->name != nullptr)
    entry->method (request, frame->head, body, host->service_data);
  else
    crib_host_return_error (request, "The client and the toolcrib binary differ in version");
  update_frame_limit (host);
}

static void
handle_call_result (CribHost *host, const CribFrame *frame)
{
  g_auto (CribValue) result = { MIN (frame->flags, CRIB_VALUE_ERROR), ref_utf8_body (host, frame) };

  if (frame->head.length > 0)
    result.details = g_bytes_new (frame->head.data, frame->head.length);
  crib_client_finish_call (host->client_source, frame->id, &result);
}

static void
on_frame (const CribFrame *frame, gpointer data)
{
  CribHost *host = data;
  CribHostRequest *request = g_hash_table_lookup (host->requests, GUINT_TO_POINTER (frame->id));

  if (frame->type == CRIB_CLIENT_RESULT)
    handle_call_result (host, frame);
  else if (frame->type == CRIB_CLIENT_REQUEST && request == nullptr)
    handle_request (host, frame);
  else if (frame->type == CRIB_CLIENT_PROMPT_RESPONSE)
    handle_prompt_response (host, frame);
  else if (frame->type == CRIB_CLIENT_CALL_OUTPUT)
    crib_client_set_call_output (host->client_source, frame->id, frame->body);
  else if (frame->type != CRIB_CLIENT_CANCEL)
    g_main_loop_quit (host->loop);
  else if (request != nullptr)
    cancel_request (request, nullptr);
}

static void
on_oversize (const CribFrame *frame, gpointer data)
{
  CribHost *host = data;
  g_auto (CribValue) error = crib_value_new_error (
    "The tool ran, but its result is over the limit tool_result_mb. Request less data.");

  if (frame->type == CRIB_CLIENT_RESULT)
    crib_client_finish_call (host->client_source, frame->id, &error);
  else if (frame->type == CRIB_CLIENT_REQUEST)
    crib_host_return_error (add_request (host, frame->id),
                            "The request is over the limit source_mb. Reduce the request, or raise "
                            "source_mb in toolcrib.toml.");
  else
    g_main_loop_quit (host->loop);
}

static void
on_closed (gpointer host)
{
  g_main_loop_quit (((CribHost *) host)->loop);
}

CribHost *
crib_host_new (CribRuntimeOptions options)
{
  static const CribChannelHandler channel_handler = { on_frame, on_oversize, on_closed };
  static const CribClientHandler client_handler = { start_call, cancel_call };
  CribHost *host = g_new0 (CribHost, 1);

  host->requests = g_hash_table_new_full (nullptr, nullptr, nullptr, g_free);
  host->prompts = g_hash_table_new_full (nullptr, nullptr, nullptr, pending_prompt_free);
  host->loop = g_main_loop_new (nullptr, false);
  host->channel = crib_channel_new (STDIN_FILENO, STDOUT_FILENO, &channel_handler, host);
  options.expected_cells = CRIB_CELLS_MANY;
  options.on_warning = crib_host_report_warning;
  options.data = host;
  options.frontend_source = host->client_source = crib_client_new (&client_handler, host);
  host->runtime = crib_runtime_new (&options);
  update_frame_limit (host);
  return host;
}

void
crib_host_serve (CribHost *host, const CribHostService *service, gpointer data)
{
  g_return_if_fail (host->session == nullptr);

  host->service = service;
  host->service_data = data;
  host->session = crib_session_new (host->runtime, CELL_ID_LENGTH, &service->session_handler, data);
  g_main_loop_run (host->loop);
  g_clear_pointer (&host->session, crib_session_free);

  g_autoptr (GList) pending_requests = g_hash_table_get_values (host->requests);
  g_list_foreach (pending_requests, cancel_request, nullptr);
  crib_channel_flush (host->channel);
}

void
crib_host_free (CribHost *host)
{
  crib_runtime_free (host->runtime);
  crib_channel_free (host->channel);
  g_hash_table_unref (host->requests);
  g_hash_table_unref (host->prompts);
  g_main_loop_unref (host->loop);
  g_free (host);
}

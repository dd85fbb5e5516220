#include "frontend/mcp/server-request.h"

#include "base/json-span.h"
#include "base/utf8.h"

constexpr guint MAX_PROGRESS_NOTIFICATIONS_PER_SECOND = 100;
constexpr gsize MAX_PROGRESS_MESSAGE_LENGTH = 2000;

struct CribServerRequest
{
  GList link;
  CribTenant *tenant;
  CribPeer *peer;
  CribResponder *responder;
  char *id; /* JSON */
  bool is_stateless;
  CribClientCapabilities capabilities;
  const CribDeferredResponse *deferred;
  gpointer deferred_data;

  char *progress_token; /* JSON, or nullptr */
  double progress;
  gint64 rate_window_start;
  guint rate_window_count;
};

static void
on_disconnect (gpointer data)
{
  CribServerRequest *request = data;

  if (request->deferred->ignores_legacy_disconnect && !request->is_stateless)
    request->capabilities = CRIB_CAPABILITY_NONE;
  else
    crib_server_request_cancel (request);
}

CribServerRequest *
crib_server_request_new (CribTenant *tenant,
                         CribPeer *peer,
                         CribClientCapabilities peer_capabilities,
                         CribResponder *responder,
                         const CribMessage *message)
{
  CribServerRequest *request = g_new (CribServerRequest, 1);
  CribJsonType token_type = crib_json_span_get_type (message->progress_token);
  bool is_stateless = peer == nullptr || crib_message_is_stateless (message);

  *request = (CribServerRequest){
    .link = { request },
    .tenant = tenant,
    .peer = peer,
    .responder = responder,
    .id = crib_span_dup (message->rpc.id),
    .is_stateless = is_stateless,
    .capabilities =
      is_stateless ? crib_client_capabilities_read (message->capabilities) : peer_capabilities,
    .progress = -1,
  };
  if (token_type == CRIB_JSON_STRING || token_type == CRIB_JSON_NUMBER)
    request->progress_token = crib_span_dup (message->progress_token);
  g_queue_push_tail_link (crib_tenant_get_requests (tenant), &request->link);
  responder->on_disconnect = on_disconnect;
  responder->data = request;
  return request;
}

CribServerRequest *
crib_server_request_find (CribTenant *tenant, CribPeer *peer, CribSpan id)
{
  for (GList *link = crib_tenant_get_requests (tenant)->head; link != nullptr; link = link->next)
    {
      CribServerRequest *request = link->data;

      if (request->peer == peer && (id.data == nullptr || crib_span_equals (id, request->id)))
        return request;
    }
  return nullptr;
}

CribTenant *
crib_server_request_get_tenant (CribServerRequest *request)
{
  return request->tenant;
}

CribService *
crib_server_request_get_service (CribServerRequest *request)
{
  return crib_tenant_get_service (request->tenant);
}

CribPeer *
crib_server_request_get_peer (CribServerRequest *request)
{
  return request->peer;
}

CribResponder *
crib_server_request_get_responder (CribServerRequest *request)
{
  return request->responder;
}

CribClientCapabilities
crib_server_request_get_capabilities (CribServerRequest *request)
{
  return request->capabilities;
}

bool
crib_server_request_is_stateless (CribServerRequest *request)
{
  return request->is_stateless;
}

void
crib_server_request_defer (CribServerRequest *request,
                           const CribDeferredResponse *deferred,
                           gpointer data)
{
  request->deferred = deferred;
  request->deferred_data = data;
}

static void
complete_request (CribServerRequest *request, GString *response, int rejection_code)
{
  gsize max_bytes = request->responder->max_response_bytes;

  if (response != nullptr && max_bytes > 0 && response->len > max_bytes)
    {
      g_autofree char *message = g_strdup_printf (
        "The request ran, but its response has %zu bytes, and clients accept %zu on this "
        "transport. Request less, or make the call in exec and print only what is needed.",
        response->len, max_bytes);

      g_string_free (response, true);
      response = crib_message_new_error (crib_span (request->id), CRIB_RPC_INTERNAL_ERROR, message,
                                         CRIB_SPAN_NONE);
    }
  g_queue_unlink (crib_tenant_get_requests (request->tenant), &request->link);
  request->responder->send_response (request->responder, response, rejection_code);
  g_free (request->progress_token);
  g_free (request->id);
  g_free (request);
}

void
crib_server_request_reply (CribServerRequest *request, GString *result)
{
  g_autoptr (GString) envelope = g_string_new (nullptr);

  crib_rpc_open_result (envelope, crib_span (request->id));
  g_string_prepend (crib_json_end_object (result), envelope->str);
  complete_request (request, crib_json_end_object (result), 0);
}

void
crib_server_request_reply_text (CribServerRequest *request, const char *text, bool is_error)
{
  crib_server_request_reply (
    request, crib_server_result_new_text (crib_server_request_get_service (request),
                                          request->is_stateless, crib_span (text), is_error));
}

void
crib_server_request_fail (CribServerRequest *request, int code, const char *message)
{
  crib_server_request_fail_with_data (request, code, message, CRIB_SPAN_NONE);
}

void
crib_server_request_fail_with_data (CribServerRequest *request,
                                    int code,
                                    const char *message,
                                    CribSpan data)
{
  complete_request (request, crib_message_new_error (crib_span (request->id), code, message, data),
                    0);
}

bool
crib_server_request_check_cursor (CribServerRequest *request, const CribMessage *message)
{
  if (crib_json_span_get_type (crib_json_span_get_member (message->rpc.params, "cursor"))
      <= CRIB_JSON_NULL)
    return true;
  crib_server_request_fail (request, CRIB_RPC_INVALID_PARAMS,
                            "Invalid cursor: the list has only one page.");
  return false;
}

void
crib_server_request_reject (CribServerRequest *request,
                            int code,
                            const char *message,
                            CribSpan data)
{
  /* A legacy client would interpret HTTP status 404 as an expired session. */
  complete_request (request, crib_message_new_error (crib_span (request->id), code, message, data),
                    request->is_stateless ? code : 0);
}

void
crib_server_request_cancel (CribServerRequest *request)
{
  g_assert (request->deferred != nullptr);

  request->deferred->on_cancel (request->deferred_data);
  complete_request (request, nullptr, 0);
}

void
crib_server_request_abort_all (CribTenant *tenant)
{
  for (CribServerRequest *request;
       (request = g_queue_peek_head (crib_tenant_get_requests (tenant))) != nullptr;)
    if (request->deferred->on_shutdown != nullptr)
      request->deferred->on_shutdown (request->deferred_data);
    else
      {
        request->deferred->on_cancel (request->deferred_data);
        crib_server_request_fail (request, CRIB_RPC_INTERNAL_ERROR, "toolcrib is shutting down.");
      }
}

static bool
check_progress_rate (CribServerRequest *request)
{
  gint64 now = g_get_monotonic_time ();

  if (now - request->rate_window_start > G_TIME_SPAN_SECOND)
    {
      request->rate_window_start = now;
      request->rate_window_count = 0;
    }
  return ++request->rate_window_count <= MAX_PROGRESS_NOTIFICATIONS_PER_SECOND;
}

void
crib_server_request_send_progress (CribServerRequest *request,
                                   CribSpan progress,
                                   CribSpan total,
                                   CribSpan message)
{
  CribResponder *responder = request->responder;

  if (request->progress_token == nullptr || !check_progress_rate (request)
      || responder->is_congested (responder))
    return;

  g_autofree char *digits = crib_json_span_get_type (progress) == CRIB_JSON_NUMBER
                              ? crib_span_dup (progress)
                              : g_strdup_printf ("%.0f", MAX (request->progress, 0) + 1);
  double number = g_ascii_strtod (digits, nullptr);
  if (number <= request->progress)
    return;
  request->progress = number;

  GString *out = crib_message_begin_request (CRIB_SPAN_NONE, "notifications/progress");
  crib_json_write_raw (out, "progressToken", crib_span (request->progress_token));
  crib_json_write_raw (out, "progress", crib_span (digits));
  if (crib_json_span_get_type (total) == CRIB_JSON_NUMBER)
    crib_json_write_raw (out, "total", total);
  if (message.data != nullptr)
    crib_json_write_text (out, "message",
                          crib_utf8_get_head (message, MAX_PROGRESS_MESSAGE_LENGTH));
  responder->send_message (responder, crib_message_end_request (out));
}

typedef struct
{
  CribServerRequest *request;
  CribHandlerFunc handler;
  char *message_text;
  CribDiscoveryWait *discovery_wait;
} DelayedRequest;

static void
delayed_request_free (gpointer data)
{
  DelayedRequest *delayed = data;

  g_clear_pointer (&delayed->discovery_wait, crib_discovery_wait_cancel);
  g_free (delayed->message_text);
  g_free (delayed);
}

static void
on_discovery_complete (gpointer data)
{
  DelayedRequest *delayed = data;
  CribMessage message = crib_message_read (crib_span (delayed->message_text));

  delayed->handler (delayed->request, &message);
  delayed_request_free (delayed);
}

void
crib_server_request_wait_for_discovery (CribServerRequest *request,
                                        const CribMessage *message,
                                        CribDiscoveryWaitMode wait_mode,
                                        CribHandlerFunc handler)
{
  static const CribDeferredResponse deferred = { delayed_request_free };
  DelayedRequest *delayed = g_new (DelayedRequest, 1);

  *delayed = (DelayedRequest){ request, handler, crib_span_dup (message->text) };
  crib_server_request_defer (request, &deferred, delayed);
  crib_runtime_await_discovery (
    crib_service_get_runtime (crib_server_request_get_service (request)), nullptr, wait_mode,
    &delayed->discovery_wait, on_discovery_complete, delayed);
}

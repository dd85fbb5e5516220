#include "mcp/client/connection.h"

#include "base/json-span.h"
#include "mcp/protocol/revision.h"

constexpr gsize ID_SEARCH_BYTES = 256;

struct CribMcpConnection
{
  CribTransport *transport;
  const CribMcpOptions *options;
  const CribMcpConnectionHandler *handler;
  gpointer data;
  char *revision;

  GHashTable *pending; /* id to PendingRequest */
  gint64 last_id;
  bool is_checking_liveness;
  bool has_received_message; /* since the liveness check started */

  /* All requests share one timer, because each loop iteration polls every GSource. */
  guint timer;
  gint64 timer_deadline;
};

typedef struct
{
  gint64 id;
  CribMcpConnectionRequest request; /* its method, params and headers are no longer valid */
  gint64 deadline;                  /* 0 if it is paused or has no timeout */
  gint64 max_deadline;              /* progress does not extend `deadline` beyond it */
} PendingRequest;

/* Returns 0, which no request has, unless @json is an integer. Some servers quote it. */
static gint64
parse_id (CribSpan json)
{
  gint64 id;

  if (crib_json_span_get_type (json) == CRIB_JSON_STRING && json.length > 2)
    json = (CribSpan){ json.data + 1, json.length - 2 };
  return crib_json_span_get_integer (json, &id) ? id : 0;
}

/* Returns a snapshot, for a loop whose callbacks may start and cancel requests. */
static GArray *
dup_pending_ids (CribMcpConnection *self)
{
  GArray *ids = g_array_new (false, false, sizeof (gint64));
  GHashTableIter iter;

  g_hash_table_iter_init (&iter, self->pending);
  for (gpointer id; g_hash_table_iter_next (&iter, &id, nullptr);)
    g_array_append_vals (ids, id, 1);
  return ids;
}

static void
remove_request (CribMcpConnection *self, gint64 id, bool is_complete)
{
  if (self->transport->class->release_request != nullptr)
    self->transport->class->release_request (self->transport, id, is_complete);
  g_hash_table_remove (self->pending, &id);
}

static void
complete_request (gint64 id, const CribMcpResponse *response, gpointer data)
{
  CribMcpConnection *self = data;
  PendingRequest *pending = g_hash_table_lookup (self->pending, &id);

  if (pending == nullptr)
    return;

  CribMcpConnectionRequest request = pending->request;
  remove_request (self, id, true);
  if (request.on_response != nullptr)
    request.on_response (response, request.data);
}

static void
on_closed (const CribMcpResponse *failure, gpointer data)
{
  CribMcpConnection *self = data;
  g_autoptr (GArray) ids = dup_pending_ids (self);

  self->handler->on_closed (self->data);
  for (guint i = 0; i < ids->len; i++)
    complete_request (g_array_index (ids, gint64, i), failure, self);
}

static void
on_liveness_response (const CribMcpResponse *response, gpointer data)
{
  static const CribMcpResponse failure = { CRIB_MCP_ERROR_INTERRUPTED,
                                           .message = "stopped responding, and was terminated" };
  CribMcpConnection *self = data;

  self->is_checking_liveness = false;
  if (response->code != CRIB_MCP_ERROR_TIMEOUT || self->has_received_message)
    return;
  crib_mcp_connection_reset (self);
  on_closed (&failure, self);
}

/* A timeout can mean a slow tool, which does not justify a reset, or an unresponsive server, which
 * would fail every later call on a shared connection.
 */
static void
check_liveness (CribMcpConnection *self)
{
  CribMcpConnectionRequest request = {
    .method = crib_mcp_connection_is_modern (self) ? "server/discover" : "ping",
    .timeout_ms = self->options->timeout_ms,
    .is_control = true,
    .on_response = on_liveness_response,
    .data = self,
  };

  if (crib_mcp_connection_has_request_streams (self) || self->is_checking_liveness)
    return;
  self->is_checking_liveness = true;
  self->has_received_message = false;
  crib_mcp_connection_send_request (self, &request);
}

static void
expire_request (CribMcpConnection *self, PendingRequest *pending)
{
  CribMcpConnectionRequest request = pending->request;
  g_autofree char *message =
    pending->deadline == pending->max_deadline
      ? g_strdup_printf ("timed out: progress but no response within %g s",
                         crib_mcp_get_max_timeout_ms (request.timeout_ms) / 1000.0)
      : g_strdup_printf ("timed out: no response within %g s", request.timeout_ms / 1000.0);

  crib_mcp_connection_cancel_request (self, pending->id);
  if (!request.is_control)
    check_liveness (self);
  if (request.on_response != nullptr)
    request.on_response (&(CribMcpResponse){ CRIB_MCP_ERROR_TIMEOUT, .message = message },
                         request.data);
}

static void on_timer (gpointer data);

/* Makes on_timer() run at @deadline or earlier. */
static void
schedule_timer (CribMcpConnection *self, gint64 deadline)
{
  if (self->timer != 0 && self->timer_deadline <= deadline)
    return;
  g_clear_handle_id (&self->timer, g_source_remove);
  self->timer_deadline = deadline;
  self->timer = g_timeout_add_once (
    (guint) ((MAX (0, deadline - g_get_monotonic_time ()) + 999) / 1000), on_timer, self);
}

static void
on_timer (gpointer data)
{
  CribMcpConnection *self = data;
  g_autoptr (GArray) ids = dup_pending_ids (self);
  gint64 now = g_get_monotonic_time ();

  self->timer = 0;
  for (guint i = 0; i < ids->len; i++)
    {
      PendingRequest *pending =
        g_hash_table_lookup (self->pending, &g_array_index (ids, gint64, i));

      if (pending != nullptr && pending->deadline > now)
        schedule_timer (self, pending->deadline);
      else if (pending != nullptr && pending->deadline != 0)
        expire_request (self, pending);
    }
}

static void
restart_timeout (CribMcpConnection *self, PendingRequest *pending)
{
  if (pending->request.timeout_ms == 0)
    return;

  gint64 now = g_get_monotonic_time ();
  if (pending->deadline == 0)
    pending->max_deadline =
      now + crib_mcp_get_max_timeout_ms (pending->request.timeout_ms) * G_TIME_SPAN_MILLISECOND;
  pending->deadline =
    MIN (now + pending->request.timeout_ms * G_TIME_SPAN_MILLISECOND, pending->max_deadline);
  schedule_timer (self, pending->deadline);
}

static void
handle_progress (CribMcpConnection *self, CribSpan params)
{
  gint64 id = parse_id (crib_json_span_get_member (params, "progressToken"));
  PendingRequest *pending = g_hash_table_lookup (self->pending, &id);

  if (pending == nullptr || pending->request.on_progress == nullptr)
    return;
  if (pending->deadline != 0)
    restart_timeout (self, pending);
  pending->request.on_progress (params, pending->request.data);
}

/* Returns the id of the request that @message responds to, even if @text is malformed, or 0. A
 * server's stdout can also contain log lines, which must not match a request.
 */
static gint64
find_response_id (const CribRpcMessage *message, CribSpan text, gint64 stream_id)
{
  gsize length = MIN (text.length, ID_SEARCH_BYTES);
  CribSpan head = { text.data, length }, tail = { text.data + text.length - length, length };

  if (message->kind == CRIB_RPC_ERROR && message->id.data == nullptr)
    return stream_id;
  if (message->result.data != nullptr || message->error.data != nullptr)
    return parse_id (message->id);
  if (message->kind != CRIB_RPC_NOT_JSON || crib_json_span_get_type (text) != CRIB_JSON_OBJECT
      || memmem (head.data, head.length, "\"result\"", strlen ("\"result\"")) == nullptr)
    return 0;
  return parse_id (crib_rpc_find_id (head, tail));
}

static void
handle_response (CribMcpConnection *self, const CribRpcMessage *message, gint64 id)
{
  g_autofree char *text =
    message->kind == CRIB_RPC_ERROR ? crib_mcp_describe_error (message->error) : nullptr;
  CribMcpResponse response = { CRIB_MCP_ERROR_INTERRUPTED, .message = "sent a malformed reply" };

  if (text != nullptr)
    response = (CribMcpResponse){ CRIB_MCP_ERROR_REJECTED, {}, text, .rpc_error = message->error };
  else if (message->kind == CRIB_RPC_RESULT
           && crib_json_span_get_type (message->result) == CRIB_JSON_OBJECT)
    response = (CribMcpResponse){ .result = message->result };
  complete_request (id, &response, self);
}

static void
dispatch_message (CribMcpConnection *self, CribRpcMessage message, CribSpan text, gint64 stream_id)
{
  self->has_received_message |= message.kind > CRIB_RPC_BATCH;
  if (message.kind != CRIB_RPC_REQUEST && message.kind != CRIB_RPC_NOTIFICATION)
    handle_response (self, &message, find_response_id (&message, text, stream_id));
  else if (crib_json_span_equals_string (message.method, "notifications/progress"))
    handle_progress (self, message.params);
  else
    self->handler->on_message (&message, stream_id, self->data);
}

static void
on_message (CribSpan text, gint64 stream_id, gpointer data)
{
  CribRpcMessage message = crib_rpc_read (text);
  CribJsonSpanIter iter = crib_json_span_iterate (text);

  if (message.kind != CRIB_RPC_BATCH)
    dispatch_message (data, message, text, stream_id);
  else
    for (CribSpan element; crib_json_span_next (&iter, nullptr, &element);)
      dispatch_message (data, crib_rpc_read (element), element, stream_id);
}

CribMcpConnection *
crib_mcp_connection_new (CribTransport *transport,
                         const CribMcpOptions *options,
                         const CribMcpConnectionHandler *handler,
                         gpointer data)
{
  static const CribTransportHandler transport_handler = { on_message, complete_request, on_closed };
  CribMcpConnection *self = g_new (CribMcpConnection, 1);

  g_assert (transport->handler == nullptr);
  for (CribTransport *each = transport; each != nullptr; each = each->fallback)
    {
      each->handler = &transport_handler;
      each->data = self;
    }
  *self = (CribMcpConnection){ transport, options, handler, data };
  self->pending = g_hash_table_new_full (g_int64_hash, g_int64_equal, nullptr, g_free);
  return self;
}

void
crib_mcp_connection_free (CribMcpConnection *self)
{
  g_clear_handle_id (&self->timer, g_source_remove);
  if (self->transport->fallback != nullptr)
    self->transport->fallback->class->free (self->transport->fallback);
  self->transport->class->free (self->transport);
  g_hash_table_unref (self->pending);
  g_free (self->revision);
  g_free (self);
}

const CribMcpOptions *
crib_mcp_connection_get_options (CribMcpConnection *self)
{
  return self->options;
}

void
crib_mcp_connection_set_revision (CribMcpConnection *self, const char *revision)
{
  g_free (self->revision);
  self->revision = g_strdup (revision);
}

bool
crib_mcp_connection_is_modern (CribMcpConnection *self)
{
  return g_strcmp0 (self->revision, CRIB_MCP_MODERN) == 0;
}

void
crib_mcp_connection_write_client_info (CribMcpConnection *self, GString *out)
{
  const CribMcpOptions *options = self->options;
  bool is_modern = crib_mcp_connection_is_modern (self);

  crib_json_begin_object (out, is_modern ? CRIB_MCP_META_CAPABILITIES : "capabilities");
  if (is_modern)
    crib_json_write_raw (out, "extensions", crib_span ("{\"" CRIB_MCP_TASKS_EXTENSION "\":{}}"));
  if (options->supports_elicitation)
    crib_json_write_raw (out, "elicitation", crib_span ("{\"form\":{},\"url\":{}}"));
  if (options->dup_roots != nullptr)
    crib_json_write_raw (out, "roots", crib_span ("{\"listChanged\":true}"));
  crib_json_end_object (out);
  crib_json_begin_object (out, is_modern ? CRIB_MCP_META_CLIENT : "clientInfo");
  crib_json_write_string (out, "name", options->name);
  crib_json_write_string (out, "version", options->version);
  crib_json_end_object (out);
}

static void
write_meta (CribMcpConnection *self, GString *out, const PendingRequest *pending)
{
  crib_json_begin_object (out, "_meta");
  if (pending->request.on_progress != nullptr)
    crib_json_write_integer (out, "progressToken", pending->id);
  if (crib_mcp_connection_is_modern (self))
    {
      crib_json_write_string (out, CRIB_MCP_META_REVISION, self->revision);
      crib_mcp_connection_write_client_info (self, out);
    }
  crib_json_end_object (out);
}

static void
send_message (CribMcpConnection *self, GString *json, CribEnvelope envelope)
{
  envelope.revision = self->revision;
  self->transport->class->send_message (self->transport, json, &envelope);
}

gint64
crib_mcp_connection_send_request (CribMcpConnection *self, const CribMcpConnectionRequest *request)
{
  PendingRequest *pending = g_new (PendingRequest, 1);
  CribSpan params =
    request->params != nullptr ? crib_span_from_gstring (request->params) : crib_span ("{");
  GString *json = g_string_sized_new (params.length + 500);
  char id[24];

  *pending = (PendingRequest){ ++self->last_id, *request };
  g_hash_table_insert (self->pending, &pending->id, pending);

  g_snprintf (id, sizeof id, "%" G_GINT64_FORMAT, pending->id);
  crib_rpc_open_request (json, crib_span (id), request->method);
  crib_json_write_raw (json, nullptr, params);
  if (request->on_progress != nullptr || crib_mcp_connection_is_modern (self))
    write_meta (self, json, pending);
  send_message (self, crib_json_end_object (crib_json_end_object (json)),
                (CribEnvelope){ pending->id, request->method, .headers = request->headers });

  /* Only now, since the first message may have loaded a module or started a process. */
  restart_timeout (self, pending);
  return pending->id;
}

void
crib_mcp_connection_cancel_request (CribMcpConnection *self, gint64 id)
{
  PendingRequest *pending = g_hash_table_lookup (self->pending, &id);
  g_autoptr (GString) params = crib_json_new_object ();

  g_assert (pending != nullptr);
  crib_json_write_integer (params, "requestId", id);

  /* In the modern era, closing a request's stream is the cancellation. */
  if (!pending->request.is_control
      && !(crib_mcp_connection_has_request_streams (self) && crib_mcp_connection_is_modern (self)))
    crib_mcp_connection_send_notification (self, "notifications/cancelled",
                                           crib_span_from_gstring (crib_json_end_object (params)));
  remove_request (self, id, false);
}

void
crib_mcp_connection_set_paused (CribMcpConnection *self, gint64 id, bool is_paused)
{
  PendingRequest *pending = g_hash_table_lookup (self->pending, &id);

  g_assert (pending != nullptr);
  if (is_paused)
    pending->deadline = 0;
  else if (pending->deadline == 0)
    restart_timeout (self, pending);
}

void
crib_mcp_connection_send_notification (CribMcpConnection *self, const char *method, CribSpan params)
{
  GString *json = g_string_new (nullptr);

  crib_rpc_append_request (json, CRIB_SPAN_NONE, method, params);
  send_message (self, json, (CribEnvelope){ .method = method });
}

void
crib_mcp_connection_send_response (CribMcpConnection *self, CribSpan id, CribSpan result)
{
  GString *json = g_string_new (nullptr);

  if (result.data != nullptr)
    crib_rpc_append_result (json, id, result);
  else
    crib_rpc_append_error (json, id, CRIB_RPC_METHOD_NOT_FOUND, "Method not found", CRIB_SPAN_NONE);
  send_message (self, json, (CribEnvelope){});
}

bool
crib_mcp_connection_swap_transport (CribMcpConnection *self)
{
  CribTransport *previous = self->transport;

  if (previous->fallback == nullptr)
    return false;
  crib_mcp_connection_reset (self);
  self->transport = g_steal_pointer (&previous->fallback);
  self->transport->fallback = previous;
  return true;
}

bool
crib_mcp_connection_has_request_streams (CribMcpConnection *self)
{
  return self->transport->class->has_request_streams;
}

void
crib_mcp_connection_open_notification_stream (CribMcpConnection *self)
{
  if (self->transport->class->open_notification_stream != nullptr)
    self->transport->class->open_notification_stream (self->transport, self->revision);
}

void
crib_mcp_connection_reset (CribMcpConnection *self)
{
  self->transport->class->reset_connection (self->transport);
}

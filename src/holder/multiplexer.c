#include "holder/multiplexer.h"

#include "base/json-span.h"
#include "mcp/client/client.h"
#include "mcp/client/transport-stdio.h"
#include "mcp/protocol/line-framing.h"
#include "mcp/protocol/revision.h"

/* While a session has more unread output than this, its requests are not read and its notifications
 * are dropped.
 */
constexpr gsize MAX_BACKLOG_BYTES = 64 << 20;

struct CribMultiplexer
{
  const CribHolderSettings *settings;
  CribMcpClient *client;
  char *initialize_result; /* nullptr before the first handshake */
  GQueue sessions;
  guint64 last_serial; /* of sessions and forms */

  /* A server may keep running a call that was cancelled or timed out, and send a form for it. */
  gint64 abandoned_call_deadline;
  guint64 abandoned_call_session; /* its serial, or 0 if several sessions have abandoned calls */
};

typedef struct
{
  CribMultiplexer *multiplexer;
  guint64 serial;
  CribLineStream *lines;
  GHashTable *requests; /* id to Request */
  GHashTable *forms;    /* id to Form */
  GHashTable *subscribed_uris;
  guint orphan_idle;
} Session;

typedef struct
{
  Session *session;
  char *id; /* the session's, as JSON; also its progress token */
  CribMcpRequest *forwarded;
  bool is_initialize, can_elicit;
} Request;

typedef struct
{
  Session *session;
  char *params;
  Request *request; /* nullptr once it has ended, which invalidates `elicitation` */
  CribMcpElicitation *elicitation;
} Form;

static void
send_result (Session *session, CribSpan id, CribSpan result)
{
  GString *json = g_string_sized_new (result.length + 100);

  crib_rpc_append_result (json, id, result);
  crib_line_stream_write (session->lines, json);
}

static void
send_notification (Session *session, const char *method, CribSpan params)
{
  GString *json = g_string_new (nullptr);

  crib_rpc_append_request (json, CRIB_SPAN_NONE, method, params);
  crib_line_stream_write (session->lines, json);
}

static void
send_optional_notification (Session *session, const char *method, CribSpan params)
{
  if (crib_pipe_get_backlog (crib_line_stream_get_pipe (session->lines)) <= MAX_BACKLOG_BYTES)
    send_notification (session, method, params);
}

static void
send_failure (Session *session, CribSpan id, const CribMcpResponse *failure)
{
  g_autoptr (GString) json = crib_json_new_object ();

  if (failure->code == CRIB_MCP_ERROR_REJECTED && failure->rpc_error.data != nullptr)
    {
      crib_json_write_string (json, "jsonrpc", "2.0");
      crib_json_write_raw (json, "id", id);
      crib_json_write_raw (json, "error", failure->rpc_error);
      crib_line_stream_write (session->lines, crib_json_end_object (g_steal_pointer (&json)));
      return;
    }

  g_autofree char *message = g_utf8_make_valid (failure->message, -1);
  crib_json_write_raw (json, "requestId", id);
  crib_json_write_integer (json, "code", failure->code);
  crib_json_write_string (json, "message", message);
  send_notification (session, CRIB_HOLDER_FAILED_METHOD,
                     crib_span_from_gstring (crib_json_end_object (json)));
}

static void
record_abandoned_call (const Request *request)
{
  CribMultiplexer *self = request->session->multiplexer;
  guint64 serial = request->session->serial;
  gint64 now = g_get_monotonic_time ();

  if (!request->can_elicit)
    return;
  self->abandoned_call_session =
    now >= self->abandoned_call_deadline || self->abandoned_call_session == serial ? serial : 0;
  self->abandoned_call_deadline = now + self->settings->timeout_ms * G_TIME_SPAN_MILLISECOND;
}

static bool
has_foreign_abandoned_call (const Session *session)
{
  return g_get_monotonic_time () < session->multiplexer->abandoned_call_deadline
         && session->multiplexer->abandoned_call_session != session->serial;
}

/* Cancels the form at the session, and returns true, if it belongs to @request. */
static gboolean
cancel_form_of_request (gpointer id, gpointer data, gpointer request)
{
  const Form *form = data;
  g_autoptr (GString) params = crib_json_new_object ();

  if (form->request != request)
    return false;
  crib_json_write_raw (params, "requestId", crib_span (id));
  send_notification (form->session, "notifications/cancelled",
                     crib_span_from_gstring (crib_json_end_object (params)));
  return true;
}

static void
on_elicitations_withdrawn (gpointer request)
{
  g_hash_table_foreach_remove (((Request *) request)->session->forms, cancel_form_of_request,
                               request);
}

/* As an idle source, this runs after the client has delivered forms again to other requests. */
static void
cancel_orphaned_forms (gpointer data)
{
  Session *session = data;

  session->orphan_idle = 0;
  g_hash_table_foreach_remove (session->forms, cancel_form_of_request, nullptr);
}

/* Cancels the request at the server unless it has completed. */
static void
request_free (gpointer data)
{
  Request *request = data;
  Session *session = request->session;
  GHashTableIter iter;

  if (request->forwarded != nullptr)
    {
      record_abandoned_call (request);
      crib_mcp_request_cancel (request->forwarded);
    }
  g_hash_table_iter_init (&iter, session->forms);
  for (gpointer form; g_hash_table_iter_next (&iter, nullptr, &form);)
    if (((Form *) form)->request == request)
      {
        ((Form *) form)->request = nullptr;
        if (session->orphan_idle == 0)
          session->orphan_idle = g_idle_add_once (cancel_orphaned_forms, session);
      }
  g_free (request->id);
  g_free (request);
}

static void
form_free (gpointer data)
{
  g_autofree Form *form = data;

  g_free (form->params);
}

static void
on_response (const CribMcpResponse *response, gpointer data)
{
  Request *request = data;

  if (response->code == CRIB_MCP_OK)
    send_result (request->session, crib_span (request->id), response->result);
  else
    send_failure (request->session, crib_span (request->id), response);
  if (response->code == CRIB_MCP_ERROR_TIMEOUT)
    record_abandoned_call (request);
  request->forwarded = nullptr;
  g_hash_table_remove (request->session->requests, request->id);
}

static void
on_progress (CribSpan params, gpointer data)
{
  Request *request = data;
  g_autoptr (GString) progress = crib_json_new_object ();

  crib_json_write_raw (progress, "progressToken", crib_span (request->id));
  crib_json_copy_members (progress, params, (const char *[]){ "progressToken", nullptr });
  send_optional_notification (request->session, "notifications/progress",
                              crib_span_from_gstring (crib_json_end_object (progress)));
}

static gboolean
is_orphaned_form (gpointer id, gpointer data, gpointer params)
{
  const Form *form = data;

  return form->request == nullptr && crib_span_equals (*(CribSpan *) params, form->params);
}

/* Without a @key, the server has not identified the call. The client has then chosen one of the
 * only session that has calls, and delivers the form again if that call ends before the others.
 */
static void
on_elicitation (CribMcpElicitation *elicitation, const char *key, CribSpan params, gpointer data)
{
  Request *request = data;
  Session *session = request->session;
  Form *form =
    key == nullptr ? g_hash_table_find (session->forms, is_orphaned_form, &params) : nullptr;

  if (form != nullptr)
    {
      *form = (Form){ session, form->params, request, elicitation };
      return;
    }
  if (key == nullptr && has_foreign_abandoned_call (session))
    {
      crib_mcp_elicitation_respond (elicitation, "cancel", CRIB_SPAN_NONE);
      return;
    }

  char *id = g_strdup_printf ("%" G_GUINT64_FORMAT, ++session->multiplexer->last_serial);
  GString *json = g_string_new (nullptr);

  form = g_new (Form, 1);
  *form = (Form){ session, crib_span_dup (params), request, elicitation };
  g_hash_table_insert (session->forms, id, form);
  crib_rpc_open_request (json, crib_span (id), "elicitation/create");
  crib_json_write_raw (json, nullptr, params);
  if (key != nullptr)
    crib_json_write_raw (json, CRIB_HOLDER_RELATED_ID_KEY, crib_span (request->id));
  crib_line_stream_write (session->lines, crib_json_end_object (json));
}

static void
handle_form_response (Session *session, const CribRpcMessage *message)
{
  g_autofree char *id = crib_span_dup (message->id);
  g_autofree char *action =
    crib_json_span_dup_string (crib_json_span_get_member (message->result, "action"));
  const Form *form = g_hash_table_lookup (session->forms, id);

  if (form != nullptr && form->request != nullptr)
    crib_mcp_elicitation_respond (form->elicitation, action ?: "cancel",
                                  crib_json_span_get_member (message->result, "content"));
  g_hash_table_remove (session->forms, id);
}

static bool
is_list_method (const char *method)
{
  for (CribMcpListKind kind = 0; kind < CRIB_MCP_LIST_COUNT; kind++)
    if (g_str_equal (method, crib_mcp_list_formats[kind].method))
      return true;
  return false;
}

static Request *
add_request (Session *session, CribSpan id)
{
  Request *request = g_new (Request, 1);

  *request = (Request){ session, crib_span_dup (id) };
  g_hash_table_replace (session->requests, request->id, request);
  return request;
}

static void on_initialize_failed (const CribMcpResponse *response, gpointer data);

/* This request only makes the client connect: on_connected() cancels it before it is sent. */
static void
await_connection (Request *request)
{
  static const CribMcpRequestHandler handler = { on_initialize_failed };

  request->is_initialize = true;
  request->forwarded = crib_mcp_client_send_request (request->session->multiplexer->client, "ping",
                                                     crib_span ("{}"), &handler, request);
}

/* The session applies the startup timeout itself. After a failure it would disconnect, which would
 * stop a server that is still installing itself.
 */
static void
on_initialize_failed (const CribMcpResponse *response, gpointer data)
{
  Request *request = data;

  if (crib_mcp_client_is_connecting (request->session->multiplexer->client))
    await_connection (request);
  else
    on_response (response, request);
}

static void
forward_request (Session *session, const char *method, const CribRpcMessage *message)
{
  static const CribMcpRequestHandler call_handler = { on_response, on_progress, on_elicitation,
                                                      on_elicitations_withdrawn };
  static const CribMcpRequestHandler plain_handler = { on_response };
  g_autoptr (GString) params = crib_json_new_object ();
  Request *request = add_request (session, message->id);

  request->can_elicit = !is_list_method (method);
  crib_json_copy_members (params, message->params, (const char *[]){ "_meta", nullptr });
  request->forwarded = crib_mcp_client_send_owned_request (
    session->multiplexer->client, method, crib_span_from_gstring (crib_json_end_object (params)),
    session, request->can_elicit ? &call_handler : &plain_handler, request);
}

/* The server's subscription lasts while any session has it. */
static void
update_subscription (CribMultiplexer *self, const char *uri)
{
  bool is_subscribed = false;

  for (GList *link = self->sessions.head; link != nullptr; link = link->next)
    is_subscribed |= g_hash_table_contains (((Session *) link->data)->subscribed_uris, uri);
  crib_mcp_client_set_subscribed (self->client, uri, is_subscribed);
}

static void
handle_subscription (Session *session, const CribRpcMessage *message, bool is_subscribed)
{
  g_autofree char *uri =
    crib_json_span_dup_string (crib_json_span_get_member (message->params, "uri"));

  send_result (session, message->id, crib_span ("{}"));
  if (uri == nullptr)
    return;
  if (is_subscribed)
    g_hash_table_add (session->subscribed_uris, g_strdup (uri));
  else
    g_hash_table_remove (session->subscribed_uris, uri);
  update_subscription (session->multiplexer, uri);
}

static void
handle_request (Session *session, const CribRpcMessage *message)
{
  const char *initialize_result = session->multiplexer->initialize_result;
  g_autofree char *method = crib_json_span_dup_string (message->method);

  if (g_str_equal (method, "initialize") && initialize_result != nullptr)
    send_result (session, message->id, crib_span (initialize_result));
  else if (g_str_equal (method, "initialize"))
    await_connection (add_request (session, message->id));
  else if (g_str_equal (method, "ping"))
    send_result (session, message->id, crib_span ("{}"));
  else if (g_str_equal (method, "resources/subscribe"))
    handle_subscription (session, message, true);
  else if (g_str_equal (method, "resources/unsubscribe"))
    handle_subscription (session, message, false);
  else
    forward_request (session, method, message);
}

static void
on_line (CribSpan line, gpointer data)
{
  Session *session = data;
  CribRpcMessage message = crib_rpc_read (line);

  if (message.kind == CRIB_RPC_REQUEST)
    handle_request (session, &message);
  else if (message.kind == CRIB_RPC_RESULT)
    handle_form_response (session, &message);
  else if (crib_json_span_equals_string (message.method, "notifications/cancelled"))
    {
      g_autofree char *id = crib_span_dup (crib_json_span_get_member (message.params, "requestId"));

      if (id != nullptr)
        g_hash_table_remove (session->requests, id);
    }
}

static void
session_free (gpointer data)
{
  g_autofree Session *session = data;
  GHashTableIter iter;

  g_queue_remove (&session->multiplexer->sessions, session);
  g_hash_table_iter_init (&iter, session->subscribed_uris);
  for (gpointer uri; g_hash_table_iter_next (&iter, &uri, nullptr);)
    update_subscription (session->multiplexer, uri);
  g_hash_table_unref (session->subscribed_uris);
  g_hash_table_unref (session->requests);
  g_hash_table_unref (session->forms);
  g_clear_handle_id (&session->orphan_idle, g_source_remove);
  crib_line_stream_free (session->lines);
}

static void
on_overflow (CribSpan head, CribSpan tail, gpointer session)
{
  session_free (session);
}

void
crib_multiplexer_add_session (CribMultiplexer *self, int fd)
{
  static const CribLineStreamHandler handler = { on_line, on_overflow, session_free };
  Session *session = g_new (Session, 1);

  *session = (Session){
    .multiplexer = self,
    .serial = ++self->last_serial,
    .lines = crib_line_stream_new (fd, fd, CRIB_HOLDER_MAX_LINE_BYTES, &handler, session),
    .requests = g_hash_table_new_full (g_str_hash, g_str_equal, nullptr, request_free),
    .forms = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, form_free),
    .subscribed_uris = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr),
  };
  crib_pipe_set_backlog_limit (crib_line_stream_get_pipe (session->lines), MAX_BACKLOG_BYTES);
  g_queue_push_tail (&self->sessions, session);
}

bool
crib_multiplexer_has_sessions (const CribMultiplexer *self)
{
  return self->sessions.length > 0;
}

static void
on_list_changed (CribMcpListKind kind, gpointer data)
{
  CribMultiplexer *self = data;

  for (GList *link = self->sessions.head; link != nullptr; link = link->next)
    send_optional_notification (link->data, crib_mcp_list_formats[kind].notification,
                                CRIB_SPAN_NONE);
}

static void
on_tools_changed (gpointer data)
{
  on_list_changed (CRIB_MCP_LIST_TOOLS, data);
}

static gboolean
is_prefix_of_uri (gpointer prefix, gpointer unused, gpointer uri)
{
  return g_str_has_prefix (uri, prefix);
}

/* An update may name a sub-resource of a subscribed URI. The session makes the exact comparison. */
static void
on_resource_updated (CribSpan params, gpointer data)
{
  CribMultiplexer *self = data;
  g_autofree char *uri = crib_json_span_dup_string (crib_json_span_get_member (params, "uri"));

  for (GList *link = self->sessions.head; link != nullptr && uri != nullptr; link = link->next)
    if (g_hash_table_find (((Session *) link->data)->subscribed_uris, is_prefix_of_uri, uri))
      send_optional_notification (link->data, "notifications/resources/updated", params);
}

static gboolean
respond_if_initialize (gpointer id, gpointer data, gpointer result)
{
  const Request *request = data;

  if (request->is_initialize)
    send_result (request->session, crib_span (id), crib_span (result));
  return request->is_initialize;
}

static void
on_connected (CribSpan server_info, CribSpan handshake, gpointer data)
{
  CribMultiplexer *self = data;
  g_autofree char *previous_result = self->initialize_result;
  GString *result = crib_json_new_object ();

  crib_json_write_string (result, "protocolVersion", CRIB_MCP_LEGACY);
  crib_json_write_raw (result, "serverInfo", server_info);
  crib_json_copy_members (result, handshake,
                          (const char *[]){ "protocolVersion", "serverInfo", "_meta", nullptr });
  self->initialize_result = g_string_free (crib_json_end_object (result), false);
  self->abandoned_call_deadline = 0;
  for (GList *link = self->sessions.head; link != nullptr; link = link->next)
    g_hash_table_foreach_remove (((Session *) link->data)->requests, respond_if_initialize,
                                 self->initialize_result);

  /* The server has restarted, possibly as a newer version. */
  for (CribMcpListKind kind = 0; previous_result != nullptr && kind < CRIB_MCP_LIST_COUNT; kind++)
    on_list_changed (kind, self);
}

static char *
dup_roots (gpointer data)
{
  return g_strdup (((CribMultiplexer *) data)->settings->roots);
}

CribMultiplexer *
crib_multiplexer_new (const CribHolderSettings *settings)
{
  CribMultiplexer *self = g_new0 (CribMultiplexer, 1);
  CribStdioTransportOptions transport_options = { settings->argv, settings->envp, settings->cwd,
                                                  settings->max_message_bytes };
  CribMcpOptions options = {
    .name = "toolcrib",
    .version = CRIB_VERSION,
    .revision = settings->revision[0] != '\0' ? settings->revision : nullptr,
    .timeout_ms = settings->timeout_ms,
    .startup_timeout_ms = settings->startup_timeout_ms,
    .supports_elicitation = true,
    .on_connected = on_connected,
    .on_tools_changed = on_tools_changed,
    .on_list_changed = on_list_changed,
    .on_resource_updated = on_resource_updated,
    .dup_roots = dup_roots,
    .data = self,
  };

  self->settings = settings;
  self->client = crib_mcp_client_new (crib_transport_new_stdio (&transport_options), &options);
  return self;
}

void
crib_multiplexer_free (CribMultiplexer *self)
{
  g_assert (!crib_multiplexer_has_sessions (self));
  crib_mcp_client_free (self->client);
  g_free (self->initialize_result);
  g_free (self);
}

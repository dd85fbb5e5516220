/* http.c: the streamable HTTP transport, with sessions for the revisions that have them. */
#include "frontend/mcp/endpoint.h"

#include "base/error.h"
#include "base/json-span.h"
#include "frontend/mcp/context.h"
#include "frontend/mcp/dispatch.h"
#include "frontend/mcp/peer.h"
#include "http/server/listener.h"
#include "mcp/protocol/header.h"
#include "mcp/protocol/line-framing.h"
#include "mcp/protocol/revision.h"
#include "os/install-directory.h"

#define ENDPOINT "/mcp"

/* While more of a stream than this is unread, no progress is added to it. */
constexpr gsize MAX_BACKLOG_BYTES = 1 << 20;

typedef struct
{
  CribEndpoint endpoint;
  CribService *service;
  const CribAccess *access;
  const CribListenerApi *api;
  CribListener *listener;
  GPtrArray *tenants; /* by the index of their tokens */
  guint open_request_count;
  bool is_draining;
} Http;

/* The response to one HTTP request. */
typedef struct
{
  CribResponder responder;
  const CribListenerApi *api;
  CribHttpServerRequest *request;
  guint *open_request_count; /* set if it counts this request */
} Response;

static const char *
get_header (const Response *response, const char *name)
{
  return response->api->get_header (response->request, name);
}

static void
response_send_event (CribResponder *responder, GString *message)
{
  Response *response = (Response *) responder;

  crib_line_stream_flatten (message);
  response->api->send_event (response->request, message);
}

static bool
response_is_congested (CribResponder *responder)
{
  Response *response = (Response *) responder;

  return response->api->get_backlog (response->request) > MAX_BACKLOG_BYTES;
}

static void
send_response (Response *response, guint status, GString *json)
{
  if (json != nullptr)
    crib_line_stream_flatten (json);
  response->api->send_response (response->request, status, json);
  if (response->open_request_count != nullptr)
    --*response->open_request_count;
  g_free (response);
}

static void
response_send_json (CribResponder *responder, GString *reply, int rejection_code)
{
  guint status = reply != nullptr ? 200 : 202;

  if (rejection_code != 0)
    status = rejection_code == CRIB_RPC_METHOD_NOT_FOUND ? 404 : 400;
  send_response ((Response *) responder, status, reply);
}

static void
on_disconnect (gpointer data)
{
  CribResponder *responder = data;

  if (responder->on_disconnect != nullptr)
    responder->on_disconnect (responder->data);
}

static void
reject_request (Response *response, guint status, CribSpan id, const char *reason)
{
  send_response (response, status,
                 crib_message_new_error (id, CRIB_RPC_INVALID_REQUEST, reason, CRIB_SPAN_NONE));
}

/* The header @name must decode to @expected, or be absent if @expected is nullptr. */
static bool
check_header (const Response *response, const char *name, GBytes *expected, GError **error)
{
  const char *value = get_header (response, name);
  g_autoptr (GBytes) actual = value != nullptr ? crib_mcp_header_decode (value) : nullptr;

  if (expected == nullptr ? value == nullptr
                          : actual != nullptr && g_bytes_equal (actual, expected))
    return true;
  return crib_set_error_invalid (error, "Header mismatch: %s must match the request body.", name);
}

static bool
check_string_header (const Response *response, const char *name, CribSpan json, GError **error)
{
  g_autoptr (GBytes) expected = crib_json_span_unquote (json);

  return check_header (response, name, expected, error);
}

static bool
check_parameter_headers (Http *http,
                         const Response *response,
                         const CribMessage *message,
                         GError **error)
{
  CribTool *tool =
    crib_tool_list_find_direct (crib_service_get_tool_list (http->service), message->name);
  g_autoptr (GHashTable) headers =
    tool != nullptr
      ? crib_mcp_header_get_params (crib_span (tool->parameters), message->arguments, nullptr)
      : nullptr;
  GHashTableIter iter;

  if (headers == nullptr)
    return true;
  g_hash_table_iter_init (&iter, headers);
  for (gpointer header, value; g_hash_table_iter_next (&iter, &header, &value);)
    {
      g_autoptr (GBytes) expected = value != nullptr ? crib_mcp_header_decode (value) : nullptr;

      if (!check_header (response, header, expected, error))
        return false;
    }
  return true;
}

/* A proxy may have authorized the request by its headers, so they must match the body. */
static bool
check_headers (Http *http, const Response *response, const CribMessage *message, GError **error)
{
  if (!check_string_header (response, CRIB_MCP_HEADER_REVISION, message->revision, error))
    return false;
  if (!crib_json_span_equals_string (message->revision, CRIB_MCP_MODERN))
    return true; /* dispatch rejects an unsupported revision, and lists the supported ones */
  if (!check_string_header (response, CRIB_MCP_HEADER_METHOD, message->rpc.method, error))
    return false;

  CribSpan subject = crib_message_get_subject (message);
  bool is_tool_call = crib_message_has_method (message, "tools/call");
  if ((is_tool_call || subject.data != nullptr)
      && !check_string_header (response, CRIB_MCP_HEADER_NAME, subject, error))
    return false;
  return !is_tool_call || check_parameter_headers (http, response, message, error);
}

/* Returns nullptr after sending an error response. */
static CribPeer *
find_session (CribTenant *tenant, Response *response, CribSpan id)
{
  const char *handle = get_header (response, CRIB_MCP_HEADER_SESSION);
  const char *revision = get_header (response, CRIB_MCP_HEADER_REVISION);
  CribPeer *peer =
    crib_handle_table_lookup (crib_tenant_get_table (tenant, CRIB_TABLE_PEERS), handle);

  if (peer == nullptr)
    reject_request (response, 404, id,
                    "The session is unknown or has expired. Send `initialize` again.");
  else if (revision != nullptr && crib_mcp_get_era (revision) != CRIB_MCP_ERA_LEGACY)
    reject_request (response, 400, id,
                    CRIB_MCP_HEADER_REVISION " must be the version that `initialize` negotiated.");
  else
    return peer;
  return nullptr;
}

/* Whether @message is a response or notification, or concerns a cell or call of this process. */
static bool
is_continuation (CribTenant *tenant, const CribMessage *message)
{
  g_autofree char *cell_id =
    crib_json_span_dup_string (crib_json_span_get_member (message->arguments, "cell_id"));
  g_autofree char *state = crib_json_span_dup_string (message->request_state);

  if (message->rpc.kind != CRIB_RPC_REQUEST)
    return message->rpc.kind != CRIB_RPC_BATCH;
  if (state != nullptr)
    return crib_handle_table_lookup (crib_tenant_get_table (tenant, CRIB_TABLE_SUSPENDED_CALLS),
                                     state)
           != nullptr;
  return crib_json_span_equals_string (message->name, "wait") && cell_id != nullptr
         && crib_context_find_by_cell (tenant, cell_id) != nullptr;
}

static bool
has_session (CribTenant *tenant, const Response *response)
{
  const char *handle = get_header (response, CRIB_MCP_HEADER_SESSION);

  return handle != nullptr
         && crib_handle_table_lookup (crib_tenant_get_table (tenant, CRIB_TABLE_PEERS), handle)
              != nullptr;
}

static void
reject_while_draining (Response *response, CribSpan id)
{
  response->api->set_header (response->request, "Retry-After", "1");
  reject_request (response, 503, id,
                  "The server is shutting down, and did not run the request. Send it again.");
}

static void
handle_post (Http *http, CribTenant *tenant, Response *response, CribSpan body)
{
  CribMessage message = crib_message_read (body);
  bool is_request = message.rpc.kind == CRIB_RPC_REQUEST;
  bool is_stateless = crib_message_is_stateless (&message);
  g_autoptr (GError) error = nullptr;
  CribPeer *peer = nullptr;

  if (is_request && message.revision.data != nullptr
      && !check_headers (http, response, &message, &error))
    {
      crib_dispatch_reject (&response->responder, message.rpc.id, CRIB_MCP_HEADER_MISMATCH,
                            error->message);
      return;
    }

  /* A client whose new cells go to another replica has opened a session there. Its requests in that
   * session must go there too, except a wait for a cell that is here.
   */
  bool has_foreign_session = http->is_draining && !is_stateless && !has_session (tenant, response);
  if (http->is_draining
      && (!is_continuation (tenant, &message) || (has_foreign_session && !is_request)))
    {
      reject_while_draining (response, message.rpc.id);
      return;
    }
  /* Draining waits for each response, except that of a stream, which has no end. */
  if (!crib_message_has_method (&message, "subscriptions/listen"))
    ++*(response->open_request_count = &http->open_request_count);

  if (has_foreign_session)
    {
      peer = crib_peer_new (tenant);
      crib_peer_initialize (peer, CRIB_MCP_LEGACY, CRIB_CAPABILITY_NONE);
    }
  else if (!is_stateless && is_request && crib_message_has_method (&message, "initialize"))
    {
      peer = crib_peer_new (tenant);
      http->api->set_header (response->request, CRIB_MCP_HEADER_SESSION,
                             crib_peer_get_session_id (peer));
    }
  else if (!is_stateless && get_header (response, CRIB_MCP_HEADER_SESSION) != nullptr)
    {
      peer = find_session (tenant, response, message.rpc.id);
      if (peer == nullptr)
        return;
    }
  crib_dispatch_message (tenant, peer, &response->responder, &message);
}

static void
on_request (CribHttpServerRequest *request,
            const char *method,
            CribSpan body,
            gpointer tenant,
            gpointer data)
{
  Http *http = data;
  Response *response = g_new (Response, 1);

  *response = (Response){ { response_send_event, response_send_json, response_is_congested },
                          http->api,
                          request };
  http->api->set_disconnect_handler (request, on_disconnect, &response->responder);
  if (g_str_equal (method, "POST"))
    {
      handle_post (http, tenant, response, body);
      return;
    }

  if (http->is_draining && !has_session (tenant, response))
    {
      reject_while_draining (response, CRIB_SPAN_NONE);
      return;
    }

  CribPeer *peer = find_session (tenant, response, CRIB_SPAN_NONE);
  if (peer != nullptr && g_str_equal (method, "GET"))
    {
      http->api->send_event (request, nullptr);
      crib_peer_set_notification_stream (peer, &response->responder);
    }
  else if (peer != nullptr)
    {
      crib_peer_close (peer);
      send_response (response, 200, nullptr);
    }
}

static bool
is_json_media_type (const char *type)
{
  static const char json[] = "application/json";

  return type != nullptr && g_ascii_strncasecmp (type, json, strlen (json)) == 0
         && strchr ("; ", type[strlen (json)]) != nullptr;
}

static CribRequestCheck
check_request (CribHttpServerRequest *request, const CribHttpServerRequestHead *head, gpointer data)
{
  Http *http = data;
  const CribListenerApi *api = http->api;
  const char *origin = api->get_header (request, "Origin");
  bool names_session = api->get_header (request, CRIB_MCP_HEADER_SESSION) != nullptr;
  bool is_post = g_str_equal (head->method, "POST");

  if (g_str_equal (head->path, "/health"))
    return http->is_draining ? (CribRequestCheck){ 503, "draining" }
                             : (CribRequestCheck){ 200, "ok" };
  if (!crib_access_allows_host (http->access, api->get_header (request, "Host"),
                                head->local_address)
      || (origin != nullptr
          && !crib_access_allows_origin (http->access, origin, head->local_address)))
    return (CribRequestCheck){ 403, "The Host or Origin is not this server's. See --allow-host." };
  if (!g_str_equal (head->path, ENDPOINT) && !g_str_equal (head->path, "/"))
    return (CribRequestCheck){ 404, "The endpoint is " ENDPOINT "." };

  int client = crib_access_find_client (http->access, api->get_header (request, "Authorization"));
  if (client < 0)
    {
      api->set_header (request, "WWW-Authenticate", "Bearer realm=\"toolcrib\"");
      return (CribRequestCheck){ 401,
                                 "Send one of the server's tokens as `Authorization: Bearer`." };
    }
  if (!is_post
      && !(names_session
           && (g_str_equal (head->method, "GET") || g_str_equal (head->method, "DELETE"))))
    {
      api->set_header (request, "Allow", "POST");
      return (CribRequestCheck){ 405, "Send each message with POST." };
    }
  if (is_post && !is_json_media_type (api->get_header (request, "Content-Type")))
    return (CribRequestCheck){ 415, "Send `Content-Type: application/json`." };
  return (CribRequestCheck){ .request_data = http->tenants->pdata[client],
                             .body_limit = crib_service_get_message_limit (http->service) };
}

static void
close_tenant (gpointer tenant)
{
  crib_server_request_abort_all (tenant);
  crib_tenant_free (tenant);
}

static bool
http_drain (CribEndpoint *endpoint)
{
  Http *http = (Http *) endpoint;

  http->is_draining = true;
  for (guint i = 0; i < http->tenants->len; i++)
    if (crib_tenant_has_pending_cells (http->tenants->pdata[i]))
      return false;
  return http->open_request_count == 0;
}

static void
http_free (CribEndpoint *endpoint)
{
  Http *http = (Http *) endpoint;

  g_ptr_array_unref (http->tenants);
  http->api->close_listener (http->listener);
  g_free (http);
}

CribEndpoint *
crib_http_endpoint_new (CribService *service, const CribAccess *access, char **url, GError **error)
{
  static const CribListenerHandler handler = { check_request, on_request };
  g_autofree Http *http = g_new (Http, 1);
  g_autofree char *origin = nullptr;

  *http = (Http){ { http_free, http_drain }, service, access };
  http->api =
    crib_install_directory_load_symbol (CRIB_LISTENER_MODULE, CRIB_LISTENER_SYMBOL, error);
  if (http->api == nullptr)
    return nullptr;
  http->listener =
    http->api->open_listener (access->host, access->port, &handler, http, &origin, error);
  if (http->listener == nullptr)
    return nullptr;

  http->tenants = g_ptr_array_new_with_free_func (close_tenant);
  for (guint i = 0; i < access->digests->len; i++)
    g_ptr_array_add (http->tenants, crib_tenant_new (service));
  *url = g_strconcat (origin, ENDPOINT, nullptr);
  return (CribEndpoint *) g_steal_pointer (&http);
}

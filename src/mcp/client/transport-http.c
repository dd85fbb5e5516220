#include "mcp/client/transport-http.h"

#include "mcp/client/http-request.h"
#include "mcp/client/teardown.h"
#include "mcp/protocol/header.h"
#include "mcp/protocol/revision.h"

typedef struct
{
  CribTransport base;
  CribHttpTransportOptions options;
  CribCookieJar *cookies;
  char *session_id, *session_revision;

  GQueue requests; /* of CribMcpHttpRequest, including the two below */
  CribMcpHttpRequest *notification_stream;
  CribMcpHttpRequest *barrier; /* `notifications/initialized`; later requests start after it ends */
} HttpTransport;

static void
remove_request (HttpTransport *self, CribMcpHttpRequest *request, bool should_drain)
{
  g_queue_remove (&self->requests, request);
  if (self->notification_stream == request)
    self->notification_stream = nullptr;
  if (self->barrier == request)
    {
      self->barrier = nullptr;
      for (GList *node = self->requests.head; node != nullptr; node = node->next)
        crib_mcp_http_request_start (node->data);
    }
  crib_mcp_http_request_free (request, should_drain);
}

static void
on_session_id (const char *session_id, gpointer data)
{
  HttpTransport *self = data;

  g_free (self->session_id);
  self->session_id = g_strdup (session_id);
}

static void
on_message (CribSpan text, gint64 stream_id, gpointer data)
{
  CribTransport *transport = data;

  transport->handler->on_message (text, stream_id, transport->data);
}

static void
on_end (CribMcpHttpRequest *request, const CribMcpResponse *failure, gpointer data)
{
  HttpTransport *self = data;
  gint64 id = crib_mcp_http_request_get_id (request);

  /* After a 202, some servers send the response on the notification stream. */
  bool is_deferred =
    crib_mcp_http_request_get_status (request) == 202 && self->notification_stream != nullptr;

  remove_request (self, request, false);
  if (id != 0 && !is_deferred)
    self->base.handler->on_failed (id, failure, self->base.data);
}

/* Returns the protocol's headers for @envelope. */
static GStrv
build_headers (HttpTransport *self, const CribEnvelope *envelope)
{
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();
  GHashTableIter iter;

  if (self->session_id != nullptr)
    g_strv_builder_add_many (builder, CRIB_MCP_HEADER_SESSION, self->session_id, nullptr);
  if (envelope->revision != nullptr)
    g_strv_builder_add_many (builder, CRIB_MCP_HEADER_REVISION, envelope->revision, nullptr);
  if (crib_mcp_get_era (envelope->revision) != CRIB_MCP_ERA_MODERN || envelope->method == nullptr)
    return g_strv_builder_end (builder);

  g_strv_builder_add_many (builder, CRIB_MCP_HEADER_METHOD, envelope->method, nullptr);
  if (envelope->headers != nullptr)
    g_hash_table_iter_init (&iter, envelope->headers);
  for (gpointer name, value; envelope->headers && g_hash_table_iter_next (&iter, &name, &value);)
    if (value != nullptr)
      g_strv_builder_add_many (builder, name, value, nullptr);
  return g_strv_builder_end (builder);
}

static CribMcpHttpRequest *
add_request (HttpTransport *self, GBytes *body, const CribEnvelope *envelope)
{
  static const CribMcpHttpRequestHandler handler = { on_session_id, on_message, on_end };
  CribMcpHttpRequest *request = crib_mcp_http_request_new (
    &self->options, self->cookies, envelope, build_headers (self, envelope), body, &handler, self);

  g_queue_push_tail (&self->requests, request);
  if (self->barrier == nullptr)
    crib_mcp_http_request_start (request);
  return request;
}

static void
send_message (CribTransport *transport, GString *json, const CribEnvelope *envelope)
{
  HttpTransport *self = (HttpTransport *) transport;
  g_autoptr (GBytes) body = g_string_free_to_bytes (json);

  if (envelope->method == nullptr && self->requests.length > CRIB_MCP_MAX_OPEN_REQUESTS)
    return;

  CribMcpHttpRequest *request = add_request (self, g_steal_pointer (&body), envelope);
  if (g_strcmp0 (envelope->method, "notifications/initialized") == 0)
    {
      self->barrier = request;
      g_free (self->session_revision);
      self->session_revision = g_strdup (envelope->revision);
    }
}

static void
release_request (CribTransport *transport, gint64 id, bool is_complete)
{
  HttpTransport *self = (HttpTransport *) transport;
  GList *node = self->requests.head;

  while (node != nullptr && crib_mcp_http_request_get_id (node->data) != id)
    node = node->next;
  if (node != nullptr)
    remove_request (self, node->data, is_complete);
}

static void
open_notification_stream (CribTransport *transport, const char *revision)
{
  HttpTransport *self = (HttpTransport *) transport;

  if (self->notification_stream == nullptr)
    self->notification_stream =
      add_request (self, nullptr, &(CribEnvelope){ .revision = revision });
}

static void
reset_connection (CribTransport *transport)
{
  HttpTransport *self = (HttpTransport *) transport;

  g_clear_pointer (&self->session_id, g_free);
  if (self->notification_stream != nullptr)
    remove_request (self, self->notification_stream, false);
  if (self->barrier != nullptr)
    remove_request (self, self->barrier, false);
}

/* Returns @protocol_headers with those that a CribMcpHttpRequest would add. */
static GStrv
build_teardown_headers (HttpTransport *self, const char *const *protocol_headers)
{
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();
  CribAuthorizer *authorizer = self->options.authorizer;
  g_autofree char *authorization =
    authorizer != nullptr ? crib_authorizer_dup_header (authorizer) : nullptr;

  crib_cookie_jar_add_headers (self->cookies, builder, self->options.headers);
  g_strv_builder_add_many (builder, CRIB_MCP_POST_HEADERS, nullptr);
  g_strv_builder_addv (builder, (const char **) protocol_headers);
  if (authorization != nullptr)
    g_strv_builder_add_many (builder, "Authorization", authorization, nullptr);
  return g_strv_builder_end (builder);
}

static void
free_transport (CribTransport *transport)
{
  HttpTransport *self = (HttpTransport *) transport;
  CribTeardown *teardown = crib_teardown_new (self->options.url);
  g_auto (GStrv) headers =
    build_headers (self, &(CribEnvelope){ .revision = self->session_revision });

  for (CribMcpHttpRequest *request; (request = g_queue_pop_head (&self->requests)) != nullptr;)
    {
      GBytes *cancellation = crib_mcp_http_request_get_cancellation (request);

      if (cancellation != nullptr)
        crib_teardown_add_request (
          teardown, build_teardown_headers (self, crib_mcp_http_request_get_headers (request)),
          cancellation);
      crib_mcp_http_request_free (request, false);
    }
  if (self->session_id != nullptr)
    crib_teardown_add_request (teardown, build_teardown_headers (self, (const char **) headers),
                               nullptr);
  crib_teardown_start (teardown);
  g_free (self->session_id);
  g_free (self->session_revision);
  crib_cookie_jar_free (self->cookies);
  g_free (self);
}

CribTransport *
crib_transport_new_http (const CribHttpTransportOptions *options)
{
  static const CribTransportClass class = {
    true, send_message, release_request, open_notification_stream, reset_connection, free_transport
  };

  return g_memdup2 (&(HttpTransport){ { &class }, *options, crib_cookie_jar_new () },
                    sizeof (HttpTransport));
}

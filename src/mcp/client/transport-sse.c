#include "mcp/client/transport-sse.h"

#include "mcp/client/http-request.h"
#include "mcp/protocol/header.h"

typedef struct
{
  CribTransport base;
  CribHttpTransportOptions stream_options;
  CribHttpTransportOptions post_options; /* owns its URL, which is nullptr until it is announced */
  CribCookieJar *cookies;

  CribMcpHttpRequest *stream; /* nullptr while disconnected */
  GQueue posts;
  CribMcpHttpRequest *barrier; /* `notifications/initialized`; later posts start after it ends */
} SseTransport;

static void
reset_connection (CribTransport *transport)
{
  SseTransport *self = (SseTransport *) transport;

  if (self->stream != nullptr)
    crib_mcp_http_request_free (g_steal_pointer (&self->stream), false);
  while (self->posts.length > 0)
    crib_mcp_http_request_free (g_queue_pop_head (&self->posts), false);
  self->barrier = nullptr;
  g_free ((char *) g_steal_pointer (&self->post_options.url));
}

static void
close_connection (SseTransport *self, const CribMcpResponse *failure)
{
  reset_connection (&self->base);
  self->base.handler->on_closed (failure, self->base.data);
}

static void
start_posts (SseTransport *self)
{
  for (GList *node = self->posts.head; node != nullptr && self->post_options.url != nullptr;
       node = node->data != self->barrier ? node->next : nullptr)
    crib_mcp_http_request_start (node->data);
}

/* Returns the URL @reference relative to @base, or nullptr if it is invalid or of another origin.
 */
static char *
resolve_endpoint (const char *base, const char *reference)
{
  constexpr GUriFlags flags = G_URI_FLAGS_ENCODED | G_URI_FLAGS_SCHEME_NORMALIZE;
  g_autoptr (GUri) origin = g_uri_parse (base, flags, nullptr);
  g_autoptr (GUri) uri = g_uri_parse_relative (origin, reference, flags, nullptr);

  if (origin == nullptr || uri == nullptr || g_uri_get_port (uri) != g_uri_get_port (origin)
      || !g_str_equal (g_uri_get_scheme (uri), g_uri_get_scheme (origin))
      || g_ascii_strcasecmp (g_uri_get_host (uri) ?: "", g_uri_get_host (origin)) != 0)
    return nullptr;
  return g_uri_to_string (uri);
}

static void
on_endpoint (CribSpan text, gpointer data)
{
  static const CribMcpResponse failure = {
    CRIB_MCP_ERROR_NOT_SENT, .message = "announced an SSE endpoint that is not at its own origin"
  };
  SseTransport *self = data;
  g_autofree char *reference = g_strstrip (crib_span_dup (text));

  g_free ((char *) self->post_options.url);
  self->post_options.url = resolve_endpoint (self->stream_options.url, reference);
  if (self->post_options.url != nullptr)
    start_posts (self);
  else
    close_connection (self, &failure);
}

static void
on_message (CribSpan text, gint64 stream_id, gpointer data)
{
  CribTransport *transport = data;

  transport->handler->on_message (text, 0, transport->data);
}

static void
on_stream_end (CribMcpHttpRequest *request, const CribMcpResponse *failure, gpointer data)
{
  close_connection (data, failure);
}

static void
on_post_end (CribMcpHttpRequest *request, const CribMcpResponse *failure, gpointer data)
{
  SseTransport *self = data;
  gint64 id = crib_mcp_http_request_get_id (request);
  bool is_accepted = crib_mcp_http_request_get_status (request) / 100 == 2;

  g_queue_remove (&self->posts, request);
  if (self->barrier == request)
    self->barrier = nullptr;
  crib_mcp_http_request_free (request, false);
  start_posts (self);
  if (id != 0 && !is_accepted)
    self->base.handler->on_failed (id, failure, self->base.data);
}

static void
send_message (CribTransport *transport, GString *json, const CribEnvelope *envelope)
{
  static const CribMcpHttpRequestHandler stream_handler = { nullptr, on_message, on_stream_end,
                                                            on_endpoint };
  static const CribMcpHttpRequestHandler post_handler = { nullptr, on_message, on_post_end };
  SseTransport *self = (SseTransport *) transport;
  g_autoptr (GBytes) body = g_string_free_to_bytes (json);
  const char *headers[] = { envelope->revision != nullptr ? CRIB_MCP_HEADER_REVISION : nullptr,
                            envelope->revision, nullptr };

  if (envelope->id == 0
      && (self->stream == nullptr || self->posts.length > CRIB_MCP_MAX_OPEN_REQUESTS))
    return;
  if (self->stream == nullptr)
    {
      self->stream =
        crib_mcp_http_request_new (&self->stream_options, self->cookies, &(CribEnvelope){},
                                   g_new0 (char *, 1), nullptr, &stream_handler, self);
      crib_mcp_http_request_start (self->stream);
    }

  CribMcpHttpRequest *post = crib_mcp_http_request_new (
    &self->post_options, self->cookies, &(CribEnvelope){ envelope->id, envelope->method },
    g_strdupv ((GStrv) headers), g_steal_pointer (&body), &post_handler, self);
  g_queue_push_tail (&self->posts, post);
  if (g_strcmp0 (envelope->method, "notifications/initialized") == 0)
    self->barrier = post;
  start_posts (self);
}

static void
free_transport (CribTransport *transport)
{
  reset_connection (transport);
  crib_cookie_jar_free (((SseTransport *) transport)->cookies);
  g_free (transport);
}

CribTransport *
crib_transport_new_sse (const CribHttpTransportOptions *options)
{
  static const CribTransportClass class = { .send_message = send_message,
                                            .reset_connection = reset_connection,
                                            .free = free_transport };
  SseTransport self = { { &class }, *options, *options, crib_cookie_jar_new () };

  self.post_options.url = nullptr;
  return g_memdup2 (&self, sizeof self);
}

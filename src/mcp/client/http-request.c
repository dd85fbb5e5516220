#include "mcp/client/http-request.h"

#include "base/error.h"
#include "base/json-span.h"
#include "base/utf8.h"
#include "mcp/client/oauth/authorized-http.h"
#include "mcp/protocol/header.h"
#include "mcp/protocol/jsonrpc.h"
#include "mcp/protocol/revision.h"
#include "mcp/protocol/sse.h"

constexpr guint DRAIN_TIMEOUT_MS = 1000;
constexpr gint64 DEFAULT_RESUME_DELAY_MS = 1000;
constexpr gint64 MIN_RESUME_DELAY_MS = 50;
constexpr gint64 MAX_RESUME_DELAY_MS = 60'000;
constexpr guint MAX_RESUME_ATTEMPTS = 5;
constexpr GTimeSpan STABLE_STREAM_DURATION = 10 * G_TIME_SPAN_SECOND;
constexpr gsize MAX_ERROR_BYTES = (gsize) 64 * 1024;
constexpr guint MAX_STATUS_RETRIES = 3;
constexpr guint64 FIRST_RETRY_DELAY_MS = 250;
constexpr guint64 MAX_TOTAL_RETRY_DELAY_MS = 10'000;
constexpr gsize MAX_SESSION_ERROR_BYTES = 1024;

static const char *const idempotent_methods[] = { "initialize",
                                                  "notifications/cancelled",
                                                  "notifications/initialized",
                                                  "ping",
                                                  "prompts/list",
                                                  "resources/list",
                                                  "resources/read",
                                                  "resources/templates/list",
                                                  "server/discover",
                                                  "subscriptions/listen",
                                                  "tasks/cancel",
                                                  "tasks/get",
                                                  "tasks/result",
                                                  "tasks/update",
                                                  "tools/list",
                                                  nullptr };

/* Reference counted, because a callback may free it. */
struct CribMcpHttpRequest
{
  const CribHttpTransportOptions *options;
  CribCookieJar *cookies;
  const CribMcpHttpRequestHandler *handler; /* nullptr after on_end() or _free() */
  gpointer data;
  gint64 id;
  GStrv headers;
  GBytes *body;
  bool is_initialize, is_cancellation, is_resumable, is_idempotent, can_retry;
  bool is_started, is_resumed;
  guint resume_count; /* consecutive attempts that received no data and ended soon */
  gint64 head_time;
  guint status_retry_count;
  guint64 total_retry_delay_ms;

  CribAuthorizedHttp *http;
  GError *start_error;
  guint timer;

  guint status;
  guint retry_delay_ms;
  bool is_event_stream;
  char *retry_after, *challenge, *location; /* response headers, or nullptr */
  CribSse *events;
  GString *text; /* the response body, unless is_event_stream */
};

static void
clear_request (gpointer data)
{
  CribMcpHttpRequest *self = data;

  g_strfreev (self->headers);
  g_bytes_unref (self->body);
  g_clear_error (&self->start_error);
  g_free (self->retry_after);
  g_free (self->challenge);
  g_free (self->location);
  crib_sse_free (self->events);
  g_string_free (self->text, true);
}

static void
unref_request (CribMcpHttpRequest *self)
{
  g_rc_box_release_full (self, clear_request);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribMcpHttpRequest, unref_request)

static void
abort_attempt (CribMcpHttpRequest *self)
{
  g_clear_pointer (&self->http, crib_authorized_http_free);
  g_clear_handle_id (&self->timer, g_source_remove);
}

static void
end_request (CribMcpHttpRequest *self, const CribMcpResponse *failure)
{
  if (self->handler == nullptr)
    return;
  abort_attempt (self);
  g_steal_pointer (&self->handler)->on_end (self, failure, self->data);
}

/* The specification requires 404. Servers that follow the SDKs' examples send 400, with "Bad
 * Request: No valid session ID provided" or "Bad Request: Server not initialized". Others
 * send "Invalid Request" without an id, even with status 200.
 */
static bool
is_session_expired (CribMcpHttpRequest *self, CribRpcMessage reply)
{
  static constexpr char pattern[] = "^Bad Request: (No valid session|Server not initialized)";
  g_autofree char *message =
    crib_json_span_dup_string (crib_json_span_get_member (reply.error, "message"));
  bool is_invalid_request =
    reply.id.data == nullptr
    && crib_mcp_response_get_rpc_code (&(CribMcpResponse){ .rpc_error = reply.error })
         == CRIB_RPC_INVALID_REQUEST;

  return g_strv_contains ((const char *const *) self->headers, CRIB_MCP_HEADER_SESSION)
         && (self->status == 404 || (is_invalid_request && self->status <= 400)
             || (self->status == 400 && message != nullptr
                 && g_regex_match_simple (pattern, message, 0, 0)));
}

/* Returns the status with the headers that tell the remedy. A redirect's query may be a secret. */
static char *
describe_status (CribMcpHttpRequest *self)
{
  GString *out = g_string_new (nullptr);
  const char *description =
    self->challenge != nullptr ? strstr (self->challenge, "error_description=") : nullptr;

  g_string_printf (out, "HTTP %u", self->status);
  if (self->retry_after != nullptr)
    g_string_append_printf (out, " (Retry-After: %s)", self->retry_after);
  if (self->location != nullptr && self->status / 100 == 3)
    g_string_append_printf (out, " (Location: %.*s)", (int) strcspn (self->location, "?#"),
                            self->location);
  if (description != nullptr && self->text->len == 0)
    g_string_append_printf (out, " (%s)", description);
  return g_string_free (out, false);
}

static void
report_http_error (CribMcpHttpRequest *self)
{
  CribRpcMessage reply = crib_rpc_read (crib_span_from_gstring (self->text));
  CribSpan rpc_error = reply.error;
  g_autofree char *description = crib_json_span_get_type (rpc_error) == CRIB_JSON_OBJECT
                                   ? crib_mcp_describe_error (rpc_error)
                                   : nullptr;
  g_autofree char *status = describe_status (self);
  const char *text = self->text->str;
  g_autofree char *message =
    description != nullptr
      ? g_strdup_printf ("%s (%s)", description, status)
      : g_strdup_printf ("responded with %s%s%s", status, text[0] != '\0' ? ": " : "", text);
  CribMcpResponse failure = { CRIB_MCP_ERROR_REJECTED, {}, message, self->status, rpc_error };

  if (self->is_resumed)
    failure.code = CRIB_MCP_ERROR_INTERRUPTED;
  else if (self->status == 401 || (self->status == 403 && self->challenge != nullptr))
    failure.code = CRIB_MCP_ERROR_UNAUTHORIZED;
  else if (is_session_expired (self, reply))
    failure.code = CRIB_MCP_ERROR_SESSION_EXPIRED;
  end_request (self, &failure);
}

static void
report_connection_error (CribMcpHttpRequest *self, const GError *error)
{
  bool was_sent = self->is_resumed || g_error_matches (error, CRIB_ERROR, CRIB_ERROR_INTERRUPTED);
  CribMcpErrorCode code = was_sent ? CRIB_MCP_ERROR_INTERRUPTED : CRIB_MCP_ERROR_NOT_SENT;
  g_autofree char *message = g_strconcat (
    was_sent ? "closed the connection: " : "could not be reached: ", error->message, nullptr);

  end_request (self, &(CribMcpResponse){ code, .message = message });
}

static void
deliver_message (CribSpan text, gpointer data)
{
  CribMcpHttpRequest *self = data;

  if (self->handler == nullptr)
    return;
  if (self->id != 0 && !self->is_resumed && text.length <= MAX_SESSION_ERROR_BYTES
      && is_session_expired (self, crib_rpc_read (text)))
    end_request (self, &(CribMcpResponse){ CRIB_MCP_ERROR_SESSION_EXPIRED,
                                           .message = "rejected the request as invalid" });
  else
    self->handler->on_message (text, self->id, self->data);
}

static void
deliver_endpoint (CribSpan text, gpointer data)
{
  CribMcpHttpRequest *self = data;

  if (self->handler != nullptr && self->handler->on_endpoint != nullptr)
    self->handler->on_endpoint (text, self->data);
}

static void
copy_header (char **field, CribHttp *http, const char *name)
{
  g_free (*field);
  *field = g_strdup (crib_http_get_header (http, name));
}

static const CribMcpResponse no_response = { CRIB_MCP_ERROR_INTERRUPTED,
                                             .message = "ended its reply without an MCP response" };

static void
on_head (CribHttp *http, guint status, gpointer data)
{
  static constexpr char event_type[] = "text/event-stream";
  g_autoptr (CribMcpHttpRequest) self = g_rc_box_acquire (data);
  const char *type = crib_http_get_header (http, "Content-Type");
  const char *session_id = crib_http_get_header (http, CRIB_MCP_HEADER_SESSION);

  self->status = status;
  self->head_time = g_get_monotonic_time ();
  copy_header (&self->challenge, http, "WWW-Authenticate");
  copy_header (&self->retry_after, http, "Retry-After");
  self->retry_delay_ms = status >= 300 ? crib_http_get_retry_delay_ms (http) : 0;
  copy_header (&self->location, http, "Location");
  self->is_event_stream = status < 300 && type != nullptr
                          && g_ascii_strncasecmp (type, event_type, strlen (event_type)) == 0;
  if (self->handler == nullptr)
    return;
  crib_cookie_jar_store (self->cookies, crib_http_get_header_list (http, "Set-Cookie"));
  if (self->is_initialize && session_id != nullptr && status < 300
      && self->handler->on_session_id != nullptr)
    self->handler->on_session_id (session_id, self->data);

  /* Some servers reply to a notification with a stream that they never end. */
  if (self->id == 0 && self->body != nullptr && status == 200 && self->is_event_stream)
    end_request (self, &no_response);
}

static void
on_data (CribSpan chunk, gpointer data)
{
  g_autoptr (CribMcpHttpRequest) self = g_rc_box_acquire (data);

  if (self->handler == nullptr)
    return;
  if (self->is_event_stream)
    {
      self->resume_count = 0;
      if (!crib_sse_feed (self->events, chunk))
        end_request (self, CRIB_TRANSPORT_TOO_LARGE);
      return;
    }
  crib_span_append (self->text, chunk);
  if (self->status >= 300 && self->text->len > MAX_ERROR_BYTES)
    report_http_error (self);
  else if (self->text->len > self->options->max_message_bytes)
    end_request (self, CRIB_TRANSPORT_TOO_LARGE);
}

static void start_attempt (gpointer data);

/* Returns false if the stream cannot be resumed. The notification stream must outlast an outage, so
 * it has no limit of attempts, and backs off instead.
 */
static bool
schedule_resume (CribMcpHttpRequest *self)
{
  gint64 delay_ms = crib_sse_get_retry_ms (self->events);
  bool is_unavailable = self->status == 0 || self->status >= 500;
  bool has_stream = self->is_event_stream || (self->is_resumed && is_unavailable);

  if (self->is_event_stream && g_get_monotonic_time () - self->head_time > STABLE_STREAM_DURATION)
    self->resume_count = 0;
  if (!self->is_resumable || !has_stream
      || (self->body != nullptr
          && (self->resume_count == MAX_RESUME_ATTEMPTS
              || crib_sse_get_last_id (self->events) == nullptr)))
    return false;
  delay_ms = delay_ms >= 0 ? MAX (delay_ms, MIN_RESUME_DELAY_MS) : DEFAULT_RESUME_DELAY_MS;
  for (guint i = MAX_RESUME_ATTEMPTS; i < self->resume_count && delay_ms < MAX_RESUME_DELAY_MS; i++)
    delay_ms = MIN (2 * delay_ms, MAX_RESUME_DELAY_MS);
  g_string_truncate (self->text, 0);
  crib_sse_restart (self->events);
  self->is_resumed = true;
  self->resume_count++;
  self->timer = g_timeout_add_once ((guint) delay_ms, start_attempt, self);
  return true;
}

/* Returns false unless the status is transient, and the server cannot have executed a call. */
static bool
schedule_status_retry (CribMcpHttpRequest *self)
{
  guint64 delay_ms = MAX (FIRST_RETRY_DELAY_MS << self->status_retry_count, self->retry_delay_ms);
  bool is_transient =
    self->status == 429 || (self->is_idempotent && self->status >= 502 && self->status <= 504);

  if (!is_transient || self->is_resumed || self->status_retry_count == MAX_STATUS_RETRIES)
    return false;
  self->total_retry_delay_ms += delay_ms;
  if (self->total_retry_delay_ms > MAX_TOTAL_RETRY_DELAY_MS)
    return false;
  self->status_retry_count++;
  g_string_truncate (self->text, 0);
  self->timer = g_timeout_add_once ((guint) delay_ms, start_attempt, self);
  return true;
}

static void
on_end (const GError *error, gpointer data)
{
  g_autoptr (CribMcpHttpRequest) self = g_rc_box_acquire (data);

  abort_attempt (self);
  if (self->handler == nullptr) /* it was draining */
    crib_mcp_http_request_free (self, false);
  else if (self->status >= 300)
    {
      if (!schedule_status_retry (self) && !schedule_resume (self))
        report_http_error (self);
    }
  else if (self->can_retry && self->status == 0 && !self->is_resumed
           && g_error_matches (error, CRIB_ERROR, CRIB_ERROR_INTERRUPTED))
    {
      self->can_retry = false;
      start_attempt (self);
    }
  else if (schedule_resume (self))
    return;
  else if (error != nullptr)
    report_connection_error (self, error);
  else
    {
      if (self->text->len > 0)
        deliver_message (crib_utf8_skip_bom (crib_span_from_gstring (self->text)), self);
      end_request (self, &no_response);
    }
}

/* Ends an attempt that could not start, or that has drained for DRAIN_TIMEOUT_MS. */
static void
on_timer (gpointer data)
{
  CribMcpHttpRequest *self = data;
  g_autoptr (GError) error = g_steal_pointer (&self->start_error);

  self->timer = 0;
  on_end (error, self);
}

static void
start_attempt (gpointer data)
{
  static const CribHttpHandler handler = { on_head, on_data, on_end };
  CribMcpHttpRequest *self = data;
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();
  const char *last_id = crib_sse_get_last_id (self->events);
  GBytes *body = self->is_resumed ? nullptr : self->body;

  crib_cookie_jar_add_headers (self->cookies, builder, self->options->headers);
  g_strv_builder_addv (builder, (const char **) self->headers);
  if (body != nullptr)
    g_strv_builder_add_many (builder, CRIB_MCP_POST_HEADERS, nullptr);
  else
    g_strv_builder_add_many (builder, "Accept", "text/event-stream", nullptr);
  if (last_id != nullptr)
    g_strv_builder_add_many (builder, "Last-Event-ID", last_id, nullptr);

  g_auto (GStrv) headers = g_strv_builder_end (builder);
  CribHttpRequest request = { nullptr, self->options->url, (const char *const *) headers, body,
                              .is_same_origin = true };
  self->status = 0;
  self->is_event_stream = false;
  self->http = crib_authorized_http_start (self->options->authorizer, &request, &handler, self,
                                           &self->start_error);
  self->timer = self->http == nullptr ? g_timeout_add_once (0, on_timer, self) : 0;
}

CribMcpHttpRequest *
crib_mcp_http_request_new (const CribHttpTransportOptions *options,
                           CribCookieJar *cookies,
                           const CribEnvelope *envelope,
                           GStrv headers,
                           GBytes *body,
                           const CribMcpHttpRequestHandler *handler,
                           gpointer data)
{
  CribMcpHttpRequest *self = g_rc_box_new (CribMcpHttpRequest);
  const char *method = envelope->method != nullptr ? envelope->method : "";

  *self = (CribMcpHttpRequest){ options, cookies, handler, data, envelope->id, headers, body };
  self->is_initialize = g_str_equal (method, "initialize");
  self->is_cancellation =
    g_str_equal (method, "notifications/cancelled") || g_str_equal (method, "tasks/cancel");
  self->is_resumable = crib_mcp_get_era (envelope->revision) == CRIB_MCP_ERA_LEGACY
                       && (envelope->id != 0 || body == nullptr);
  self->is_idempotent = self->can_retry = g_strv_contains (idempotent_methods, method);
  self->events = crib_sse_new (options->max_message_bytes, deliver_message, self);
  crib_sse_set_endpoint_func (self->events, deliver_endpoint);
  self->text = g_string_new (nullptr);
  return self;
}

void
crib_mcp_http_request_start (CribMcpHttpRequest *self)
{
  if (!self->is_started)
    start_attempt (self);
  self->is_started = true;
}

gint64
crib_mcp_http_request_get_id (CribMcpHttpRequest *self)
{
  return self->id;
}

guint
crib_mcp_http_request_get_status (CribMcpHttpRequest *self)
{
  return self->status;
}

const char *const *
crib_mcp_http_request_get_headers (CribMcpHttpRequest *self)
{
  return (const char *const *) self->headers;
}

GBytes *
crib_mcp_http_request_get_cancellation (CribMcpHttpRequest *self)
{
  return self->is_cancellation ? self->body : nullptr;
}

void
crib_mcp_http_request_free (CribMcpHttpRequest *self, bool should_drain)
{
  self->handler = nullptr;
  if (should_drain && self->http != nullptr)
    {
      self->timer = g_timeout_add_once (DRAIN_TIMEOUT_MS, on_timer, self);
      return;
    }
  abort_attempt (self);
  unref_request (self);
}

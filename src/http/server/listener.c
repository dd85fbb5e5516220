#include "http/server/listener.h"

#include "http/server/acceptor.h"
#include "http/server/early-response.h"

#include <glib-unix.h>
#include <microhttpd.h>
#include <netdb.h>
#include <poll.h>

constexpr guint HEARTBEAT_INTERVAL_S = 30; /* proxies and clients close an idle response */
constexpr guint DRAIN_TIMEOUT_MS = 500;
constexpr gsize BUFFER_SIZE = 128 * 1024; /* per connection; also limits the request headers */

struct CribListener
{
  struct MHD_Daemon *daemon;
  GSource *source;        /* watches the epoll descriptor of `daemon` */
  CribAcceptor *acceptor; /* nullptr during shutdown */
  const CribListenerHandler *handler;
  gpointer data;
  guint pending_count; /* dispatched requests whose responses are not completely written */
};

/* The connection holds one reference, and the handler another until send_response(). */
struct CribHttpServerRequest
{
  CribListener *listener;
  struct MHD_Connection *connection; /* valid until on_completed() */
  int fd;
  GHashTable *request_headers; /* by lower-case name */
  GHashTable *response_headers;
  GString *query;
  CribRequestCheck check;
  GString *body; /* nullptr after dispatch */

  guint status; /* 0 until the response starts */
  GString *output;
  gsize output_offset; /* of the first unwritten byte of a stream */
  bool is_streaming, is_output_complete, is_suspended;
  guint hangup_watch, heartbeat_timer;
  GDestroyNotify on_disconnect;
  gpointer disconnect_data;
};

static void
clear_request (gpointer data)
{
  CribHttpServerRequest *request = data;

  g_hash_table_unref (request->request_headers);
  g_hash_table_unref (request->response_headers);
  if (request->body != nullptr)
    g_string_free (request->body, true);
  g_string_free (request->query, true);
  g_string_free (request->output, true);
}

static const char *
get_header (CribHttpServerRequest *request, const char *name)
{
  g_autofree char *key = g_ascii_strdown (name, -1);

  return g_hash_table_lookup (request->request_headers, key);
}

static const char *
get_query (CribHttpServerRequest *request)
{
  return request->query->str;
}

static void
set_header (CribHttpServerRequest *request, const char *name, const char *value)
{
  g_hash_table_insert (request->response_headers, (gpointer) name, g_strdup (value));
}

static void
suspend_connection (CribHttpServerRequest *request)
{
  request->is_suspended = true;
  MHD_suspend_connection (request->connection);
}

static void
resume_connection (CribHttpServerRequest *request)
{
  if (!request->is_suspended)
    return;
  request->is_suspended = false;
  MHD_resume_connection (request->connection);
  g_source_set_ready_time (request->listener->source, 0);
}

static gsize
get_backlog (CribHttpServerRequest *request)
{
  return request->output->len - request->output_offset;
}

static void
send_event (CribHttpServerRequest *request, GString *json)
{
  g_autoptr (GString) event = json;

  if (!request->is_streaming)
    {
      request->is_streaming = true;
      request->status = MHD_HTTP_OK;
      set_header (request, "Content-Type", "text/event-stream");
      set_header (request, "Cache-Control", "no-store");
      set_header (request, "X-Accel-Buffering", "no");
    }
  g_string_append (request->output, event != nullptr ? "data: " : ":");
  if (event != nullptr)
    crib_span_append (request->output, crib_span_from_gstring (event));
  g_string_append (request->output, "\n\n");
  resume_connection (request);
}

static void
stop_watching_connection (CribHttpServerRequest *request)
{
  g_clear_handle_id (&request->hangup_watch, g_source_remove);
  g_clear_handle_id (&request->heartbeat_timer, g_source_remove);
  request->on_disconnect = nullptr;
}

static void
send_response (CribHttpServerRequest *request, guint status, GString *json)
{
  stop_watching_connection (request);
  if (!request->is_streaming)
    request->status = status;
  if (json != nullptr && request->is_streaming)
    send_event (request, json);
  else if (json != nullptr)
    {
      if (!g_hash_table_contains (request->response_headers, "Content-Type"))
        set_header (request, "Content-Type", "application/json");
      g_string_free (request->output, true);
      request->output = json;
    }
  request->is_output_complete = true;
  resume_connection (request);
  g_rc_box_release_full (request, clear_request);
}

static gboolean
on_hangup (int fd, GIOCondition condition, gpointer data)
{
  CribHttpServerRequest *request = data;
  GDestroyNotify on_disconnect = request->on_disconnect;

  stop_watching_connection (request);
  if (on_disconnect != nullptr)
    on_disconnect (request->disconnect_data);
  return G_SOURCE_REMOVE;
}

static gboolean
send_heartbeat (gpointer request)
{
  send_event (request, nullptr);
  return G_SOURCE_CONTINUE;
}

/* libmicrohttpd does not poll a suspended connection, so it cannot detect the disconnect. */
static void
set_disconnect_handler (CribHttpServerRequest *request, GDestroyNotify on_disconnect, gpointer data)
{
  request->on_disconnect = on_disconnect;
  request->disconnect_data = data;
  request->hangup_watch = g_unix_fd_add (request->fd, (GIOCondition) POLLRDHUP, on_hangup, request);
  request->heartbeat_timer = g_timeout_add_seconds (HEARTBEAT_INTERVAL_S, send_heartbeat, request);
}

static ssize_t
read_stream (void *data, uint64_t position, char *buffer, size_t capacity)
{
  CribHttpServerRequest *request = data;
  gsize length = MIN (capacity, get_backlog (request));

  if (length == 0 && request->is_output_complete)
    return MHD_CONTENT_READER_END_OF_STREAM;
  if (length == 0)
    suspend_connection (request);
  memcpy (buffer, request->output->str + request->output_offset, length);
  request->output_offset += length;

  /* Compacting only after half of the buffer is written keeps the total cost linear. */
  if (request->output_offset >= get_backlog (request))
    {
      g_string_erase (request->output, 0, (gssize) request->output_offset);
      request->output_offset = 0;
    }
  return (ssize_t) length;
}

static void
add_response_header (gpointer name, gpointer value, gpointer response)
{
  MHD_add_response_header (response, name, value);
}

static enum MHD_Result
queue_response (CribHttpServerRequest *request)
{
  struct MHD_Response *response =
    request->is_streaming
      ? MHD_create_response_from_callback (MHD_SIZE_UNKNOWN, 4096, read_stream, request, nullptr)
      : MHD_create_response_from_buffer (request->output->len, request->output->str,
                                         MHD_RESPMEM_PERSISTENT);

  g_hash_table_foreach (request->response_headers, add_response_header, response);
  enum MHD_Result result = MHD_queue_response (request->connection, request->status, response);
  MHD_destroy_response (response);
  return result;
}

static enum MHD_Result
store_request_header (void *headers, enum MHD_ValueKind kind, const char *name, const char *value)
{
  g_autofree char *key = g_ascii_strdown (name, -1);
  g_autofree char *trimmed = g_strstrip (g_strdup (value));
  const char *previous = g_hash_table_lookup (headers, key);

  g_hash_table_insert (headers, g_steal_pointer (&key),
                       previous != nullptr ? g_strjoin (", ", previous, trimmed, nullptr)
                                           : g_steal_pointer (&trimmed));
  return MHD_YES;
}

/* libmicrohttpd has decoded the query in place. */
static enum MHD_Result
append_query_parameter (void *data,
                        enum MHD_ValueKind kind,
                        const char *name,
                        size_t name_length,
                        const char *value,
                        size_t value_length)
{
  GString *query = data;
  g_autofree char *escaped_name = g_uri_escape_bytes ((const guint8 *) name, name_length, nullptr);
  g_autofree char *escaped_value =
    g_uri_escape_bytes ((const guint8 *) (value ?: ""), value_length, nullptr);

  g_string_append_printf (query, "%s%s=%s", query->len > 0 ? "&" : "", escaped_name, escaped_value);
  return MHD_YES;
}

static CribHttpServerRequest *
create_request (CribListener *listener, struct MHD_Connection *connection)
{
  CribHttpServerRequest *request = g_rc_box_new (CribHttpServerRequest);

  *request = (CribHttpServerRequest){
    .listener = listener,
    .connection = connection,
    .fd = MHD_get_connection_info (connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
    .request_headers = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free),
    .response_headers = g_hash_table_new_full (g_str_hash, g_str_equal, nullptr, g_free),
    .query = g_string_new (nullptr),
    .body = g_string_new (nullptr),
    .output = g_string_new (nullptr),
  };
  MHD_get_connection_values (connection, MHD_HEADER_KIND, store_request_header,
                             request->request_headers);
  MHD_get_connection_values_n (connection, MHD_GET_ARGUMENT_KIND, append_query_parameter,
                               request->query);
  return request;
}

static enum MHD_Result
reject_request (CribHttpServerRequest *request, guint status, const char *reason)
{
  crib_send_early_response (request->fd, status, request->response_headers, reason);
  return MHD_NO;
}

static enum MHD_Result
check_body_length (CribHttpServerRequest *request, guint64 length)
{
  if (length <= request->check.body_limit)
    return MHD_YES;

  g_autofree char *reason = g_strdup_printf (
    "The request is longer than %zu MB. Send less at a time.", request->check.body_limit >> 20);
  return reject_request (request, MHD_HTTP_CONTENT_TOO_LARGE, reason);
}

static enum MHD_Result
check_head (CribHttpServerRequest *request, const char *method, const char *target)
{
  const char *length = get_header (request, "Content-Length");
  g_autofree char *path = nullptr;
  struct sockaddr_storage address;
  socklen_t address_length = sizeof address;
  char host[NI_MAXHOST];

  if (getsockname (request->fd, (struct sockaddr *) &address, &address_length) != 0
      || getnameinfo ((struct sockaddr *) &address, address_length, host, sizeof host, nullptr, 0,
                      NI_NUMERICHOST)
           != 0)
    return MHD_NO;

  /* @target may be an absolute URL: RFC 9112, section 3.2.2. */
  g_uri_split (target, G_URI_FLAGS_NONE, nullptr, nullptr, nullptr, nullptr, &path, nullptr,
               nullptr, nullptr);
  CribHttpServerRequestHead head = { method, path != nullptr ? path : target, host };
  request->check =
    request->listener->handler->check_request (request, &head, request->listener->data);
  if (request->check.status != 0)
    return reject_request (request, request->check.status, request->check.reason);
  return check_body_length (request,
                            length != nullptr ? g_ascii_strtoull (length, nullptr, 10) : 0);
}

/* Runs after the headers, for each chunk of the body, at its end, and after each resumption. */
static enum MHD_Result
on_request_input (void *data,
                  struct MHD_Connection *connection,
                  const char *target,
                  const char *method,
                  const char *version,
                  const char *chunk,
                  size_t *chunk_length,
                  void **request_slot)
{
  CribListener *listener = data;
  bool is_first_call = *request_slot == nullptr;

  if (is_first_call)
    *request_slot = create_request (listener, connection);

  CribHttpServerRequest *request = *request_slot;
  if (request->body != nullptr && listener->acceptor == nullptr)
    return reject_request (request, MHD_HTTP_SERVICE_UNAVAILABLE, "The server is shutting down.");
  if (is_first_call)
    return check_head (request, method, target);
  if (*chunk_length > 0)
    {
      crib_span_append (request->body, (CribSpan){ chunk, *chunk_length });
      *chunk_length = 0;
      return check_body_length (request, request->body->len);
    }
  if (request->body != nullptr)
    {
      g_autoptr (GString) body = g_steal_pointer (&request->body);

      listener->pending_count++;
      listener->handler->on_request (g_rc_box_acquire (request), method,
                                     crib_span_from_gstring (body), request->check.request_data,
                                     listener->data);
    }
  if (request->status != 0)
    return queue_response (request);
  suspend_connection (request);
  return MHD_YES;
}

static void
on_completed (void *data,
              struct MHD_Connection *connection,
              void **request_slot,
              enum MHD_RequestTerminationCode code)
{
  CribHttpServerRequest *request = g_steal_pointer (request_slot);

  if (request == nullptr)
    return;
  if (request->body == nullptr)
    request->listener->pending_count--;
  request->is_suspended = false;
  on_hangup (request->fd, G_IO_HUP, request);
  g_rc_box_release_full (request, clear_request);
}

static gboolean
run_daemon (int fd, GIOCondition condition, gpointer data)
{
  CribListener *listener = data;
  MHD_UNSIGNED_LONG_LONG timeout_ms;

  g_source_set_ready_time (listener->source, -1);
  MHD_run (listener->daemon);

  /* Connections have no timeout, so a timeout means that the daemon has unprocessed events. */
  if (MHD_get_timeout (listener->daemon, &timeout_ms) == MHD_YES)
    g_source_set_ready_time (listener->source, 0);
  return G_SOURCE_CONTINUE;
}

static void
on_accept (int fd, const struct sockaddr *address, guint address_length, gpointer data)
{
  CribListener *listener = data;

  MHD_add_connection (listener->daemon, fd, address, address_length); /* closes @fd on failure */
  g_source_set_ready_time (listener->source, 0);
}

static void
on_drain_timeout (gpointer timer)
{
  *(guint *) timer = 0;
}

static void
close_listener (CribListener *listener)
{
  guint timer = g_timeout_add_once (DRAIN_TIMEOUT_MS, on_drain_timeout, &timer);

  g_clear_pointer (&listener->acceptor, crib_acceptor_free);
  while (listener->pending_count > 0 && timer != 0)
    g_main_context_iteration (nullptr, true);
  g_clear_handle_id (&timer, g_source_remove);
  g_source_destroy (listener->source);
  MHD_stop_daemon (listener->daemon);
  g_source_unref (listener->source);
  g_free (listener);
}

static CribListener *
open_listener (const char *host,
               guint16 port,
               const CribListenerHandler *handler,
               gpointer data,
               char **url,
               GError **error)
{
  g_autofree CribListener *listener = g_new (CribListener, 1);

  *listener = (CribListener){ .handler = handler, .data = data };
  listener->daemon =
    MHD_start_daemon (MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME, 0,
                      nullptr, nullptr, on_request_input, listener, MHD_OPTION_NOTIFY_COMPLETED,
                      on_completed, nullptr, MHD_OPTION_CONNECTION_LIMIT, G_MAXUINT,
                      MHD_OPTION_CONNECTION_MEMORY_LIMIT, BUFFER_SIZE, MHD_OPTION_END);
  if (listener->daemon == nullptr)
    {
      g_set_error (error, G_IO_ERROR, G_IO_ERROR_FAILED, "libmicrohttpd did not start: %s",
                   g_strerror (errno));
      return nullptr;
    }
  listener->acceptor = crib_acceptor_new (host, port, on_accept, listener, url, error);
  if (listener->acceptor == nullptr)
    {
      MHD_stop_daemon (listener->daemon);
      return nullptr;
    }
  listener->source = g_unix_fd_source_new (
    MHD_get_daemon_info (listener->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, G_IO_IN);
  g_source_set_callback (listener->source, G_SOURCE_FUNC (run_daemon), listener, nullptr);
  g_source_attach (listener->source, nullptr);
  return g_steal_pointer (&listener);
}

const CribListenerApi crib_listener_api = {
  open_listener,          close_listener, get_header,  get_query,     set_header,
  set_disconnect_handler, send_event,     get_backlog, send_response,
};

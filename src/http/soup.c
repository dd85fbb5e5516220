/* soup.c: http.h on libsoup, built as a module. */
#include "http/module.h"

#include "base/error.h"
#include "http/connection-tracker.h"
#include "http/tls.h"

#include <libsoup/soup.h>

constexpr guint MAX_REDIRECTS = 10;
constexpr gsize CHUNK_BYTES = (gsize) 64 * 1024;
constexpr guint MAX_CONNECTIONS_PER_HOST = 256;

/* libsoup revisits each request that waits for a connection, and probes each idle connection for
 * it, whenever any request ends. So requests beyond its limit wait here instead.
 */
typedef struct
{
  guint active_count;
  GQueue waiting; /* of CribHttp */
} HostQueue;

/* Reference counted: the caller has one reference, and the pending operation has another. */
struct CribHttp
{
  const CribHttpHandler *handler; /* nullptr once it has ended or is freed */
  gpointer data;

  char *method;
  GUri *uri;
  GStrv headers;
  GBytes *body;
  guint redirect_count;
  bool is_same_origin;

  HostQueue *host; /* nullptr once it has ended or is freed */
  GList link;      /* in the `waiting` of its host, until `message` is set */

  SoupMessage *message;
  bool is_sent;
  GInputStream *response;
  GCancellable *cancellable;
  GSource *timer;
  guint timeout_ms;
};

static const char *
get_proxy_variable (const char *name)
{
  g_autofree char *upper = g_ascii_strup (name, -1);
  const char *value = g_getenv (name) != nullptr ? g_getenv (name) : g_getenv (upper);

  return value != nullptr && value[0] != '\0' ? value : nullptr;
}

static char *
dup_proxy (const char *name)
{
  const char *proxy = get_proxy_variable (name) != nullptr ? get_proxy_variable (name)
                                                           : get_proxy_variable ("all_proxy");

  if (proxy == nullptr)
    return g_strdup ("direct://");
  return g_strconcat (strstr (proxy, "://") != nullptr ? "" : "http://", proxy, nullptr);
}

/* GIO calls is_supported() on a default resolver, and GSimpleProxyResolver lacks it.
 */
static gboolean
is_supported (GProxyResolver *resolver)
{
  return true;
}

static void
init_resolver (gpointer interface, gpointer data)
{
  ((GProxyResolverInterface *) interface)->is_supported = is_supported;
}

/* GIO instantiates its default resolver even if another is set, so register a cheap one. */
static void
replace_default_resolver (void)
{
  GType type = g_type_register_static_simple (G_TYPE_SIMPLE_PROXY_RESOLVER, "CribProxyResolver",
                                              sizeof (GSimpleProxyResolverClass), nullptr,
                                              sizeof (GSimpleProxyResolver), nullptr, 0);

  g_type_add_interface_static (type, G_TYPE_PROXY_RESOLVER, &(GInterfaceInfo){ init_resolver });
  g_io_extension_point_register (G_PROXY_RESOLVER_EXTENSION_POINT_NAME);
  g_io_extension_point_implement (G_PROXY_RESOLVER_EXTENSION_POINT_NAME, type, "toolcrib", 1000);
}

/* GIO's own resolver would load the desktop's settings, and warn where there is no desktop. */
static GProxyResolver *
create_resolver (void)
{
  const char *no_proxy = get_proxy_variable ("no_proxy");
  g_autofree char *list = g_strjoin (",", "localhost,127.0.0.0/8,::1", no_proxy, nullptr);
  g_auto (GStrv) hosts = g_regex_split_simple ("[, ]+", list, 0, 0);
  GProxyResolver *resolver = g_simple_proxy_resolver_new (nullptr, hosts);
  g_autofree char *http_proxy = dup_proxy ("http_proxy");
  g_autofree char *https_proxy = dup_proxy ("https_proxy");

  if (g_strcmp0 (no_proxy, "*") != 0)
    {
      g_simple_proxy_resolver_set_uri_proxy (G_SIMPLE_PROXY_RESOLVER (resolver), "http",
                                             http_proxy);
      g_simple_proxy_resolver_set_uri_proxy (G_SIMPLE_PROXY_RESOLVER (resolver), "https",
                                             https_proxy);
    }
  return resolver;
}

/* Returns the shared session, which holds the connection pool. */
static SoupSession *
get_session (void)
{
  static SoupSession *session;

  if (session == nullptr)
    {
      g_autoptr (GProxyResolver) resolver = create_resolver ();

      replace_default_resolver ();
      crib_tls_load_bundled_modules ();

      session = soup_session_new_with_options (
        "proxy-resolver", resolver, "max-conns", 768, "max-conns-per-host",
        MAX_CONNECTIONS_PER_HOST, "timeout", 0, "user-agent", "toolcrib/" CRIB_VERSION, nullptr);
    }
  return session;
}

/* Loads the certificate authorities for the first https URL, so that plain HTTP works without.
 */
static bool
prepare_session (GUri *uri, GError **error)
{
  static bool has_authorities;

  if (has_authorities || !g_str_equal (g_uri_get_scheme (uri), "https"))
    return true;
  has_authorities = crib_tls_load_authorities (get_session (), error);
  return has_authorities;
}

static void
clear_message (CribHttp *transfer)
{
  if (transfer->message != nullptr)
    {
      g_signal_handlers_disconnect_by_data (transfer->message, transfer);
      crib_connection_tracker_release (transfer->message);
    }
  g_clear_object (&transfer->response);
  g_clear_object (&transfer->message);
}

static void
clear_transfer (gpointer data)
{
  CribHttp *transfer = data;

  clear_message (transfer);
  g_free (transfer->method);
  g_uri_unref (transfer->uri);
  g_strfreev (transfer->headers);
  g_bytes_unref (transfer->body);
  g_object_unref (transfer->cancellable);
}

static void
unref_transfer (CribHttp *transfer)
{
  g_rc_box_release_full (transfer, clear_transfer);
}

typedef CribHttp TransferRef; /* g_autoptr (CribHttp) would call crib_http_free() */
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TransferRef, unref_transfer)

static void
stop_timer (CribHttp *transfer)
{
  if (transfer->timer != nullptr)
    g_source_destroy (transfer->timer);
  g_clear_pointer (&transfer->timer, g_source_unref);
}

static void send_message (CribHttp *transfer);

static void
start_waiting_transfers (HostQueue *host)
{
  for (; host->active_count < MAX_CONNECTIONS_PER_HOST && host->waiting.length > 0;
       host->active_count++)
    send_message (g_queue_pop_head_link (&host->waiting)->data);
}

static void
enqueue_transfer (CribHttp *transfer)
{
  static GHashTable *hosts;
  g_autofree char *key =
    g_strdup_printf ("%s:%d", g_uri_get_host (transfer->uri), g_uri_get_port (transfer->uri));

  if (hosts == nullptr)
    hosts = g_hash_table_new (g_str_hash, g_str_equal);
  transfer->host = g_hash_table_lookup (hosts, key);
  if (transfer->host == nullptr)
    g_hash_table_insert (hosts, g_steal_pointer (&key), transfer->host = g_new0 (HostQueue, 1));
  transfer->link.data = transfer;
  g_queue_push_tail_link (&transfer->host->waiting, &transfer->link);
  start_waiting_transfers (transfer->host);
}

static void
dequeue_transfer (CribHttp *transfer)
{
  HostQueue *host = g_steal_pointer (&transfer->host);

  if (host == nullptr)
    return;
  if (transfer->message == nullptr)
    g_queue_unlink (&host->waiting, &transfer->link);
  else
    {
      host->active_count--;
      crib_connection_tracker_release (transfer->message);
    }
  start_waiting_transfers (host);
}

/* @reason is nullptr on success. */
static void
end_transfer (CribHttp *transfer, const char *reason)
{
  g_autoptr (GError) error = nullptr;

  stop_timer (transfer);
  dequeue_transfer (transfer);
  if (reason != nullptr)
    error =
      g_error_new (CRIB_ERROR, transfer->is_sent ? CRIB_ERROR_INTERRUPTED : CRIB_ERROR_NOT_SENT,
                   "%s: %s", g_uri_get_host (transfer->uri), reason);
  if (transfer->handler != nullptr)
    g_steal_pointer (&transfer->handler)->on_end (error, transfer->data);
}

static gboolean
on_timeout (gpointer data)
{
  g_autoptr (TransferRef) transfer = g_rc_box_acquire (data);

  end_transfer (transfer, "The request timed out");
  g_cancellable_cancel (transfer->cancellable);
  return G_SOURCE_REMOVE;
}

static void
restart_timer (CribHttp *transfer)
{
  stop_timer (transfer);
  if (transfer->timeout_ms == 0)
    return;
  transfer->timer = g_timeout_source_new (transfer->timeout_ms);
  g_source_set_callback (transfer->timer, on_timeout, transfer, nullptr);
  g_source_attach (transfer->timer, g_main_context_get_thread_default ());
}

static void on_read (GObject *stream, GAsyncResult *result, gpointer data);

static void
read_next_chunk (CribHttp *transfer)
{
  if (transfer->handler == nullptr)
    return;
  restart_timer (transfer);
  g_input_stream_read_bytes_async (transfer->response, CHUNK_BYTES, G_PRIORITY_DEFAULT,
                                   transfer->cancellable, on_read, g_rc_box_acquire (transfer));
}

static void
on_read (GObject *stream, GAsyncResult *result, gpointer data)
{
  g_autoptr (TransferRef) transfer = data;
  g_autoptr (GError) error = nullptr;
  g_autoptr (GBytes) chunk = g_input_stream_read_bytes_finish (transfer->response, result, &error);

  if (chunk == nullptr || g_bytes_get_size (chunk) == 0)
    end_transfer (transfer, error != nullptr ? error->message : nullptr);
  else if (transfer->handler != nullptr)
    transfer->handler->on_data (crib_span_from_bytes (chunk), transfer->data);
  read_next_chunk (transfer);
}

static GUri *
parse_url (GUri *base, const char *url)
{
  g_autoptr (GUri) uri = g_uri_parse_relative (base, url, SOUP_HTTP_URI_FLAGS, nullptr);

  if (uri == nullptr || g_uri_get_host (uri) == nullptr || g_uri_get_host (uri)[0] == '\0'
      || !g_strv_contains ((const char *[]){ "http", "https", nullptr }, g_uri_get_scheme (uri)))
    return nullptr;
  return g_steal_pointer (&uri);
}

static const char *
get_header (CribHttp *transfer, const char *name)
{
  return soup_message_headers_get_one (soup_message_get_response_headers (transfer->message), name);
}

static const char *
get_header_list (CribHttp *transfer, const char *name)
{
  return soup_message_headers_get_list (soup_message_get_response_headers (transfer->message),
                                        name);
}

static GDateTime *
parse_date_header (CribHttp *transfer, const char *name)
{
  const char *value = get_header (transfer, name);

  return value != nullptr ? soup_date_time_new_from_http_string (value) : nullptr;
}

/* A date is relative to the response's Date, so that the two clocks need not agree. */
static guint
get_retry_delay_ms (CribHttp *transfer)
{
  g_autoptr (GDateTime) retry_time = parse_date_header (transfer, "Retry-After");
  g_autoptr (GDateTime) now = parse_date_header (transfer, "Date") ?: g_date_time_new_now_utc ();
  double delay_ms = retry_time != nullptr
                      ? (double) g_date_time_difference (retry_time, now) / G_TIME_SPAN_MILLISECOND
                      : g_ascii_strtod (get_header (transfer, "Retry-After") ?: "", nullptr) * 1000;

  return delay_ms > 0 ? (guint) MIN (delay_ms, G_MAXINT) : 0;
}

/* Sets the URI of @transfer to the Location, if the response is a permitted redirect. */
static bool
follow_redirect (CribHttp *transfer, guint status)
{
  const char *location = get_header (transfer, "Location");
  g_autoptr (GUri) target = location != nullptr ? parse_url (transfer->uri, location) : nullptr;

  if (!SOUP_STATUS_IS_REDIRECTION (status) || target == nullptr
      || ++transfer->redirect_count > MAX_REDIRECTS)
    return false;

  bool same_scheme = g_str_equal (g_uri_get_scheme (target), g_uri_get_scheme (transfer->uri));
  bool same_origin =
    same_scheme && g_uri_get_port (target) == g_uri_get_port (transfer->uri)
    && g_ascii_strcasecmp (g_uri_get_host (target), g_uri_get_host (transfer->uri)) == 0;
  bool is_get = g_str_equal (transfer->method, "GET");
  if (transfer->is_same_origin && !same_origin)
    return false;
  if (is_get ? !same_scheme && g_str_equal (g_uri_get_scheme (target), "http")
             : !same_origin || (status != 307 && status != 308))
    return false;

  if (!same_origin)
    g_clear_pointer (&transfer->headers, g_strfreev);
  g_uri_unref (transfer->uri);
  transfer->uri = g_steal_pointer (&target);
  return true;
}

static void
on_response (GObject *session, GAsyncResult *result, gpointer data)
{
  g_autoptr (TransferRef) transfer = data;
  g_autoptr (GError) error = nullptr;
  guint status = soup_message_get_status (transfer->message);

  transfer->response = soup_session_send_finish (SOUP_SESSION (session), result, &error);
  if (transfer->response == nullptr || transfer->handler == nullptr)
    end_transfer (transfer, error != nullptr ? error->message : nullptr);
  else if (follow_redirect (transfer, status))
    {
      if (prepare_session (transfer->uri, &error))
        send_message (transfer);
      else
        end_transfer (transfer, error->message);
    }
  else
    {
      transfer->handler->on_head (transfer, status, transfer->data);
      read_next_chunk (transfer);
    }
}

static void
on_starting (SoupMessage *message, gpointer data)
{
  ((CribHttp *) data)->is_sent = true;
}

/* libsoup sends a GET or DELETE again if a reused connection breaks. If that attempt starts at once
 * on another idle connection, version 3.2 applies the first attempt's error to it, and may crash.
 */
static void
on_restarted (SoupMessage *message, gpointer data)
{
  soup_message_add_flags (message, SOUP_MESSAGE_NEW_CONNECTION);
}

static void
send_message (CribHttp *transfer)
{
  clear_message (transfer);
  transfer->message = soup_message_new_from_uri (transfer->method, transfer->uri);

  /* Without the second flag each POST opens a connection. Whether libsoup sends a request again
   * when a reused connection breaks depends on the method alone.
   */
  soup_message_add_flags (transfer->message, SOUP_MESSAGE_NO_REDIRECT | SOUP_MESSAGE_IDEMPOTENT);
  if (transfer->body != nullptr)
    soup_message_set_request_body_from_bytes (transfer->message, nullptr, transfer->body);
  for (char **header = transfer->headers; header != nullptr && *header != nullptr; header += 2)
    soup_message_headers_replace (soup_message_get_request_headers (transfer->message), header[0],
                                  header[1]);
  g_signal_connect (transfer->message, "starting", G_CALLBACK (on_starting), transfer);
  g_signal_connect (transfer->message, "restarted", G_CALLBACK (on_restarted), transfer);
  crib_connection_tracker_add (transfer->message);
  restart_timer (transfer);
  soup_session_send_async (get_session (), transfer->message, G_PRIORITY_DEFAULT,
                           transfer->cancellable, on_response, g_rc_box_acquire (transfer));
}

static CribHttp *
start_transfer (const CribHttpRequest *request,
                const CribHttpHandler *handler,
                gpointer data,
                GError **error)
{
  for (const char *const *header = request->headers; header != nullptr && *header != nullptr;
       header += 2)
    if (header[0][0] == '\0' || strpbrk (header[0], ": \t\r\n") || strpbrk (header[1], "\r\n"))
      {
        crib_set_error (error, CRIB_ERROR_NOT_SENT,
                        "The header \"%s\" needs a valid name, and a value of one line", header[0]);
        return nullptr;
      }

  g_autoptr (GUri) uri = parse_url (nullptr, request->url);
  if (uri == nullptr)
    {
      crib_set_error (error, CRIB_ERROR_NOT_SENT, "The address is not an http or https URL");
      return nullptr;
    }
  if (!prepare_session (uri, error))
    return nullptr;

  const char *default_method = request->body != nullptr ? "POST" : "GET";
  CribHttp *transfer = g_rc_box_new (CribHttp);
  *transfer = (CribHttp){
    .handler = handler,
    .data = data,
    .method = g_strdup (request->method != nullptr ? request->method : default_method),
    .uri = g_steal_pointer (&uri),
    .headers = g_strdupv ((char **) request->headers),
    .body = request->body != nullptr ? g_bytes_ref (request->body) : nullptr,
    .is_same_origin = request->is_same_origin,
    .cancellable = g_cancellable_new (),
    .timeout_ms = request->timeout_ms,
  };
  restart_timer (transfer);
  enqueue_transfer (transfer);
  return transfer;
}

static void
free_transfer (CribHttp *http)
{
  g_autoptr (TransferRef) transfer = http;

  stop_timer (transfer);
  dequeue_transfer (transfer);
  if (g_steal_pointer (&transfer->handler) != nullptr)
    g_cancellable_cancel (transfer->cancellable);
}

const CribHttpModule crib_http_module = { start_transfer, get_header, get_header_list,
                                          get_retry_delay_ms, free_transfer };

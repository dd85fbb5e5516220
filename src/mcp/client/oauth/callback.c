#include "mcp/client/oauth/callback.h"

#include "http/server/listener.h"
#include "mcp/client/oauth/url.h"
#include "os/install-directory.h"

struct CribCallback
{
  CribRedirectFunc on_redirect;
  gpointer data;
  const CribListenerApi *api;
  CribListener *listener;
  char *redirect_uri;
  GUri *uri; /* of redirect_uri */
};

static CribRequestCheck
check_request (CribHttpServerRequest *request, const CribHttpServerRequestHead *head, gpointer data)
{
  CribCallback *callback = data;
  g_autofree char *path = g_uri_unescape_string (g_uri_get_path (callback->uri), nullptr);
  bool is_redirect = g_str_equal (head->method, "GET") && g_strcmp0 (head->path, path) == 0;

  return is_redirect ? (CribRequestCheck){} : (CribRequestCheck){ 404, "Not found." };
}

static void
send_page (CribCallback *callback, CribHttpServerRequest *request, guint status, const char *text)
{
  g_autofree char *valid = g_utf8_make_valid (text, -1);
  g_autofree char *page =
    g_markup_printf_escaped ("<!doctype html>\n<title>toolcrib</title>\n<p>%s</p>\n", valid);

  callback->api->set_header (request, "Content-Type", "text/html; charset=utf-8");
  callback->api->set_header (request, "Content-Security-Policy", "default-src 'none'");
  callback->api->set_header (request, "Cache-Control", "no-store");
  callback->api->send_response (request, status, g_string_new (page));
}

static void
on_request (CribHttpServerRequest *request,
            const char *method,
            CribSpan body,
            gpointer request_data,
            gpointer data)
{
  CribCallback *callback = data;
  const char *query = callback->api->get_query (request);
  g_autofree char *base = crib_url_dup_with_path (callback->uri, g_uri_get_path (callback->uri));
  g_autofree char *url = g_strconcat (base, "?", query, nullptr);

  /* A port scanner, or an editor that forwards ports, must not end the login. */
  if (query[0] == '\0')
    {
      send_page (callback, request, 400, "toolcrib is waiting for the authorization response.");
      return;
    }

  const GError *error = callback->on_redirect (url, callback->data);
  g_autofree char *text = error != nullptr
                            ? g_strdup_printf ("The login failed: %s.", error->message)
                            : g_strdup ("toolcrib has the authorization. You can close this page.");
  send_page (callback, request, error != nullptr ? 400 : 200, text);
}

CribCallback *
crib_callback_open (const char *url,
                    guint16 port,
                    CribRedirectFunc on_redirect,
                    gpointer data,
                    GError **error)
{
  static const CribListenerHandler handler = { check_request, on_request };
  g_autofree CribCallback *callback = g_new (CribCallback, 1);
  g_autoptr (GUri) uri = g_uri_parse (url, G_URI_FLAGS_ENCODED, nullptr);
  g_autofree char *origin = nullptr;
  bool has_port = g_uri_get_port (uri) > 0;

  *callback = (CribCallback){ on_redirect, data };
  callback->api =
    crib_install_directory_load_symbol (CRIB_LISTENER_MODULE, CRIB_LISTENER_SYMBOL, error);
  if (callback->api == nullptr)
    return nullptr;
  callback->listener = callback->api->open_listener (
    g_uri_get_host (uri), has_port ? (guint16) g_uri_get_port (uri) : port, &handler, callback,
    &origin, error);
  if (callback->listener == nullptr)
    {
      g_prefix_error (error, "could not listen for the redirect: ");
      return nullptr;
    }

  g_autoptr (GUri) bound = crib_url_parse (origin);
  callback->redirect_uri =
    has_port
      ? g_strdup (url)
      : g_uri_join (G_URI_FLAGS_ENCODED, "http", nullptr, g_uri_get_host (uri),
                    g_uri_get_port (bound), g_uri_get_path (uri), g_uri_get_query (uri), nullptr);
  callback->uri = crib_url_parse (callback->redirect_uri);
  return g_steal_pointer (&callback);
}

const char *
crib_callback_get_redirect_uri (const CribCallback *callback)
{
  return callback->redirect_uri;
}

void
crib_callback_free (CribCallback *callback)
{
  callback->api->close_listener (callback->listener);
  g_uri_unref (callback->uri);
  g_free (callback->redirect_uri);
  g_free (callback);
}

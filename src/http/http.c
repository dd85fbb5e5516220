#include "http/http.h"

#include "base/error.h"
#include "http/module.h"
#include "os/install-directory.h"

static const CribHttpModule *module;

CribHttp *
crib_http_start (const CribHttpRequest *request,
                 const CribHttpHandler *handler,
                 gpointer data,
                 GError **error)
{
  if (module == nullptr)
    module =
      crib_install_directory_load_symbol ("toolcrib-http-client.so", "crib_http_module", error);
  return module != nullptr ? module->start (request, handler, data, error) : nullptr;
}

const char *
crib_http_get_header (CribHttp *http, const char *name)
{
  return module->get_header (http, name);
}

const char *
crib_http_get_header_list (CribHttp *http, const char *name)
{
  return module->get_header_list (http, name);
}

guint
crib_http_get_retry_delay_ms (CribHttp *http)
{
  return module->get_retry_delay_ms (http);
}

void
crib_http_free (CribHttp *http)
{
  module->free (http);
}

typedef struct
{
  gsize limit;
  CribHttpFetchFunc on_fetched;
  gpointer data;

  CribHttp *http;
  GSource *deadline;
  guint status;
  GString *body;
} Fetch;

static void
on_head (CribHttp *http, guint status, gpointer data)
{
  ((Fetch *) data)->status = status;
}

static void
finish_fetch (const GError *error, gpointer data)
{
  g_autofree Fetch *fetch = data;
  g_autoptr (GSource) deadline = fetch->deadline;
  g_autoptr (GBytes) body = g_string_free_to_bytes (fetch->body);

  if (deadline != nullptr)
    g_source_destroy (deadline);
  crib_http_free (fetch->http);
  fetch->on_fetched (fetch->status, error == nullptr ? body : nullptr, error, fetch->data);
}

static void
on_data (CribSpan chunk, gpointer data)
{
  Fetch *fetch = data;
  g_autoptr (GError) error = nullptr;

  crib_span_append (fetch->body, chunk);
  if (fetch->body->len <= fetch->limit)
    return;
  crib_set_error (&error, CRIB_ERROR_INTERRUPTED, "The reply is longer than %zu bytes",
                  fetch->limit);
  finish_fetch (error, fetch);
}

static gboolean
on_deadline (gpointer data)
{
  g_autoptr (GError) error = nullptr;

  crib_set_error (&error, CRIB_ERROR_INTERRUPTED, "The request timed out");
  finish_fetch (error, data);
  return G_SOURCE_REMOVE;
}

bool
crib_http_fetch_async (const CribHttpRequest *request,
                       gsize limit,
                       CribHttpFetchFunc on_fetched,
                       gpointer data,
                       GError **error)
{
  static const CribHttpHandler handler = { on_head, on_data, finish_fetch };
  Fetch *fetch = g_new (Fetch, 1);

  *fetch = (Fetch){ limit, on_fetched, data, crib_http_start (request, &handler, fetch, error) };
  if (fetch->http == nullptr)
    {
      g_free (fetch);
      return false;
    }
  fetch->body = g_string_new (nullptr);
  if (request->timeout_ms > 0)
    {
      fetch->deadline = g_timeout_source_new (request->timeout_ms);
      g_source_set_callback (fetch->deadline, on_deadline, fetch, nullptr);
      g_source_attach (fetch->deadline, g_main_context_get_thread_default ());
    }
  return true;
}

typedef struct
{
  guint status;
  GBytes *body;
  GError *error;
} FetchResult;

static void
store_result (guint status, GBytes *body, const GError *error, gpointer result)
{
  *(FetchResult *) result = error == nullptr
                              ? (FetchResult){ status, g_bytes_ref (body) }
                              : (FetchResult){ status, .error = g_error_copy (error) };
}

GBytes *
crib_http_fetch (const CribHttpRequest *request, gsize limit, guint *status, GError **error)
{
  g_autoptr (GMainContext) context = g_main_context_new ();
  g_autoptr (GMainContextPusher) pusher = g_main_context_pusher_new (context);
  FetchResult result = {};

  if (!crib_http_fetch_async (request, limit, store_result, &result, error))
    return nullptr;
  while (result.body == nullptr && result.error == nullptr)
    g_main_context_iteration (context, true);
  while (g_main_context_iteration (context, false))
    continue; /* runs libsoup's cleanup callbacks */

  *status = result.status;
  if (result.error != nullptr)
    g_propagate_error (error, result.error);
  return result.body;
}

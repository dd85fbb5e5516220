#include "mcp/client/teardown.h"

#include "http/http.h"

constexpr guint REQUEST_TIMEOUT_MS = 500;

typedef struct
{
  GStrv headers;
  GBytes *body;
} Request;

struct CribTeardown
{
  char *url;
  GQueue requests;
  CribHttp *http;
};

static guint active_count;

void
crib_teardown_hold (void)
{
  active_count++;
}

void
crib_teardown_release (void)
{
  g_assert (active_count > 0);
  active_count--;
}

static void
request_free (gpointer data)
{
  Request *request = data;

  g_strfreev (request->headers);
  g_bytes_unref (request->body);
  g_free (request);
}

static void
teardown_free (CribTeardown *teardown)
{
  g_clear_pointer (&teardown->http, crib_http_free);
  g_queue_clear_full (&teardown->requests, request_free);
  g_free (teardown->url);
  g_free (teardown);
  crib_teardown_release ();
}

static void send_next_request (CribTeardown *teardown);

/* The status and body are ignored. Freeing the request here prevents a call to on_data(). */
static void
on_head (CribHttp *http, guint status, gpointer data)
{
  send_next_request (data);
}

static void
on_end (const GError *error, gpointer data)
{
  teardown_free (data);
}

static void
send_next_request (CribTeardown *teardown)
{
  static const CribHttpHandler handler = { .on_head = on_head, .on_end = on_end };
  Request *next = g_queue_pop_head (&teardown->requests);

  g_clear_pointer (&teardown->http, crib_http_free);
  if (next != nullptr)
    {
      CribHttpRequest request = { next->body != nullptr ? "POST" : "DELETE", teardown->url,
                                  (const char *const *) next->headers, next->body,
                                  REQUEST_TIMEOUT_MS };

      teardown->http = crib_http_start (&request, &handler, teardown, nullptr);
      request_free (next);
    }
  if (teardown->http == nullptr)
    teardown_free (teardown);
}

CribTeardown *
crib_teardown_new (const char *url)
{
  return g_memdup2 (&(CribTeardown){ g_strdup (url) }, sizeof (CribTeardown));
}

void
crib_teardown_add_request (CribTeardown *teardown, GStrv headers, GBytes *body)
{
  Request request = { headers, body != nullptr ? g_bytes_ref (body) : nullptr };

  g_queue_push_tail (&teardown->requests, g_memdup2 (&request, sizeof request));
}

void
crib_teardown_start (CribTeardown *teardown)
{
  crib_teardown_hold ();
  send_next_request (teardown);
}

void
crib_teardown_wait_all (void)
{
  while (active_count > 0)
    g_main_context_iteration (nullptr, true);
}

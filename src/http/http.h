/* http.h: an HTTP client on the event loop. libsoup is loaded with the first request.
 *
 * Connections are reused, but no request other than a GET or DELETE is ever sent twice. Proxies
 * come from http_proxy, https_proxy, all_proxy and no_proxy, in either case; loopback needs none.
 * SSL_CERT_FILE replaces the system's certificate authorities.
 *
 * A GET follows redirects, except from https to http, and drops the caller's headers if the
 * origin changes. Other methods follow only a 307 or 308 within the origin. A redirect that is not
 * followed is the response.
 *
 * Errors have the code CRIB_ERROR_NOT_SENT or CRIB_ERROR_INTERRUPTED. No message contains a
 * header's value, or any part of the URL except its host.
 */
#pragma once

#include "base/span.h"

typedef struct CribHttp CribHttp;

/* Every member is borrowed until crib_http_start() returns. */
typedef struct
{
  const char *method; /* nullptr for GET, or POST if there is a body */
  const char *url;
  const char *const *headers; /* name, value, name, value, ..., nullptr; or nullptr */
  GBytes *body;               /* or nullptr */
  guint timeout_ms;           /* the maximum time without data; 0 for no limit */
  bool is_same_origin;        /* a GET follows no redirect to another origin either */
} CribHttpRequest;

/* The callbacks run in this order, from the main loop, and each may free the request. */
typedef struct
{
  void (*on_head) (CribHttp *http, guint status, gpointer data);
  void (*on_data) (CribSpan chunk, gpointer data);

  /* Runs once, and may run alone. @error is nullptr for a complete response with any status. */
  void (*on_end) (const GError *error, gpointer data);
} CribHttpHandler;

/* Returns nullptr for an invalid URL or header, or if the module is missing. */
[[nodiscard]] CribHttp *crib_http_start (const CribHttpRequest *request,
                                         const CribHttpHandler *handler,
                                         gpointer data,
                                         GError **error);

/* Returns a borrowed response header, or nullptr. Valid in on_head() and afterwards. */
const char *crib_http_get_header (CribHttp *http, const char *name);

/* The same for a header that may be repeated. Its values are joined by commas. */
const char *crib_http_get_header_list (CribHttp *http, const char *name);

/* Returns the delay of Retry-After, which is seconds or a date; 0 if it is absent or invalid. */
guint crib_http_get_retry_delay_ms (CribHttp *http);

/* Also required after on_end(). Before it, this closes the connection, and no callback follows. */
void crib_http_free (CribHttp *http);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribHttp, crib_http_free)

/* Blocks, without running the main loop, and returns the body for any @status. Fails if the body
 * exceeds @limit bytes, or if the total time exceeds the request's timeout_ms.
 */
[[nodiscard]] GBytes *crib_http_fetch (const CribHttpRequest *request,
                                       gsize limit,
                                       guint *status,
                                       GError **error);

/* @body is borrowed, and is nullptr if @error is set. */
typedef void (*CribHttpFetchFunc) (guint status, GBytes *body, const GError *error, gpointer data);

/* The same without blocking. Unless this fails, @on_fetched runs once, from the main loop. */
[[nodiscard]] bool crib_http_fetch_async (const CribHttpRequest *request,
                                          gsize limit,
                                          CribHttpFetchFunc on_fetched,
                                          gpointer data,
                                          GError **error);

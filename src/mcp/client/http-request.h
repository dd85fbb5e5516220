/* http-request.h: one HTTP request to an MCP server, whose response is JSON or an event stream.
 *
 * An interrupted stream is resumed where the legacy era allows it. A POST is retried once if its
 * method is idempotent and the connection fails before the response, as a reused connection can.
 * A 429, or a gateway error for an idempotent method, is retried a few times after Retry-After.
 */
#pragma once

#include "mcp/client/cookie-jar.h"
#include "mcp/client/transport-http.h"

/* A transport drops responses above this count, which bounds memory if a server never reads them.
 */
constexpr guint CRIB_MCP_MAX_OPEN_REQUESTS = 4096;

#define CRIB_MCP_POST_HEADERS                                                                      \
  "Content-Type", "application/json", "Accept", "application/json, text/event-stream"

typedef struct CribMcpHttpRequest CribMcpHttpRequest;

/* The callbacks run from the main loop, and may free the request. */
typedef struct
{
  /* Optional. Receives the session id of a successful `initialize`. */
  void (*on_session_id) (const char *session_id, gpointer data);
  void (*on_message) (CribSpan text, gint64 stream_id, gpointer data);

  /* Runs once. @failure applies to a JSON-RPC request that has received no response. */
  void (*on_end) (CribMcpHttpRequest *request, const CribMcpResponse *failure, gpointer data);

  /* Optional. Receives the data of an `endpoint` event. */
  void (*on_endpoint) (CribSpan text, gpointer data);
} CribMcpHttpRequestHandler;

/* Prepares a POST of @body, or a GET of the notification stream if @body is nullptr. Takes
 * ownership of @body and of @headers, which each attempt adds to those of the borrowed @options.
 */
[[nodiscard]] CribMcpHttpRequest *crib_mcp_http_request_new (
  const CribHttpTransportOptions *options,
  CribCookieJar *cookies,
  const CribEnvelope *envelope,
  GStrv headers,
  GBytes *body,
  const CribMcpHttpRequestHandler *handler,
  gpointer data);

/* Has no effect on a request that has already started. */
void crib_mcp_http_request_start (CribMcpHttpRequest *self);

gint64 crib_mcp_http_request_get_id (CribMcpHttpRequest *self);

/* Returns 0 before the response. */
guint crib_mcp_http_request_get_status (CribMcpHttpRequest *self);

/* Returns the borrowed headers of crib_mcp_http_request_new(). */
const char *const *crib_mcp_http_request_get_headers (CribMcpHttpRequest *self);

/* Returns the borrowed body if it is `notifications/cancelled` or `tasks/cancel`, or nullptr. */
GBytes *crib_mcp_http_request_get_cancellation (CribMcpHttpRequest *self);

/* No callback follows. If @should_drain, the rest of the response is read for up to a second, so
 * that the connection can be reused. Otherwise the connection is closed.
 */
void crib_mcp_http_request_free (CribMcpHttpRequest *self, bool should_drain);

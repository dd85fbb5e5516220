/* listener.h: an HTTP server that responds with JSON or server-sent events, independent of MCP.
 *
 * It is a loadable module, so that a process without HTTP does not load libmicrohttpd and GIO.
 */
#pragma once

#include "base/span.h"

#define CRIB_LISTENER_MODULE "toolcrib-http-server.so"
#define CRIB_LISTENER_SYMBOL "crib_listener_api"

typedef struct CribListener CribListener;
typedef struct CribHttpServerRequest CribHttpServerRequest; /* a request and its response */

typedef struct
{
  const char *method;
  const char *path;
  const char *local_address;
} CribHttpServerRequestHead;

typedef struct
{
  guint status; /* 0 accepts the request; any other value rejects it and closes the connection */
  const char *reason;
  gpointer request_data; /* for on_request() */
  gsize body_limit;
} CribRequestCheck;

typedef struct
{
  /* Runs after the headers have been read, and before any of the body is stored. */
  CribRequestCheck (*check_request) (CribHttpServerRequest *request,
                                     const CribHttpServerRequestHead *head,
                                     gpointer data);

  /* @request is valid until send_response(), and @body for the duration of this call. */
  void (*on_request) (CribHttpServerRequest *request,
                      const char *method,
                      CribSpan body,
                      gpointer request_data,
                      gpointer data);
} CribListenerHandler;

typedef struct
{
  /* Listens on the first address of @host, and sets @url to "http://ADDRESS:PORT". */
  CribListener *(*open_listener) (const char *host,
                                  guint16 port,
                                  const CribListenerHandler *handler,
                                  gpointer data,
                                  char **url,
                                  GError **error);

  /* Every request must have a response. Runs the main loop for up to 500 ms to write them. */
  void (*close_listener) (CribListener *listener);

  /* Returns a request header, with repeated values joined by commas, or nullptr. */
  const char *(*get_header) (CribHttpServerRequest *request, const char *name);

  /* Returns the query, with normalized percent-encoding, or "". */
  const char *(*get_query) (CribHttpServerRequest *request);

  /* Sets a response header. @name must be a static string. */
  void (*set_header) (CribHttpServerRequest *request, const char *name, const char *value);

  /* @on_disconnect runs from the main loop. send_response() must still be called. */
  void (*set_disconnect_handler) (CribHttpServerRequest *request,
                                  GDestroyNotify on_disconnect,
                                  gpointer data);

  /* Makes the response an event stream. Takes @json, which is one line, or nullptr for a comment.
   */
  void (*send_event) (CribHttpServerRequest *request, GString *json);

  /* Returns the number of bytes of the stream that are not yet written to the socket. */
  gsize (*get_backlog) (CribHttpServerRequest *request);

  /* Takes @json, one line or nullptr, as the body. On a stream it is the last event, and @status
   * is ignored. After set_header() with "Content-Type", the body may be any text.
   */
  void (*send_response) (CribHttpServerRequest *request, guint status, GString *json);
} CribListenerApi;

extern const CribListenerApi crib_listener_api;

/* transport.h: the interface that carries an MCP client's messages to a server and back.
 *
 * A transport connects with the first request, and again with the first request after it was
 * closed or reset. Its callbacks run from the main loop, and may use the transport but not free it.
 */
#pragma once

#include "mcp/client/response.h"

typedef struct CribTransport CribTransport;

/* The properties of an outgoing message, so that a transport does not have to parse it. */
typedef struct
{
  gint64 id;            /* 0 unless the message is a request */
  const char *method;   /* nullptr for a response */
  const char *revision; /* nullptr until one is negotiated */
  GHashTable *headers;  /* for modern HTTP, or nullptr; a nullptr value omits its header */
} CribEnvelope;

typedef struct
{
  /* @stream_id is the id of the request on whose response stream @text arrived, or 0. */
  void (*on_message) (CribSpan text, gint64 stream_id, gpointer data);

  /* The request @id will receive no response. */
  void (*on_failed) (gint64 id, const CribMcpResponse *failure, gpointer data);

  /* No pending request will receive a response, and a new handshake is required. */
  void (*on_closed) (const CribMcpResponse *failure, gpointer data);
} CribTransportHandler;

typedef struct
{
  /* Whether each request has its own response stream, as in streamable HTTP. Otherwise all messages
   * share one connection.
   */
  bool has_request_streams;

  /* Takes ownership of @json. */
  void (*send_message) (CribTransport *transport, GString *json, const CribEnvelope *envelope);

  /* Optional. The request @id has completed, or has been cancelled if not @is_complete. */
  void (*release_request) (CribTransport *transport, gint64 id, bool is_complete);

  /* Optional. Opens the stream for a legacy server's messages that belong to no request. */
  void (*open_notification_stream) (CribTransport *transport, const char *revision);

  /* Stops the server or discards the session, without a call to on_closed(). */
  void (*reset_connection) (CribTransport *transport);

  void (*free) (CribTransport *transport);
} CribTransportClass;

/* The first member of each implementation. The client that owns the transport sets the handler. */
struct CribTransport
{
  const CribTransportClass *class;
  const CribTransportHandler *handler;
  gpointer data;

  /* Optional and owned. A handshake tries it if the server does not speak this transport. */
  CribTransport *fallback;
};

#define CRIB_TRANSPORT_TOO_LARGE                                                                   \
  (&(CribMcpResponse) { CRIB_MCP_ERROR_TOO_LARGE, .message = "sent a message that is too large" })

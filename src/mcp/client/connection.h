/* connection.h: JSON-RPC with one server: ids, `_meta`, timeouts, progress and cancellation.
 *
 * Callbacks run from the main loop, and may use the connection but not free it.
 */
#pragma once

#include "mcp/client/options.h"
#include "mcp/client/transport.h"
#include "mcp/protocol/jsonrpc.h"

typedef struct CribMcpConnection CribMcpConnection;

/* Progress, a task or a slow start extends a timeout to at most this multiple. */
constexpr guint CRIB_MCP_MAX_TIMEOUT_FACTOR = 10;

static inline guint
crib_mcp_get_max_timeout_ms (guint timeout_ms)
{
  return (guint) MIN ((guint64) timeout_ms * CRIB_MCP_MAX_TIMEOUT_FACTOR, G_MAXINT);
}

typedef struct
{
  /* Receives the server's requests and notifications. @stream_id is as in CribTransportHandler. */
  void (*on_message) (const CribRpcMessage *message, gint64 stream_id, gpointer data);

  /* A new handshake is required. The pending requests fail after this callback. */
  void (*on_closed) (gpointer data);
} CribMcpConnectionHandler;

typedef struct
{
  const char *method;
  const GString *params; /* an open JSON object without `_meta`, or nullptr */
  GHashTable *headers;   /* as in CribEnvelope */
  guint timeout_ms;      /* 0 for none */
  bool is_control;       /* a handshake or liveness check: no cancellation is sent for it */

  CribMcpResponseFunc on_response;                      /* optional */
  void (*on_progress) (CribSpan params, gpointer data); /* optional */
  gpointer data;
} CribMcpConnectionRequest;

/* Takes ownership of @transport, and borrows @options. */
[[nodiscard]] CribMcpConnection *crib_mcp_connection_new (CribTransport *transport,
                                                          const CribMcpOptions *options,
                                                          const CribMcpConnectionHandler *handler,
                                                          gpointer data);
void crib_mcp_connection_free (CribMcpConnection *self);

const CribMcpOptions *crib_mcp_connection_get_options (CribMcpConnection *self);

/* Sets the revision of subsequent messages; nullptr is the legacy era before its handshake. */
void crib_mcp_connection_set_revision (CribMcpConnection *self, const char *revision);
bool crib_mcp_connection_is_modern (CribMcpConnection *self);

/* Writes the client's name, version and capabilities, under the keys of the current era. */
void crib_mcp_connection_write_client_info (CribMcpConnection *self, GString *out);

/* Returns the id of the request, which is never 0. */
gint64 crib_mcp_connection_send_request (CribMcpConnection *self,
                                         const CribMcpConnectionRequest *request);
void crib_mcp_connection_cancel_request (CribMcpConnection *self, gint64 id);

/* A paused request cannot time out. Resuming it restarts its timeout. */
void crib_mcp_connection_set_paused (CribMcpConnection *self, gint64 id, bool is_paused);

void crib_mcp_connection_send_notification (CribMcpConnection *self,
                                            const char *method,
                                            CribSpan params);

/* An absent @result sends the error "Method not found". */
void crib_mcp_connection_send_response (CribMcpConnection *self, CribSpan id, CribSpan result);

/* Exchanges the transport and its fallback. Returns false if it has none. */
bool crib_mcp_connection_swap_transport (CribMcpConnection *self);

/* These are as in CribTransportClass. */
bool crib_mcp_connection_has_request_streams (CribMcpConnection *self);
void crib_mcp_connection_open_notification_stream (CribMcpConnection *self);
void crib_mcp_connection_reset (CribMcpConnection *self);

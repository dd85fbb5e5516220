/* handshake.h: negotiates the protocol revision with a server. */
#pragma once

#include "mcp/client/connection.h"

typedef struct CribHandshake CribHandshake;

/* @on_response runs once, from the main loop, with the result of `initialize` or `server/discover`,
 * and the handshake is freed afterwards. On success, @connection uses the negotiated revision.
 */
CribHandshake *crib_handshake_start (CribMcpConnection *connection,
                                     CribMcpResponseFunc on_response,
                                     gpointer data);

void crib_handshake_cancel (CribHandshake *handshake);

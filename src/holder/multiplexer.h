/* multiplexer.h: forwards the requests of several sessions through one MCP client, and returns each
 * response, progress notification and form to the session that caused it.
 */
#pragma once

#include "mcp/shared/holder-protocol.h"

typedef struct CribMultiplexer CribMultiplexer;

/* Borrows @settings. The server starts when the first session initializes. */
[[nodiscard]] CribMultiplexer *crib_multiplexer_new (const CribHolderSettings *settings);

/* Stops the server. @self must have no sessions. */
void crib_multiplexer_free (CribMultiplexer *self);

/* Takes ownership of the socket @fd. At its EOF, the session's requests are cancelled. */
void crib_multiplexer_add_session (CribMultiplexer *self, int fd);
bool crib_multiplexer_has_sessions (const CribMultiplexer *self);

/* transport-shared.h: connects to the holder of a shared server, and starts it if necessary.
 *
 * The client must request the revision CRIB_MCP_LEGACY.
 */
#pragma once

#include "mcp/client/transport.h"
#include "mcp/shared/holder-protocol.h"

/* Copies its arguments. Transports of one user and one build reach the same holder if their
 * @identity is equal. It must cover every member of @settings that affects the server's behavior.
 */
[[nodiscard]] CribTransport *crib_transport_new_shared (const CribHolderSettings *settings,
                                                        const CribHolderSettings *identity);

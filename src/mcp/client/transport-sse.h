/* transport-sse.h: the HTTP+SSE transport of revision 2024-11-05. The server's messages arrive on
 * one event stream, whose `endpoint` event gives the URL to which the client posts its own.
 */
#pragma once

#include "mcp/client/transport-http.h"

[[nodiscard]] CribTransport *crib_transport_new_sse (const CribHttpTransportOptions *options);

/* methods.h: the table of MCP methods, and the lifecycle methods. */
#pragma once

#include "frontend/mcp/server-request.h"

/* Checks the revision and the handshake, and runs the handler of the method of @message. */
void crib_handle_request (CribServerRequest *request, const CribMessage *message);

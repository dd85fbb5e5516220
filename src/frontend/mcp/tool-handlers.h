/* tool-handlers.h: the methods tools/list and tools/call. */
#pragma once

#include "frontend/mcp/server-request.h"

void crib_handle_tools_list (CribServerRequest *request, const CribMessage *message);
void crib_handle_tools_call (CribServerRequest *request, const CribMessage *message);

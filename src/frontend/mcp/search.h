/* search.h: tool_search. It activates no tool: the declarations that it returns are for exec. */
#pragma once

#include "frontend/mcp/server-request.h"

/* The `arguments` of @message must be an object or absent. */
void crib_handle_tool_search (CribServerRequest *request, const CribMessage *message);

/* pagination.h: fetches all pages of one of a server's lists. */
#pragma once

#include "mcp/client/client.h"

typedef struct CribMcpPagination CribMcpPagination;

/* @on_listed runs once, from the main loop, and the pagination is freed afterwards. The result is a
 * JSON array of the items, without duplicates. If the list exceeds the client's timeout_ms or
 * max_list_bytes, the result has the items received so far and the message gives the reason.
 */
CribMcpPagination *crib_mcp_pagination_start (CribMcpClient *client,
                                              CribMcpListKind kind,
                                              CribMcpResponseFunc on_listed,
                                              gpointer data);

void crib_mcp_pagination_cancel (CribMcpPagination *pagination);

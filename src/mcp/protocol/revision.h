/* revision.h: the revisions of the Model Context Protocol, and its fixed names.
 *
 * There are two eras. A legacy connection starts with `initialize` and keeps the negotiated state.
 * A modern request is stateless, and has its revision and the client's capabilities in `_meta`.
 */
#pragma once

#include <glib.h>

#define CRIB_MCP_MODERN "2026-07-28"
#define CRIB_MCP_LEGACY "2025-11-25" /* the newest with a handshake */

/* Newest first, for an initializer. */
#define CRIB_MCP_REVISIONS                                                                         \
  CRIB_MCP_MODERN, CRIB_MCP_LEGACY, "2025-06-18", "2025-03-26", "2024-11-05"

#define CRIB_MCP_META_REVISION "io.modelcontextprotocol/protocolVersion"
#define CRIB_MCP_META_CAPABILITIES "io.modelcontextprotocol/clientCapabilities"
#define CRIB_MCP_META_CLIENT "io.modelcontextprotocol/clientInfo"
#define CRIB_MCP_META_SERVER "io.modelcontextprotocol/serverInfo"
#define CRIB_MCP_META_SUBSCRIPTION "io.modelcontextprotocol/subscriptionId"

#define CRIB_MCP_TASKS_EXTENSION "io.modelcontextprotocol/tasks"

/* Error codes that MCP adds to those of jsonrpc.h. */
enum : int
{
  CRIB_MCP_URL_ELICITATION_REQUIRED = -32042, /* from 2025-11-25; data: {"elicitations": [...]} */
  CRIB_MCP_HEADER_MISMATCH = -32020,
  CRIB_MCP_MISSING_CAPABILITY = -32021,
  CRIB_MCP_UNSUPPORTED_REVISION = -32022, /* data: {"supported": [...], "requested": ...} */
};

typedef enum : guint8
{
  CRIB_MCP_ERA_UNKNOWN,
  CRIB_MCP_ERA_LEGACY,
  CRIB_MCP_ERA_MODERN,
} CribMcpEra;

/* Returns CRIB_MCP_ERA_UNKNOWN for nullptr, or a revision that is not in CRIB_MCP_REVISIONS. */
CribMcpEra crib_mcp_get_era (const char *revision);

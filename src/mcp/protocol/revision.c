#include "mcp/protocol/revision.h"

CribMcpEra
crib_mcp_get_era (const char *revision)
{
  static const char *const revisions[] = { CRIB_MCP_REVISIONS, nullptr };

  if (revision == nullptr || !g_strv_contains (revisions, revision))
    return CRIB_MCP_ERA_UNKNOWN;
  return g_str_equal (revision, CRIB_MCP_MODERN) ? CRIB_MCP_ERA_MODERN : CRIB_MCP_ERA_LEGACY;
}

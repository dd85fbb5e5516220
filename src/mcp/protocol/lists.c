#include "mcp/protocol/lists.h"

#include "base/json-span.h"

const CribMcpListFormat crib_mcp_list_formats[] = {
  [CRIB_MCP_LIST_TOOLS] = { "tools/list", "tools", "name", "tool", "tools",
                            "notifications/tools/list_changed", "toolsListChanged" },
  [CRIB_MCP_LIST_PROMPTS] = { "prompts/list", "prompts", "name", "prompt", "prompts",
                              "notifications/prompts/list_changed", "promptsListChanged" },
  [CRIB_MCP_LIST_RESOURCES] = { "resources/list", "resources", "uri", "resource", "resources",
                                "notifications/resources/list_changed", "resourcesListChanged" },
  [CRIB_MCP_LIST_TEMPLATES] = { "resources/templates/list", "resourceTemplates", "uriTemplate",
                                "resource template", "resources",
                                "notifications/resources/list_changed" },
};

static CribSpan
get_capability (CribMcpListKind kind, CribSpan capabilities)
{
  return crib_json_span_get_member (capabilities, crib_mcp_list_formats[kind].capability);
}

bool
crib_mcp_list_is_offered (CribMcpListKind kind, CribSpan capabilities)
{
  return crib_json_span_get_type (get_capability (kind, capabilities)) == CRIB_JSON_OBJECT;
}

bool
crib_mcp_list_has_feature (CribMcpListKind kind, CribSpan capabilities, const char *feature)
{
  return crib_span_equals (crib_json_span_get_member (get_capability (kind, capabilities), feature),
                           "true");
}

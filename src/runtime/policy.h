/* policy.h: evaluates the rules of toolcrib.toml, and a definition's `ask`, for a tool. */
#pragma once

#include "catalog/tool.h"
#include "config/settings.h"

/* In order of strictness. */
typedef enum : guint8
{
  CRIB_POLICY_ALLOW,
  CRIB_POLICY_ASK,
  CRIB_POLICY_DENY,
} CribPolicyDecision;

#define CRIB_POLICY_SERVER_PREFIX "mcp__"

/* Returns the stricter of the decisions of the user's policy and the imported one. */
CribPolicyDecision crib_policy_evaluate (const CribSettings *settings, const CribTool *tool);

/* Returns why the denied @tool did not run, as the text that follows its name. */
[[nodiscard]] char *crib_policy_explain_denial (const CribSettings *settings, const CribTool *tool);

/* Counts the characters of @rule other than `*`. An allow rule overrides an ask rule with fewer. */
gssize crib_policy_get_specificity (const char *rule);

/* Whether the glob @rule matches the tool's name in cells or its original name, or is mcp__SERVER
 * for the tool's server.
 */
[[nodiscard]] bool crib_policy_rule_matches_tool (const char *rule, const CribTool *tool);

/* Whether @rule could match some tool in the namespace @group, whose tools are unknown. */
[[nodiscard]] bool crib_policy_rule_may_match_group (const char *rule, const char *group);

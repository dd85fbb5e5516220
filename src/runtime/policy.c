#include "runtime/policy.h"

#include "base/glob.h"
#include "base/json-span.h"

/* A name that is too long or ambiguous is shortened to a stem, followed by `_` and a hash. */
constexpr gsize MAX_STEM_LENGTH = 55;
constexpr gsize HASH_LENGTH = 8;

/* Replaces each byte that is no letter, digit or wildcard with `_`, as in a server's namespace. */
static char *
normalize_name (const char *name)
{
  return g_strcanon (g_strdup (name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "*?", '_');
}

/* A rule may spell "my-server" or "a.b" where the name in cells has underscores. */
static bool
match_name (const char *glob, const char *name)
{
  if (crib_glob_match (glob, name))
    return true;
  if (strchr (glob, '[') != nullptr)
    return false;

  g_autofree char *normalized_glob = normalize_name (glob);
  g_autofree char *normalized_name = normalize_name (name);
  return crib_glob_match (normalized_glob, normalized_name);
}

/* Pi does not reveal the server's name for a tool whose @name it has hashed. So only the stem can
 * be compared, and @rule covers every tool with that stem.
 */
static bool
match_hashed_name (const char *rule, const char *name)
{
  const char *suffix = strrchr (name, '_');

  if (suffix == nullptr || strlen (suffix + 1) != HASH_LENGTH
      || strspn (suffix + 1, "0123456789abcdef") != HASH_LENGTH)
    return false;

  g_autofree char *stem = g_strndup (name, (gsize) (suffix - name));
  g_autofree char *truncated_rule = g_strndup (rule, MAX_STEM_LENGTH);
  return match_name (strcspn (rule, "*[") >= MAX_STEM_LENGTH ? truncated_rule : rule, stem);
}

/* A rule with `*` matches tool names only: mcp__*_files must not match the server my_files. */
static bool
match_server (const char *rule, const CribTool *tool)
{
  if (!g_str_has_prefix (rule, CRIB_POLICY_SERVER_PREFIX) || strchr (rule, '*') != nullptr)
    return false;
  if (tool->group != nullptr)
    return match_name (rule, tool->group);

  g_autofree char *glob = g_strconcat (rule, "__*", nullptr);
  return match_name (glob, tool->name);
}

bool
crib_policy_rule_matches_tool (const char *rule, const CribTool *tool)
{
  if (match_name (rule, tool->name) || match_server (rule, tool))
    return true;
  if (tool->original_name == nullptr)
    return false;
  if (tool->runs_in_client && match_name (rule, tool->original_name))
    return true;
  if (tool->returns_mcp_result && g_str_equal (tool->original_name, tool->name)
      && match_hashed_name (rule, tool->name))
    return true;

  /* An upstream tool's name may have been truncated or given a hash suffix. */
  g_autofree char *full_name = tool->group != nullptr
                                 ? g_strconcat (tool->group, "__", tool->original_name, nullptr)
                                 : nullptr;
  return full_name != nullptr && match_name (rule, full_name);
}

bool
crib_policy_rule_may_match_group (const char *rule, const char *group)
{
  g_autofree char *literal_prefix = g_strndup (rule, strcspn (rule, "*?["));
  g_autofree char *prefix = normalize_name (literal_prefix);
  g_autofree char *group_prefix = g_strconcat (group, "__", nullptr);
  bool has_wildcard = !g_str_equal (literal_prefix, rule);

  return g_str_equal (prefix, group) || g_str_has_prefix (prefix, group_prefix)
         || (has_wildcard && g_str_has_prefix (group_prefix, prefix));
}

gssize
crib_policy_get_specificity (const char *rule)
{
  gssize count = 0;

  for (; *rule != '\0'; rule++)
    count += *rule != '*';
  return count;
}

/* Returns the highest specificity of those @rules that match @tool, or -1 if none does. */
static gssize
match_rules (GStrv rules, const CribTool *tool)
{
  gssize specificity = -1;

  for (; *rules != nullptr; rules++)
    if (crib_policy_rule_matches_tool (*rules, tool))
      specificity = MAX (specificity, crib_policy_get_specificity (*rules));
  return specificity;
}

static bool
has_hint (const CribTool *tool, const char *name)
{
  CribSpan annotations = crib_json_span_get_member (crib_span (tool->definition), "annotations");

  return crib_span_equals (crib_json_span_get_member (annotations, name), "true");
}

static CribPolicyDecision
evaluate_policy (const CribPolicy *policy, const CribTool *tool)
{
  if (match_rules (policy->deny, tool) >= 0)
    return CRIB_POLICY_DENY;

  gssize ask = match_rules (policy->ask, tool);
  bool is_allowed = ask < 0 || match_rules (policy->allow, tool) > ask
                    || (match_rules (policy->allow_read_only, tool) >= ask
                        && has_hint (tool, "readOnlyHint") && !has_hint (tool, "destructiveHint"));
  return is_allowed && !tool->ask ? CRIB_POLICY_ALLOW : CRIB_POLICY_ASK;
}

CribPolicyDecision
crib_policy_evaluate (const CribSettings *settings, const CribTool *tool)
{
  CribPolicyDecision own = evaluate_policy (&settings->policy, tool);
  const CribServerRules *rules = crib_settings_find_server_rules (settings, tool->group);

  if (rules == nullptr)
    return own;

  CribPolicyDecision imported =
    rules->block_message != nullptr ? CRIB_POLICY_DENY : evaluate_policy (&rules->policy, tool);
  return MAX (own, imported);
}

char *
crib_policy_explain_denial (const CribSettings *settings, const CribTool *tool)
{
  const CribServerRules *rules = crib_settings_find_server_rules (settings, tool->group);
  bool is_own = rules == nullptr || evaluate_policy (&settings->policy, tool) == CRIB_POLICY_DENY;

  if (!is_own && rules->block_message != nullptr)
    return g_strconcat ("did not run. ", rules->block_message, nullptr);
  return g_strdup_printf (
    "is denied by the user's policy (%s) and did not run. Do without it, or ask the user.",
    is_own ? "[policy] deny in toolcrib.toml" : "a rule in this agent's settings");
}

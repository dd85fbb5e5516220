#include "frontend/cli/setup/rules.h"

#include "base/error.h"
#include "base/glob.h"
#include "runtime/policy.h"

#define ALPHANUMERIC G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS

CribRules
crib_rules_create (void)
{
  return (CribRules){ .deny = json_object_new_array (),
                      .ask = json_object_new_array (),
                      .allow = json_object_new_array () };
}

void
crib_rules_clear (CribRules *rules)
{
  json_object_put (rules->deny);
  json_object_put (rules->ask);
  json_object_put (rules->allow);
}

char *
crib_rules_dup_group (const char *name)
{
  return g_strcanon (g_strconcat (CRIB_POLICY_SERVER_PREFIX, name, nullptr), ALPHANUMERIC, '_');
}

static void
add_rule (json_object *policy, const char *list_name, const char *server, const char *tool)
{
  g_autofree char *group = crib_rules_dup_group (server);
  g_autofree char *glob = g_strcanon (g_strdup (tool), ALPHANUMERIC "*-.", '_');
  g_autofree char *rule = g_strconcat (group, "__", glob, nullptr);

  if (json_object_object_get (policy, list_name) == nullptr)
    json_object_object_add (policy, list_name, json_object_new_array ());
  crib_document_add_string (json_object_object_get (policy, list_name), rule);
}

/* Whether the policy could let @allowed take precedence over one of the patterns in @ask. */
static bool
may_override_ask (const char *allowed, json_object *ask)
{
  for (gsize i = 0; i < json_object_array_length (ask); i++)
    {
      const char *asked = crib_document_get_element (ask, i);
      gsize prefix_length = MIN (strcspn (asked, "*"), strcspn (allowed, "*"));
      bool may_overlap = strchr (allowed, '*') != nullptr
                           ? strncmp (asked, allowed, prefix_length) == 0
                           : crib_glob_match (asked, allowed);

      if (may_overlap
          && crib_policy_get_specificity (allowed) > crib_policy_get_specificity (asked))
        return true;
    }
  return false;
}

json_object *
crib_rules_create_policy (const CribRules *rules, const char *name)
{
  json_object *policy = json_object_new_object ();

  for (gsize i = 0; i < json_object_array_length (rules->deny); i++)
    add_rule (policy, "deny", name, crib_document_get_element (rules->deny, i));
  for (gsize i = 0; i < json_object_array_length (rules->ask); i++)
    add_rule (policy, "ask", name, crib_document_get_element (rules->ask, i));
  if (rules->fallback == CRIB_FALLBACK_ALLOW || crib_document_contains_string (rules->allow, "*"))
    return policy;

  add_rule (policy, "ask", name, "*");
  if (rules->fallback == CRIB_FALLBACK_ASK_UNLESS_READ_ONLY)
    add_rule (policy, "allow_read_only", name, "*");
  for (gsize i = 0; i < json_object_array_length (rules->allow); i++)
    if (!may_override_ask (crib_document_get_element (rules->allow, i), rules->ask))
      add_rule (policy, "allow", name, crib_document_get_element (rules->allow, i));
  return policy;
}

bool
crib_rules_check_files (const CribRuleQuery *query,
                        const char *directory,
                        const char *glob,
                        const char *pattern,
                        GError **error)
{
  for (GStrv path = crib_rule_files_glob (query->files, directory, glob); *path != nullptr; path++)
    {
      CribSpan text;

      if (!crib_rule_files_read (query->files, *path, &text, error))
        return false;

      g_autofree char *string = crib_span_dup (text);
      if (g_regex_match_simple (pattern, string ?: "", G_REGEX_RAW | G_REGEX_MULTILINE, 0))
        return crib_set_error_failed (
          error, "%s may have rules for it, which toolcrib cannot enforce", *path);
    }
  return true;
}

/* Whether an alternative of the regular expression @matcher, such as `delete.*`, may match inside
 * the name of an MCP tool. Claude Code's own tools are capitalized.
 */
static bool
may_match_inside_name (const char *matcher)
{
  return g_regex_match_simple ("^([^(]*\\|)?\\(?(?!mcp)[a-z_]", matcher, G_REGEX_RAW, 0);
}

/* @matcher is a list of names with `|` or commas, or else a regular expression. */
static bool
may_match_prefix (const char *matcher, const char *prefix)
{
  bool is_list = matcher[strspn (matcher, ALPHANUMERIC "_-|, ")] == '\0';

  if (is_list ? strstr (matcher, prefix) != nullptr : may_match_inside_name (matcher))
    return true;

  g_autofree char *anchored = g_strdup_printf ("^(?:%s)", matcher);
  g_autoptr (GRegex) regex = g_regex_new (anchored, G_REGEX_RAW, 0, nullptr);
  g_autoptr (GMatchInfo) match = nullptr;

  /* "*" is no regular expression, and matches every tool. */
  return regex == nullptr || g_regex_match (regex, prefix, G_REGEX_MATCH_PARTIAL_SOFT, &match)
         || g_match_info_is_partial_match (match)
         || g_regex_match_simple (matcher, prefix, G_REGEX_RAW, 0);
}

bool
crib_rules_check_hooks (json_object *hooks, const char *prefix, const char *path, GError **error)
{
  for (gsize i = 0; i < crib_json_get_array_length (hooks); i++)
    if (may_match_prefix (
          crib_json_get_string (json_object_array_get_idx (hooks, i), "matcher") ?: "", prefix))
      return crib_set_error_failed (error, "a hook in %s would not see its calls through toolcrib",
                                    path);
  return true;
}

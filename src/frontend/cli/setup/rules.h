/* rules.h: reads what an agent permits one server to do, and translates that to a [policy]. */
#pragma once

#include "frontend/cli/setup/rule-files.h"

typedef struct
{
  CribRuleFiles *files; /* every file is read through it */
  const char *settings_path;
  json_object *settings;
  const char *project; /* the agent's working directory; nullptr for the user's rules alone */
  const char *name;
  json_object *entry;
} CribRuleQuery;

typedef struct
{
  bool is_off;

  /* For a tool that no list matches. */
  enum : guint8
  {
    CRIB_FALLBACK_ASK,
    CRIB_FALLBACK_ASK_UNLESS_READ_ONLY,
    CRIB_FALLBACK_ALLOW,
  } fallback;

  /* Arrays of the server's tool names, with `*` as the wildcard. They are tried in this order. */
  json_object *deny, *ask, *allow;
} CribRules;

CribRules crib_rules_create (void);
void crib_rules_clear (CribRules *rules);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CribRules, crib_rules_clear)

/* Returns mcp__NAME, which starts the name of each tool of the server @name in toolcrib. */
[[nodiscard]] char *crib_rules_dup_group (const char *name);

/* Returns the [policy] table for @rules, which are those of the server @name. */
[[nodiscard]] json_object *crib_rules_create_policy (const CribRules *rules, const char *name);

/* Fills @rules. Fails if the server has a protection that a policy cannot express; the message is
 * the reason why toolcrib cannot run it.
 */
typedef bool (*CribReadRulesFunc) (const CribRuleQuery *query, CribRules *rules, GError **error);

bool crib_rules_read_claude (const CribRuleQuery *query, CribRules *rules, GError **error);
bool crib_rules_read_codex (const CribRuleQuery *query, CribRules *rules, GError **error);
bool crib_rules_read_cursor (const CribRuleQuery *query, CribRules *rules, GError **error);
bool crib_rules_read_gemini (const CribRuleQuery *query, CribRules *rules, GError **error);
bool crib_rules_read_opencode (const CribRuleQuery *query, CribRules *rules, GError **error);
bool crib_rules_read_vscode (const CribRuleQuery *query, CribRules *rules, GError **error);

/* Returns the borrowed member of `projects` that Claude Code uses in the directory of @query. */
json_object *crib_rules_get_claude_project (const CribRuleQuery *query);

/* Fails if a file in @directory that matches @glob has a match of the regular expression @pattern,
 * or cannot be read.
 */
bool crib_rules_check_files (const CribRuleQuery *query,
                             const char *directory,
                             const char *glob,
                             const char *pattern,
                             GError **error);

/* Fails if the matcher of a hook in the array @hooks, a regular expression, may match a tool name
 * that starts with @prefix. @path is for the message.
 */
bool crib_rules_check_hooks (json_object *hooks,
                             const char *prefix,
                             const char *path,
                             GError **error);

/* The rules of each agent but Claude Code. Where an agent has rules that are not translated, a
 * server that they may concern does not move, or is blocked if it has moved.
 */
#include "frontend/cli/setup/rules.h"

#include "base/error.h"
#include "base/glob.h"
#include "frontend/cli/setup/repository.h"

/* Returns the directory of the user's files, and then @subdirectory of each one within @extent. */
static GStrv
list_directories (const CribRuleQuery *query, const char *subdirectory, CribSearchExtent extent)
{
  g_autoptr (GStrvBuilder) directories = g_strv_builder_new ();
  g_autofree char *user_directory = g_path_get_dirname (query->settings_path);
  g_auto (GStrv) ancestors =
    query->project != nullptr ? crib_repository_list_ancestors (query->project, extent) : nullptr;

  g_strv_builder_add (directories, user_directory);
  for (gsize i = 0; ancestors != nullptr && ancestors[i] != nullptr; i++)
    {
      g_autofree char *directory = g_build_filename (ancestors[i], subdirectory, nullptr);

      g_strv_builder_add (directories, directory);
    }
  return g_strv_builder_end (directories);
}

typedef bool (*ReadFileFunc) (const CribRuleQuery *query,
                              json_object *root,
                              const char *path,
                              CribRules *rules,
                              GError **error);

/* Calls @func for each JSON or TOML file in @directory that matches @glob. */
static bool
read_files (const CribRuleQuery *query,
            const char *directory,
            const char *glob,
            ReadFileFunc func,
            CribRules *rules,
            GError **error)
{
  for (GStrv path = crib_rule_files_glob (query->files, directory, glob); *path != nullptr; path++)
    {
      CribSyntax syntax =
        g_str_has_suffix (*path, ".toml") ? CRIB_SYNTAX_TOML : CRIB_SYNTAX_JSON_WITH_COMMENTS;
      json_object *root =
        crib_rule_files_load (query->files, (CribDocument){ *path, syntax }, error);

      if (root == nullptr || !func (query, root, *path, rules, error))
        return false;
    }
  return true;
}

static bool
has_string (json_object *object, const char *name, const char *expected)
{
  return g_strcmp0 (crib_json_get_string (object, name), expected) == 0;
}

static bool
read_codex_tool (json_object *settings, const char *tool, CribRules *rules, GError **error)
{
  const char *mode = crib_json_get_string (settings, "approval_mode");

  if (!json_object_is_type (settings, json_type_object)
      || json_object_object_length (settings) != (mode != nullptr) || strchr (tool, '*') != nullptr)
    return crib_set_error_failed (error, "toolcrib has no equivalent of its key tools.%s", tool);
  if (mode != nullptr)
    crib_document_add_string (g_str_equal (mode, "approve") ? rules->allow : rules->ask, tool);
  return true;
}

static bool
check_codex_hooks (const CribRuleQuery *query, json_object *root, const char *path, GError **error)
{
  json_object *hooks = json_object_object_get (root, "hooks");
  g_autofree char *prefix = g_strdelimit (g_strdup_printf ("mcp__%s__", query->name), "-", '_');

  return crib_rules_check_hooks (json_object_object_get (hooks, "PreToolUse"), prefix, path, error)
         && crib_rules_check_hooks (json_object_object_get (hooks, "PermissionRequest"), prefix,
                                    path, error);
}

/* Reads any layer of the configuration, or hooks.json. */
static bool
read_codex_file (const CribRuleQuery *query,
                 json_object *root,
                 const char *path,
                 CribRules *rules,
                 GError **error)
{
  json_object *servers = json_object_object_get (root, "mcp_servers");
  const char *policy = json_object_get_string (json_object_object_get (root, "approval_policy"));
  const char *sandbox = crib_json_get_string (root, "sandbox_mode");

  if (json_object_object_get (servers, query->name) != nullptr
      && !crib_document_is_same_file (path, query->settings_path))
    return crib_set_error_failed (error, "%s overrides it", path);

  /* Any layer can end full access. */
  if (!g_str_equal (policy ?: "never", "never")
      || !g_str_equal (sandbox ?: "danger-full-access", "danger-full-access")
      || json_object_object_get (root, "profile") != nullptr)
    rules->fallback = CRIB_FALLBACK_ASK;
  return check_codex_hooks (query, root, path, error);
}

bool
crib_rules_read_codex (const CribRuleQuery *query, CribRules *rules, GError **error)
{
  static const char files[] = "{config.toml,*.config.toml,hooks.json}";
  const char *mode = crib_json_get_string (query->entry, "default_tools_approval_mode") ?: "auto";
  json_object *tools = json_object_object_get (query->entry, "tools");
  g_auto (GStrv) tool_names = crib_document_list_names (tools);
  g_auto (GStrv) directories = list_directories (query, ".codex", CRIB_SEARCH_REPOSITORY);

  if (has_string (query->settings, "approval_policy", "never")
      && has_string (query->settings, "sandbox_mode", "danger-full-access"))
    rules->fallback = CRIB_FALLBACK_ALLOW;
  for (GStrv directory = directories; *directory != nullptr; directory++)
    if (!read_files (query, *directory, files, read_codex_file, rules, error))
      return false;
  if (!read_files (query, "/etc/codex", "{*.toml,hooks.json}", read_codex_file, rules, error))
    return false;

  if (g_str_equal (mode, "approve"))
    rules->fallback = CRIB_FALLBACK_ALLOW;
  else if (g_str_equal (mode, "auto") || g_str_equal (mode, "writes"))
    rules->fallback = MAX (rules->fallback, CRIB_FALLBACK_ASK_UNLESS_READ_ONLY);
  for (GStrv tool = tool_names; *tool != nullptr; tool++)
    if (!read_codex_tool (json_object_object_get (tools, *tool), *tool, rules, error))
      return false;
  return crib_rules_check_files (query, "/etc/codex", "requirements.toml", "mcp_servers", error);
}

/* A rule of Cursor's CLI is Mcp(SERVER:TOOL). Its allowlists are not translated, so each call asks.
 */
static bool
read_cursor_settings (const CribRuleQuery *query,
                      json_object *settings,
                      const char *path,
                      CribRules *rules,
                      GError **error)
{
  json_object *denied = crib_document_find (settings, (char *[]){ "permissions", "deny", nullptr });

  for (gsize i = 0; i < crib_json_get_array_length (denied); i++)
    {
      g_auto (GStrv) parts =
        g_regex_split_simple ("^\\s*Mcp\\(\\s*([^:,]*?)\\s*(?:[:,]\\s*(.*?)\\s*)?\\)\\s*$",
                              crib_document_get_element (denied, i), G_REGEX_RAW, 0);

      if (g_strv_length (parts) > 2 && crib_glob_match (parts[1], query->name))
        crib_document_add_string (rules->deny, parts[2][0] != '\0' ? parts[2] : "*");
    }
  return true;
}

bool
crib_rules_read_cursor (const CribRuleQuery *query, CribRules *rules, GError **error)
{
  g_auto (GStrv) directories = list_directories (query, ".cursor", CRIB_SEARCH_REPOSITORY);

  for (GStrv directory = directories; *directory != nullptr; directory++)
    if (!read_files (query, *directory, "cli{,-config}.json", read_cursor_settings, rules, error)
        || !crib_rules_check_files (query, *directory, "hooks.json",
                                    "beforeMCPExecution|preToolUse", error))
      return false;
  return true;
}

bool
crib_rules_read_vscode (const CribRuleQuery *query, CribRules *rules, GError **error)
{
  return query->project == nullptr
         || crib_rules_check_files (query, query->project, ".github/hooks/*.json", "[Pp]reToolUse",
                                    error);
}

static bool
read_gemini_settings (const CribRuleQuery *query,
                      json_object *settings,
                      const char *path,
                      CribRules *rules,
                      GError **error)
{
  json_object *mcp = json_object_object_get (settings, "mcp");
  json_object *allowed = json_object_object_get (mcp, "allowed");
  json_object *excluded_tools =
    crib_document_find (settings, (char *[]){ "tools", "exclude", nullptr });
  g_autofree char *prefix = g_strconcat ("mcp_", query->name, "_", nullptr);

  rules->is_off |=
    crib_document_contains_string (json_object_object_get (mcp, "excluded"), query->name)
    || (allowed != nullptr && !crib_document_contains_string (allowed, query->name));
  if (allowed != nullptr && !crib_document_contains_string (allowed, "toolcrib"))
    return crib_set_error_failed (error, "mcp.allowed in %s lacks toolcrib", path);

  /* An exclusion has the tool's own name, or its name with the prefix. */
  for (gsize i = 0; i < crib_json_get_array_length (excluded_tools); i++)
    {
      const char *tool = crib_document_get_element (excluded_tools, i);

      crib_document_add_string (rules->deny,
                                g_str_has_prefix (tool, prefix) ? tool + strlen (prefix) : tool);
    }
  return crib_rules_check_hooks (
    crib_document_find (settings, (char *[]){ "hooks", "BeforeTool", nullptr }), prefix, path,
    error);
}

static bool
read_gemini_enablement (const CribRuleQuery *query,
                        json_object *enablement,
                        const char *path,
                        CribRules *rules,
                        GError **error)
{
  g_autofree char *lowercase_name = g_ascii_strdown (query->name, -1);

  rules->is_off |= !crib_json_get_boolean (json_object_object_get (enablement, query->name)
                                             ?: json_object_object_get (enablement, lowercase_name),
                                           "enabled", true);
  return true;
}

/* Whether the [[rule]] table @rule of the policy engine may apply to a tool of the server @name. */
static bool
may_match_gemini_rule (json_object *rule, const char *name)
{
  const char *server = crib_json_get_string (rule, "mcpName");
  json_object *tools = json_object_object_get (rule, "toolName");
  g_autofree char *escaped_name = g_regex_escape_string (name, -1);
  g_autofree char *pattern =
    g_strdup_printf ("(^|\")(\\*|mcp_\\*|mcp_%s_|%s__)", escaped_name, escaped_name);

  if (server != nullptr)
    return g_str_equal (server, "*") || g_str_equal (server, name);
  return tools == nullptr
         || g_regex_match_simple (pattern, json_object_get_string (tools), G_REGEX_RAW, 0);
}

static bool
check_gemini_policy (const CribRuleQuery *query,
                     json_object *policy,
                     const char *path,
                     CribRules *rules,
                     GError **error)
{
  json_object *list = json_object_object_get (policy, "rule");

  for (gsize i = 0; i < crib_json_get_array_length (list); i++)
    if (!has_string (json_object_array_get_idx (list, i), "decision", "allow")
        && may_match_gemini_rule (json_object_array_get_idx (list, i), query->name))
      return crib_set_error_failed (error, "a rule in %s may cover its tools", path);
  return true;
}

static bool
read_gemini_directory (const CribRuleQuery *query,
                       const char *directory,
                       CribRules *rules,
                       GError **error)
{
  return read_files (query, directory, "{settings,system-defaults}.json", read_gemini_settings,
                     rules, error)
         && read_files (query, directory, "mcp-server-enablement.json", read_gemini_enablement,
                        rules, error)
         && read_files (query, directory, "policies/*.toml", check_gemini_policy, rules, error);
}

bool
crib_rules_read_gemini (const CribRuleQuery *query, CribRules *rules, GError **error)
{
  g_auto (GStrv) directories = list_directories (query, ".gemini", CRIB_SEARCH_WORKING_DIRECTORY);

  if (crib_json_get_boolean (query->entry, "trust", false))
    rules->fallback = CRIB_FALLBACK_ALLOW;
  for (GStrv directory = directories; *directory != nullptr; directory++)
    if (!read_gemini_directory (query, *directory, rules, error))
      return false;
  return read_gemini_directory (query, "/etc/gemini-cli", rules, error);
}

/* opencode names a tool SERVER_TOOL. */
static bool
may_match_opencode_tool (const char *pattern, const char *prefix)
{
  gsize literal_length = strcspn (pattern, "*?");

  return g_str_has_prefix (pattern, prefix)
         || (pattern[literal_length] != '\0' && strncmp (pattern, prefix, literal_length) == 0);
}

static bool
is_opencode_restriction (json_object *value)
{
  return !g_strv_contains ((const char *[]){ "allow", "true", nullptr },
                           json_object_get_string (value) ?: "true");
}

/* Whether @settings, or one of its agents, restricts a tool whose name starts with @prefix. */
static bool
has_opencode_restriction (json_object *settings, const char *prefix)
{
  static const char *const rule_keys[] = { "permission", "permissions", "tools", nullptr };
  g_auto (GStrv) keys = crib_document_list_names (settings);
  bool is_restricted = false;

  for (GStrv key = keys; *key != nullptr; key++)
    {
      json_object *value = json_object_object_get (settings, *key);
      g_auto (GStrv) patterns = crib_document_list_names (value);

      if (!g_strv_contains (rule_keys, *key))
        {
          is_restricted |= has_opencode_restriction (value, prefix);
          continue;
        }
      is_restricted |=
        json_object_is_type (value, json_type_string) && is_opencode_restriction (value);
      for (GStrv pattern = patterns; *pattern != nullptr; pattern++)
        is_restricted |= may_match_opencode_tool (*pattern, prefix)
                         && is_opencode_restriction (json_object_object_get (value, *pattern));
      for (gsize i = 0; i < crib_json_get_array_length (value); i++)
        {
          json_object *rule = json_object_array_get_idx (value, i);

          is_restricted |=
            may_match_opencode_tool (crib_json_get_string (rule, "action") ?: "*", prefix)
            && !has_string (rule, "effect", "allow");
        }
    }
  return is_restricted;
}

static char *
dup_opencode_prefix (const char *name)
{
  return g_strcanon (g_strconcat (name, "_", nullptr), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-",
                     '_');
}

static bool
check_opencode_settings (const CribRuleQuery *query,
                         json_object *settings,
                         const char *path,
                         CribRules *rules,
                         GError **error)
{
  g_autofree char *prefix = dup_opencode_prefix (query->name);

  return !has_opencode_restriction (settings, prefix)
         || crib_set_error_failed (error, "a permission rule in %s may cover its tools", path);
}

/* The YAML front matter of an agent's Markdown file can have rules too. */
static bool
check_opencode_directory (const CribRuleQuery *query,
                          const char *directory,
                          CribRules *rules,
                          GError **error)
{
  g_autofree char *prefix = dup_opencode_prefix (query->name);
  g_autofree char *pattern =
    g_strdup_printf ("(?<![\\w-])%.*s(_[\\w*-]*|\\*)[\"']? *:|action: *[\"']?(%s|\\*)"
                     "|^ {0,2}([\"']\\*[\"']|permission): *[\"']?(false|deny|ask)",
                     (int) strlen (prefix) - 1, prefix, prefix);

  return read_files (query, directory, "{,.opencode/}opencode.json{,c}", check_opencode_settings,
                     rules, error)
         && crib_rules_check_files (query, directory, "{,.opencode/}agent{,s}/*.md", pattern,
                                    error);
}

bool
crib_rules_read_opencode (const CribRuleQuery *query, CribRules *rules, GError **error)
{
  g_auto (GStrv) directories = list_directories (query, "", CRIB_SEARCH_REPOSITORY_OR_ROOT);

  /* The file that $OPENCODE_CONFIG names adds to the default one. */
  g_autofree char *default_directory =
    g_build_filename (g_get_user_config_dir (), "opencode", nullptr);

  rules->fallback = CRIB_FALLBACK_ALLOW;
  if (!check_opencode_settings (query, query->settings, query->settings_path, rules, error))
    return false;
  for (GStrv directory = directories; *directory != nullptr; directory++)
    if (!check_opencode_directory (query, *directory, rules, error))
      return false;
  return check_opencode_directory (query, default_directory, rules, error);
}

/* Claude Code's permission rules, hooks and off switches. */
#include "frontend/cli/setup/rules.h"

#include "base/error.h"
#include "base/glob.h"
#include "frontend/cli/setup/repository.h"

#define MANAGED_DIRECTORY "/etc/claude-code"

typedef struct
{
  const CribRuleQuery *query;
  CribRules *rules;
  const char *server;      /* as rules spell it */
  const char *tool_prefix; /* mcp__SERVER__ */
  const char *directory;   /* of the user's settings.json */
} Reader;

/* Returns the tools of @server that @rule covers, with its arguments if it has any; or nullptr. */
static const char *
find_tool_pattern (const char *rule, const char *server, bool allows_server_wildcard)
{
  if (allows_server_wildcard && rule[0] == '*')
    return rule;
  if (!g_str_has_prefix (rule, "mcp__"))
    return nullptr;

  const char *start = rule + strlen ("mcp__"), *separator = strstr (start, "__");
  g_autofree char *server_pattern =
    g_strndup (start, separator != nullptr ? (gsize) (separator - start) : strcspn (start, "("));
  const char *rest = separator != nullptr ? separator + 2 : start + strlen (server_pattern);
  gsize literal_length = strcspn (server_pattern, "*");
  bool has_wildcard = server_pattern[literal_length] != '\0';

  if (has_wildcard && !allows_server_wildcard)
    return nullptr;
  if (crib_glob_match (server_pattern, server))
    return rest[0] != '\0' ? rest : "*";

  /* In mcp__*delete*, the wildcard spans the server's name. */
  return has_wildcard && separator == nullptr && strncmp (start, server, literal_length) == 0
           ? start + literal_length
           : nullptr;
}

static bool
read_list (const Reader *reader,
           json_object *list,
           json_object *patterns,
           const char *path,
           GError **error)
{
  bool is_restriction = patterns != reader->rules->allow;

  if (list != nullptr && !json_object_is_type (list, json_type_array))
    return crib_set_error_invalid (error, "a list in \"permissions\" of %s is no array", path);
  for (gsize i = 0; i < crib_json_get_array_length (list); i++)
    {
      g_autofree char *rule = g_strstrip (g_strdup (crib_document_get_element (list, i)));
      const char *pattern = find_tool_pattern (rule, reader->server, is_restriction);

      if (pattern != nullptr && strchr (pattern, '(') == nullptr)
        crib_document_add_string (patterns, pattern);
      else if (pattern != nullptr && is_restriction)
        return crib_set_error_failed (error, "the rule %s in %s depends on a call's arguments",
                                      rule, path);
    }
  return true;
}

static json_object *
load_file (const Reader *reader, const char *path, GError **error)
{
  return crib_rule_files_load (reader->query->files, (CribDocument){ path }, error);
}

/* Checks the member `hooks` of @root, which is the content of @path. */
static bool
check_hooks (const Reader *reader, json_object *root, const char *path, GError **error)
{
  json_object *hooks = json_object_object_get (root, "hooks");

  return crib_rules_check_hooks (json_object_object_get (hooks, "PreToolUse"), reader->tool_prefix,
                                 path, error)
         && crib_rules_check_hooks (json_object_object_get (hooks, "PermissionRequest"),
                                    reader->tool_prefix, path, error);
}

/* @installations is the plugin's array in installed_plugins.json. */
static bool
check_plugin (const Reader *reader, json_object *installations, GError **error)
{
  for (gsize i = 0; i < crib_json_get_array_length (installations); i++)
    {
      const char *directory =
        crib_json_get_string (json_object_array_get_idx (installations, i), "installPath");

      if (directory == nullptr)
        continue;
      for (GStrv path = crib_rule_files_glob (reader->query->files, directory,
                                              "{hooks/*hooks.json,.claude-plugin/plugin.json}");
           *path != nullptr; path++)
        {
          json_object *root = load_file (reader, *path, error);

          if (root == nullptr || !check_hooks (reader, root, *path, error))
            return false;
        }
    }
  return true;
}

/* Checks the hooks of the plugins that @settings enables. */
static bool
check_plugins (const Reader *reader, json_object *settings, GError **error)
{
  json_object *enabled = json_object_object_get (settings, "enabledPlugins");
  g_auto (GStrv) names = crib_document_list_names (enabled);
  g_autofree char *path =
    g_build_filename (reader->directory, "plugins/installed_plugins.json", nullptr);

  for (GStrv name = names; *name != nullptr; name++)
    {
      if (!crib_json_get_boolean (enabled, *name, true))
        continue;

      json_object *installed = load_file (reader, path, error);
      if (installed == nullptr
          || !check_plugin (
            reader, crib_document_find (installed, (char *[]){ "plugins", *name, nullptr }), error))
        return false;
    }
  return true;
}

/* A subagent could call through toolcrib the tools that its definition disallows. */
static bool
check_subagents (const Reader *reader, const char *directory, GError **error)
{
  g_autofree char *pattern = g_strdup_printf (
    "^disallowedTools:(.*\\R(?=[ \\t-]))*.*mcp__(\\*|%s(__|(?![\\w-])))", reader->server);

  return crib_rules_check_files (reader->query, directory, "agents/{,*/}*.md", pattern, error);
}

/* An untrusted file only restricts. Later files override the mode of earlier ones. */
static bool
read_settings_file (const Reader *reader, const char *path, bool is_trusted, GError **error)
{
  json_object *settings = load_file (reader, path, error);
  json_object *permissions = json_object_object_get (settings, "permissions");
  const char *mode = crib_json_get_string (permissions, "defaultMode");
  CribRules *rules = reader->rules;

  if (settings == nullptr)
    return false;
  for (const char *const *key = (const char *[]){ "allowedMcpServers", "deniedMcpServers",
                                                  "allowManagedPermissionRulesOnly", nullptr };
       *key != nullptr; key++)
    if (json_object_object_get (settings, *key) != nullptr)
      return crib_set_error_failed (error, "%s has %s, which toolcrib cannot enforce", path, *key);
  if (g_strcmp0 (mode, "dontAsk") == 0)
    return crib_set_error_failed (error, "%s sets the mode dontAsk, which toolcrib lacks", path);
  if (is_trusted && g_strcmp0 (mode, "bypassPermissions") == 0)
    rules->fallback = CRIB_FALLBACK_ALLOW;
  if ((mode != nullptr && !g_str_equal (mode, "bypassPermissions"))
      || json_object_object_get (permissions, "disableBypassPermissionsMode") != nullptr)
    rules->fallback = CRIB_FALLBACK_ASK;
  return check_hooks (reader, settings, path, error) && check_plugins (reader, settings, error)
         && read_list (reader, json_object_object_get (permissions, "deny"), rules->deny, path,
                       error)
         && read_list (reader, json_object_object_get (permissions, "ask"), rules->ask, path, error)
         && (!is_trusted
             || read_list (reader, json_object_object_get (permissions, "allow"), rules->allow,
                           path, error));
}

static bool
read_settings_files (const Reader *reader,
                     const char *directory,
                     const char *glob,
                     bool is_trusted,
                     GError **error)
{
  for (GStrv path = crib_rule_files_glob (reader->query->files, directory, glob); *path != nullptr;
       path++)
    if (!read_settings_file (reader, *path, is_trusted, error))
      return false;
  return true;
}

json_object *
crib_rules_get_claude_project (const CribRuleQuery *query)
{
  g_autofree char *root = crib_repository_dup_main_root (query->project);

  return crib_document_find (query->settings, (char *[]){ "projects", root, nullptr });
}

/* Claude Code reads settings.json only in its working directory, and settings.local.json also in
 * the repository's main work tree.
 */
static bool
read_project_files (const Reader *reader, GError **error)
{
  const CribRuleQuery *query = reader->query;
  json_object *state = crib_rules_get_claude_project (query);
  bool is_trusted = crib_json_get_boolean (state, "hasTrustDialogAccepted", false);
  g_autofree char *root = crib_repository_dup_main_root (query->project);
  g_autofree char *directory = g_build_filename (query->project, ".claude", nullptr);

  reader->rules->is_off = crib_document_contains_string (
    json_object_object_get (state, "disabledMcpServers"), query->name);

  /* A project can end the mode bypassPermissions, but cannot start it. */
  auto user_fallback = reader->rules->fallback;
  bool success =
    read_settings_files (reader, directory, "settings{,.local}.json", is_trusted, error)
    && read_settings_files (reader, root, ".claude/settings.local.json", is_trusted, error)
    && check_subagents (reader, directory, error);
  reader->rules->fallback = MIN (reader->rules->fallback, user_fallback);
  return success;
}

/* .claude.json is in $CLAUDE_CONFIG_DIR, or else beside ~/.claude. */
static char *
dup_user_directory (const char *settings_path)
{
  g_autofree char *directory = g_path_get_dirname (settings_path);
  g_autofree char *default_path = g_build_filename (g_get_home_dir (), ".claude.json", nullptr);
  bool is_relocated = g_strcmp0 (g_getenv ("CLAUDE_CONFIG_DIR"), directory) == 0
                      || !crib_document_is_same_file (settings_path, default_path);

  return g_build_filename (directory, is_relocated ? "" : ".claude", nullptr);
}

bool
crib_rules_read_claude (const CribRuleQuery *query, CribRules *rules, GError **error)
{
  g_autofree char *server =
    g_strcanon (g_strdup (query->name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-", '_');
  g_autofree char *tool_prefix = g_strconcat ("mcp__", server, "__", nullptr);
  g_autofree char *directory = dup_user_directory (query->settings_path);
  const Reader reader = { query, rules, server, tool_prefix, directory };

  if (strstr (server, "__") != nullptr || g_str_has_suffix (server, "_"))
    return crib_set_error_failed (error, "a rule could not tell its name from a tool's");
  if (crib_rule_files_glob (query->files, MANAGED_DIRECTORY, "managed-mcp.json")[0] != nullptr)
    return crib_set_error_failed (error, MANAGED_DIRECTORY "/managed-mcp.json replaces it");

  /* remote-settings.json caches an organization's managed settings, and may be out of date. */
  return read_settings_files (&reader, directory, "settings.json", true, error)
         && check_subagents (&reader, directory, error)
         && (query->project == nullptr || read_project_files (&reader, error))
         && read_settings_files (&reader, directory, "remote-settings.json", false, error)
         && read_settings_files (&reader, MANAGED_DIRECTORY, "managed-settings{.json,.d/*.json}",
                                 true, error);
}

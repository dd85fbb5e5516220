#include "frontend/cli/setup/dialect.h"

#define NAME "(?<name>[A-Za-z_]\\w*)"
#define STRINGS(...) ((const char *const[]){ __VA_ARGS__, nullptr })
#define KEYS(...) ((const CribKeyMapping[]){ __VA_ARGS__, {} })

/* `${userHome}` matches without a name. */
#define EDITOR_VARIABLE "\\$\\{(?:env:" NAME "|userHome)\\}"
#define EDITOR_UNSUPPORTED "\\$\\{(?!env:|userHome\\})[^}]*\\}"

/* For an agent whose calls do not time out in practice. */
constexpr double UNLIMITED_TIMEOUT_SECONDS = 100'000;

static const CribKeyMapping common_keys[] = {
  { "type", CRIB_KEY_TYPE },          { "command", CRIB_KEY_WORDS },
  { "args", CRIB_KEY_WORDS },         { "cwd", CRIB_KEY_WORDS },
  { "env", CRIB_KEY_VALUES },         { "url", CRIB_KEY_WORDS },
  { "headers", CRIB_KEY_VALUES },     { "oauth", CRIB_KEY_WORDS },
  { "description", CRIB_KEY_COPIED }, { "enabled", CRIB_KEY_COPIED },
  { "disabled", CRIB_KEY_COPIED },    {},
};

const CribDialect crib_dialects[] = {
  { .name = "pi", .title = "Pi", .file = "settings.json" },
  {
    .name = "claude",
    .title = "Claude Code",
    .variable = "CLAUDE_CONFIG_DIR",
    .directory = "",
    .file = ".claude.json",
    .container = "mcpServers",
    .project_files = STRINGS (".mcp.json"),
    .project_extent = CRIB_SEARCH_REPOSITORY_OR_ROOT,
    .has_project_scope = true,
    .stdio_type = "stdio",
    .keys = KEYS ({ "timeout", CRIB_KEY_MILLISECONDS, "tool_timeout_sec" }),
    .default_timeout_seconds = UNLIMITED_TIMEOUT_SECONDS,
    .variable_pattern = "\\$\\{" NAME "(?<default>:-[^}]*)?\\}",
    .keeps_unset_variables = true,
    .read_rules = crib_rules_read_claude,
  },
  {
    .name = "codex",
    .title = "Codex",
    .variable = "CODEX_HOME",
    .directory = ".codex",
    .file = "config.toml",
    .syntax = CRIB_SYNTAX_TOML,
    .container = "mcp_servers",
    .project_files = STRINGS (".codex/config.toml"),
    .keys = KEYS ({ "env_vars", CRIB_KEY_VARIABLE_NAMES, "inheritEnv" },
                  { "http_headers", CRIB_KEY_VALUES, "headers" },
                  { "env_http_headers", CRIB_KEY_HEADER_VARIABLES, "headers" },
                  { "bearer_token_env_var", CRIB_KEY_BEARER_VARIABLE, "headers" },
                  { "tool_timeout_sec", CRIB_KEY_COPIED },
                  { "startup_timeout_sec", CRIB_KEY_COPIED },
                  { "startup_timeout_ms", CRIB_KEY_COPIED },
                  { "enabled_tools", CRIB_KEY_COPIED },
                  { "disabled_tools", CRIB_KEY_COPIED },
                  { "scopes", CRIB_KEY_COPIED },
                  { "oauth_resource", CRIB_KEY_COPIED },
                  { "required", CRIB_KEY_IGNORED },
                  { "default_tools_approval_mode", CRIB_KEY_RULE },
                  { "tools", CRIB_KEY_RULE }),
    .default_timeout_seconds = 300,
    .inherited_variables = STRINGS ("HOME",
                                    "LANG",
                                    "LC_ALL",
                                    "LOGNAME",
                                    "PATH",
                                    "SHELL",
                                    "TERM",
                                    "TMPDIR",
                                    "TZ",
                                    "USER"),
    .read_rules = crib_rules_read_codex,
  },
  {
    .name = "cursor",
    .title = "Cursor",
    .directory = ".cursor",
    .file = "mcp.json",
    .syntax = CRIB_SYNTAX_JSON_WITH_COMMENTS,
    .container = "mcpServers",
    .project_files = STRINGS (".cursor/mcp.json"),
    .keys = KEYS ({ "envFile", CRIB_KEY_WORDS }, { "auth", CRIB_KEY_WORDS }),
    .variable_pattern = EDITOR_VARIABLE,
    .unsupported_pattern = EDITOR_UNSUPPORTED,
    .read_rules = crib_rules_read_cursor,
  },
  {
    .name = "vscode",
    .title = "VS Code",
    .directory = "Code/User",
    .is_xdg = true,
    .file = "mcp.json",
    .syntax = CRIB_SYNTAX_JSON_WITH_COMMENTS,
    .container = "servers",
    .project_files = STRINGS (".vscode/mcp.json"),
    .stdio_type = "stdio",
    .keys = KEYS ({ "envFile", CRIB_KEY_WORDS },
                  { "gallery", CRIB_KEY_IGNORED },
                  { "version", CRIB_KEY_IGNORED }),
    .default_timeout_seconds = UNLIMITED_TIMEOUT_SECONDS,
    .variable_pattern = EDITOR_VARIABLE,
    .unsupported_pattern = EDITOR_UNSUPPORTED,
    .read_rules = crib_rules_read_vscode,
  },
  {
    .name = "gemini",
    .title = "Gemini CLI",
    .variable = "GEMINI_CLI_HOME",
    .directory = "",
    .file = ".gemini/settings.json",
    .syntax = CRIB_SYNTAX_JSON_WITH_COMMENTS,
    .container = "mcpServers",
    .project_files = STRINGS (".gemini/settings.json"),
    .project_extent = CRIB_SEARCH_WORKING_DIRECTORY,
    .keys = KEYS ({ "httpUrl", CRIB_KEY_WORDS, "url" },
                  { "timeout", CRIB_KEY_MILLISECONDS, "tool_timeout_sec" },
                  { "includeTools", CRIB_KEY_COPIED },
                  { "excludeTools", CRIB_KEY_COPIED },
                  { "trust", CRIB_KEY_RULE }),
    .default_timeout_seconds = 600,
    .variable_pattern = "\\$\\{" NAME "(?<default>:-[^}]*)?\\}|\\$" NAME,
    .inherited_variables = STRINGS ("*",
                                    "!*TOKEN*",
                                    "!*SECRET*",
                                    "!*PASSW*",
                                    "!*KEY*",
                                    "!*AUTH*",
                                    "!*CRED*",
                                    "!*PRIVATE*"),
    .read_rules = crib_rules_read_gemini,
  },
  {
    .name = "opencode",
    .title = "opencode",
    .variable = "OPENCODE_CONFIG",
    .variable_names_file = true,
    .directory = "opencode",
    .is_xdg = true,
    .file = "opencode.json",
    .alternative_file = "opencode.jsonc",
    .syntax = CRIB_SYNTAX_JSON_WITH_COMMENTS,
    .container = "mcp",
    .nested_container = "servers",
    .project_files = STRINGS ("opencode.json",
                              "opencode.jsonc",
                              ".opencode/opencode.json",
                              ".opencode/opencode.jsonc"),
    .project_extent = CRIB_SEARCH_REPOSITORY_OR_ROOT,
    .stdio_type = "local",
    .has_argv = true,
    .keys = KEYS ({ "command", CRIB_KEY_ARGV },
                  { "environment", CRIB_KEY_VALUES, "env" },
                  { "timeout", CRIB_KEY_MILLISECONDS, "tool_timeout_sec" }),
    .variable_pattern = "\\{env:" NAME "\\}",
    .unsupported_pattern = "\\{file:[^}]*\\}",
    .read_rules = crib_rules_read_opencode,
  },
  {},
};

const CribDialect *
crib_dialect_find (const char *name)
{
  for (const CribDialect *dialect = crib_dialects; dialect->name != nullptr; dialect++)
    if (g_str_equal (name, dialect->name))
      return dialect;
  return nullptr;
}

char *
crib_dialect_dup_settings_path (const CribDialect *dialect, const char *agent_dir)
{
  const char *configured = dialect->directory == nullptr  ? agent_dir
                           : dialect->variable != nullptr ? g_getenv (dialect->variable)
                                                          : nullptr;
  bool is_configured = configured != nullptr && configured[0] != '\0';
  g_autofree char *directory =
    is_configured
      ? g_canonicalize_filename (configured, nullptr)
      : g_build_filename (dialect->is_xdg ? g_get_user_config_dir () : g_get_home_dir (),
                          dialect->directory, nullptr);

  if (is_configured && dialect->variable_names_file)
    return g_steal_pointer (&directory);

  g_autofree char *alternative = g_build_filename (directory, dialect->alternative_file, nullptr);
  return g_file_test (alternative, G_FILE_TEST_IS_REGULAR)
           ? g_steal_pointer (&alternative)
           : g_build_filename (directory, dialect->file, nullptr);
}

static const CribKeyMapping *
find_mapping (const CribKeyMapping *mappings, const char *name)
{
  for (; mappings->name != nullptr; mappings++)
    if (g_str_equal (mappings->name, name))
      return mappings;
  return nullptr;
}

const CribKeyMapping *
crib_dialect_find_key (const CribDialect *dialect, const char *name)
{
  return find_mapping (dialect->keys, name) ?: find_mapping (common_keys, name);
}

GStrv
crib_dialect_dup_container_key (const CribDialect *dialect,
                                json_object *settings,
                                const char *project)
{
  const char *nested_name = dialect->nested_container;
  json_object *nested = nested_name != nullptr
                          ? crib_json_get (json_object_object_get (settings, dialect->container),
                                           nested_name, json_type_object)
                          : nullptr;

  if (project != nullptr)
    return g_strdupv ((GStrv) STRINGS ("projects", project, dialect->container));

  /* With a `type`, it is a server of that name. */
  bool is_nested = nested != nullptr && crib_json_get_string (nested, "type") == nullptr;
  return g_strdupv ((GStrv) STRINGS (dialect->container, is_nested ? nested_name : nullptr));
}

json_object *
crib_dialect_load_project_servers (const CribDialect *dialect,
                                   const CribRuleQuery *query,
                                   const char *path)
{
  json_object *root =
    crib_rule_files_load (query->files, (CribDocument){ path, dialect->syntax }, nullptr);
  g_auto (GStrv) key = crib_dialect_dup_container_key (dialect, root, nullptr);
  json_object *servers = crib_document_find (root, key);

  /* In the home directory, a project's file can be the user's. */
  return servers != nullptr && !crib_document_is_same_file (path, query->settings_path) ? servers
                                                                                        : nullptr;
}

char *
crib_dialect_find_override (const CribDialect *dialect, const CribRuleQuery *query)
{
  g_auto (GStrv) directories =
    crib_repository_list_ancestors (query->project, dialect->project_extent);

  for (GStrv directory = directories; *directory != nullptr; directory++)
    for (const char *const *file = dialect->project_files; *file != nullptr; file++)
      {
        g_autofree char *path = g_build_filename (*directory, *file, nullptr);

        if (json_object_object_get (crib_dialect_load_project_servers (dialect, query, path),
                                    query->name)
            != nullptr)
          return g_steal_pointer (&path);
      }
  return nullptr;
}

#include "frontend/cli/setup/origin.h"

#include "config/toml.h"
#include "source/mcp/server-config.h"

constexpr int ORIGIN_VERSION = 1;

typedef struct
{
  CribImportedRules public;
  char *path, *cwd;
  GStrv server_files;
  CribRuleFiles *files;
  json_object *translation; /* by group: a [policy] table, or `off` or `error` with a message */
} Origin;

char *
crib_origin_format (const CribDialect *dialect,
                    const char *settings_path,
                    const char *project,
                    json_object *entries)
{
  g_autoptr (json_object) root = json_object_new_object ();
  json_object *rule_entries = json_object_new_object ();

  json_object_object_add (root, "version", json_object_new_int (ORIGIN_VERSION));
  crib_json_set_string (root, "agent", dialect->name);
  crib_json_set_string (root, "path", settings_path);
  crib_json_set_string (root, "project", project);
  json_object_object_add (root, "entries", rule_entries);
  json_object_object_foreach (entries, name, entry)
    {
      g_autoptr (json_object) rule_entry = json_object_new_object ();
      g_auto (GStrv) keys = crib_document_list_names (entry);

      for (GStrv key = keys; *key != nullptr; key++)
        {
          const CribKeyMapping *mapping = crib_dialect_find_key (dialect, *key);

          if (mapping != nullptr && mapping->kind == CRIB_KEY_RULE)
            json_object_object_add (rule_entry, *key,
                                    json_object_get (json_object_object_get (entry, *key)));
        }
      if (json_object_object_length (rule_entry) > 0)
        json_object_object_add (rule_entries, name, g_steal_pointer (&rule_entry));
    }
  return g_strconcat (crib_json_print_pretty (root), "\n", nullptr);
}

static const CribDialect *
find_dialect (json_object *root)
{
  const CribDialect *dialect = crib_dialect_find (crib_json_get_string (root, "agent") ?: "");
  bool is_valid =
    json_object_get_int (crib_json_get (root, "version", json_type_int)) == ORIGIN_VERSION
    && crib_json_get_string (root, "path") != nullptr;

  return is_valid && dialect != nullptr && dialect->read_rules != nullptr ? dialect : nullptr;
}

/* Returns the path of a file of the agent's whose server takes precedence over the imported one. */
static char *
find_override (const CribDialect *dialect, const CribRuleQuery *query, bool is_project_server)
{
  g_auto (GStrv) user_key = crib_dialect_dup_container_key (dialect, query->settings, nullptr);
  json_object *user_servers = crib_document_find (query->settings, user_key);
  json_object *project =
    dialect->has_project_scope ? crib_rules_get_claude_project (query) : nullptr;

  if (json_object_object_get (json_object_object_get (project, dialect->container), query->name)
      != nullptr)
    return g_strdup (query->settings_path);
  if (is_project_server)
    return nullptr;
  return json_object_object_get (user_servers, query->name) != nullptr
           ? g_strdup (query->settings_path)
           : crib_dialect_find_override (dialect, query);
}

G_GNUC_PRINTF (3, 4)
static json_object *
create_block (const char *kind, const char *name, const char *format, ...)
{
  g_autoptr (GString) message = g_string_new (nullptr);
  json_object *block = json_object_new_object ();
  va_list args;

  g_string_printf (message, "MCP server \"%s\" is not used: ", name);
  va_start (args, format);
  g_string_append_vprintf (message, format, args);
  va_end (args);

  g_autofree char *valid = g_utf8_make_valid (g_string_append_c (message, '.')->str, -1);
  crib_json_set_string (block, kind, valid);
  return block;
}

static json_object *
translate_rules (Origin *self, const char *name, bool is_project_server)
{
  json_object *root = crib_rule_files_load (self->files, (CribDocument){ self->path }, nullptr);
  const CribDialect *dialect = find_dialect (root);

  if (dialect == nullptr)
    return create_block ("error", name,
                         "%s is missing or is not of version %d. The user must run `toolcrib "
                         "setup` for this agent again",
                         self->path, ORIGIN_VERSION);

  g_autoptr (GError) error = nullptr;
  g_auto (CribRules) rules = crib_rules_create ();
  CribDocument document = { crib_json_get_string (root, "path"), dialect->syntax };
  CribRuleQuery query = {
    .files = self->files,
    .settings_path = document.path,
    .settings = crib_rule_files_load (self->files, document, &error),
    .project = self->cwd,
    .name = name,
    .entry = json_object_object_get (json_object_object_get (root, "entries"), name),
  };
  g_autofree char *override = find_override (dialect, &query, is_project_server);

  if (override != nullptr)
    return create_block ("off", name, "%s overrides it", override);
  if (query.settings == nullptr || !dialect->read_rules (&query, &rules, &error))
    return create_block ("error", name,
                         "%s. The user can change that, or run `toolcrib setup %s --undo` so that "
                         "%s runs the server itself",
                         error->message, dialect->name, dialect->title);
  return rules.is_off
           ? create_block ("off", name, "the settings of %s turn it off here", dialect->title)
           : crib_rules_create_policy (&rules, name);
}

static json_object *
translate_all_rules (Origin *self)
{
  json_object *translation = json_object_new_object ();
  g_autoptr (json_object) names = json_object_new_object (); /* by group */

  for (GStrv path = self->server_files; *path != nullptr; path++)
    {
      CribSpan text;

      /* The gateway reports an unreadable or invalid file, and then uses no server. */
      g_autoptr (GPtrArray) configs =
        crib_rule_files_read (self->files, *path, &text, nullptr) && text.length > 0
          ? crib_server_configs_parse (text, *path, nullptr)
          : nullptr;

      for (guint i = 0; configs != nullptr && i < configs->len; i++)
        {
          const char *group = crib_server_config_get_group (configs->pdata[i]);
          const char *name = crib_server_config_get_name (configs->pdata[i]);

          /* As in the gateway, a later entry replaces only one of the same name. */
          if (!g_str_equal (crib_json_get_string (names, group) ?: name, name))
            continue;
          crib_json_set_string (names, group, name);
          json_object_object_add (translation, group,
                                  translate_rules (self, name, path != self->server_files));
        }
    }
  return translation;
}

static void
server_rules_free (gpointer data)
{
  CribServerRules *rules = data;

  crib_settings_clear_policy (&rules->policy);
  g_free (rules);
}

static GStrv
dup_list (json_object *table, const char *name)
{
  return crib_toml_dup_strings (json_object_object_get (table, name)) ?: g_new0 (char *, 1);
}

/* Returns whether the rules have changed, which most changes to the agent's files do not cause. */
static bool
update_rules (Origin *self)
{
  g_autoptr (json_object) translation = translate_all_rules (self);

  if (json_object_equal (translation, self->translation))
    return false;
  g_hash_table_remove_all (self->public.servers);
  json_object_put (self->translation);
  self->translation = g_steal_pointer (&translation);
  json_object_object_foreach (self->translation, group, table)
    {
      const char *error_message = crib_json_get_string (table, "error");
      const CribServerRules rules = {
        { dup_list (table, "deny"), dup_list (table, "ask"), dup_list (table, "allow"),
          dup_list (table, "allow_read_only") },
        error_message ?: crib_json_get_string (table, "off"),
        error_message != nullptr,
      };

      g_hash_table_insert (self->public.servers, group, g_memdup2 (&rules, sizeof rules));
    }
  return true;
}

static bool
refresh_rules (CribImportedRules *rules)
{
  Origin *self = (Origin *) rules;

  return crib_rule_files_refresh (self->files) && update_rules (self);
}

CribImportedRules *
crib_origin_load_rules (const char *directory, const char *cwd)
{
  Origin *self = g_new (Origin, 1);
  g_autofree char *absolute = g_canonicalize_filename (directory, nullptr);
  g_autofree char *own_path = g_build_filename (absolute, "mcp.json", nullptr);
  g_autofree char *user_path =
    g_canonicalize_filename ("../" CRIB_ORIGIN_USER_DIRECTORY "/mcp.json", absolute);

  *self = (Origin){
    { refresh_rules, g_hash_table_new_full (g_str_hash, g_str_equal, nullptr, server_rules_free) },
    g_build_filename (absolute, CRIB_ORIGIN_FILE, nullptr),
    g_strdup (cwd),
    .files = crib_rule_files_new (),
  };

  json_object *root = crib_rule_files_load (self->files, (CribDocument){ self->path }, nullptr);
  char *paths[] = { user_path, own_path, nullptr };
  self->server_files =
    g_strdupv (crib_json_get_string (root, "project") != nullptr ? paths : paths + 1);
  update_rules (self);
  return &self->public;
}

void
crib_origin_free_rules (CribImportedRules *rules)
{
  Origin *self = (Origin *) rules;

  g_hash_table_unref (rules->servers);
  g_free (self->path);
  g_free (self->cwd);
  g_strfreev (self->server_files);
  crib_rule_files_free (self->files);
  json_object_put (self->translation);
  g_free (self);
}

GStrv
crib_origin_get_server_files (CribImportedRules *rules)
{
  return ((Origin *) rules)->server_files;
}

#include "frontend/cli/setup/import.h"

#include "base/error.h"
#include "frontend/cli/setup/conversion.h"
#include "frontend/cli/setup/editor-state.h"
#include "frontend/cli/setup/entry.h"
#include "frontend/cli/setup/origin.h"
#include "source/mcp/server-config.h"

#include <stdio.h>
#include <unistd.h>

typedef struct
{
  CribSetup *setup;
  const CribSetupRecord *record;
  bool should_move;
  GStrv projects;
  json_object *variables; /* the names that the moved servers need */

  /* Each maps a project's path, or "" for the user, to an object of the agent's entries by name. */
  json_object *moved, *moved_now;

  CribRuleFiles *files;
  json_object *own_servers; /* of toolcrib's mcp.json, which run beside the moved ones */
  json_object *disabled; /* of crib_editor_state_list_disabled(); nullptr with `disabled_error` */
  const GError *disabled_error;
} Import;

/* Returns the projects that the settings file knows, and the working directory. */
static GStrv
list_projects (const CribSetup *setup)
{
  g_auto (GStrv) known =
    crib_document_list_names (json_object_object_get (setup->settings, "projects"));
  g_autoptr (GStrvBuilder) projects = g_strv_builder_new ();

  for (GStrv project = known; *project != nullptr; project++)
    if (g_path_is_absolute (*project) && !g_str_equal (*project, setup->cli->cwd))
      g_strv_builder_add (projects, *project);
  g_strv_builder_add (projects, setup->cli->cwd);
  return g_strv_builder_end (projects);
}

static json_object *
get_scope (json_object *scopes, const char *project)
{
  return json_object_object_get (scopes, project ?: "");
}

static CribRuleQuery
create_query (const Import *import, const char *project, const char *name, json_object *entry)
{
  const CribSetup *setup = import->setup;

  return (CribRuleQuery){ import->files, setup->path, setup->settings, project, name, entry };
}

/* Fails if @project would treat a server of the user's in a way that toolcrib cannot follow. */
static bool
check_project (const Import *import, const CribRuleQuery *query, GError **error)
{
  const CribDialect *dialect = import->setup->dialect;
  g_autofree char *override = crib_dialect_find_override (dialect, query);
  g_auto (CribRules) rules = crib_rules_create ();

  return override != nullptr ? crib_set_error_failed (error, "%s overrides it", override)
                             : dialect->read_rules (query, &rules, error);
}

/* Fails if another server in @servers would give its tools the same names as the server @name. */
static bool
check_name (const char *name, json_object *servers, GError **error)
{
  g_autofree char *group = crib_rules_dup_group (name);
  g_auto (GStrv) other_names = crib_document_list_names (servers);

  for (GStrv other = other_names; *other != nullptr; other++)
    {
      g_autofree char *other_group = crib_rules_dup_group (*other);

      if (g_str_equal (group, other_group) && !g_str_equal (name, *other))
        return crib_set_error_failed (
          error, "its tools would have the same names as those of \"%s\"", *other);
    }
  return true;
}

/* Validates @converted, and sets @may_need_login if OAuth applies to it. */
static bool
check_converted_entry (const char *name,
                       json_object *converted,
                       bool *may_need_login,
                       GError **error)
{
  g_autoptr (json_object) file = json_object_new_object ();
  g_autofree char *program =
    g_path_get_basename (crib_json_get_string (converted, "command") ?: "");

  if (g_str_equal (program, "toolcrib"))
    return crib_set_error_failed (error, "it is toolcrib");
  if (strstr (name, "__") != nullptr)
    return crib_set_error_failed (error, "a rule could not tell its name, with __, from a tool's");

  json_object *servers = json_object_new_object ();
  json_object_object_add (file, "mcpServers", servers);
  json_object_object_add (servers, name, json_object_get (converted));

  g_autoptr (GPtrArray) configs =
    crib_server_configs_parse (crib_span (crib_json_print (file)), "toolcrib rejects it", error);
  if (configs == nullptr)
    return false;

  const CribServerConfig *config = configs->pdata[0];
  const CribServerEndpoint *endpoint = crib_server_config_get_endpoint (config);
  if (endpoint == nullptr)
    return crib_set_error_failed (error, "%s",
                                  crib_server_config_get_error (config) ?: "it is off");
  *may_need_login = endpoint->oauth_entry != nullptr;
  return true;
}

/* Fails with the reason if the server cannot move with all its protections. */
static bool
check_server (const Import *import,
              const char *project,
              const char *name,
              json_object *entry,
              bool *may_need_login,
              GError **error)
{
  CribRuleQuery query = create_query (import, project, name, entry);
  g_auto (CribRules) rules = crib_rules_create ();
  g_autoptr (json_object) variables = json_object_new_array ();
  g_autoptr (json_object) converted =
    crib_setup_convert_entry (import->setup->dialect, entry, variables, error);

  if (converted == nullptr || !check_converted_entry (name, converted, may_need_login, error)
      || !check_name (name, import->own_servers, error)
      || !check_name (name, get_scope (import->moved, nullptr), error)
      || !check_name (name, get_scope (import->moved, project), error)
      || !import->setup->dialect->read_rules (&query, &rules, error))
    return false;
  if (rules.is_off)
    return crib_set_error_failed (error, "it is off");
  if (import->disabled == nullptr)
    return crib_set_error_failed (error, "%s", import->disabled_error->message);
  if (crib_json_get_string (import->disabled, name) != nullptr)
    return crib_set_error_failed (error, "it is off in %s",
                                  crib_json_get_string (import->disabled, name));
  for (GStrv other = import->projects; project == nullptr && *other != nullptr; other++)
    {
      query.project = *other;
      if (!check_project (import, &query, error))
        return false;
    }
  return true;
}

static char *
dup_scope_directory (const CribSetup *setup, const char *project)
{
  return project != nullptr
           ? crib_setup_dup_directory (setup->directory, "project", project)
           : g_build_filename (setup->directory, CRIB_ORIGIN_USER_DIRECTORY, nullptr);
}

static void
add_login_note (CribSetup *setup, const char *project, const char *name)
{
  g_autofree char *directory = dup_scope_directory (setup, project);
  g_autofree char *quoted_directory = g_shell_quote (directory);
  g_autofree char *quoted_name = g_shell_quote (name);

  crib_setup_add_note (setup, "  If it needs a login: toolcrib server login %s --imported %s",
                       quoted_name, quoted_directory);
}

static void
select_server (Import *import, const char *project, const char *name, json_object *entry)
{
  CribSetup *setup = import->setup;
  g_autofree char *label = g_strjoin (" of ", name, project, nullptr);
  g_auto (GStrv) key = crib_setup_dup_server_key (setup, project, name);
  g_autoptr (GError) error = nullptr;
  bool may_need_login = false;

  if (!check_server (import, project, name, entry, &may_need_login, &error))
    crib_setup_add_note (setup, "Stays: %s (%s)", label, error->message);
  else if (!import->should_move)
    crib_setup_add_note (setup, "--import would move: %s", label);
  else
    {
      json_object_object_add (get_scope (import->moved, project), name, json_object_get (entry));
      json_object_object_add (get_scope (import->moved_now, project), name,
                              json_object_get (entry));
      crib_setup_set_value (setup, key, nullptr);
      crib_setup_add_note (setup, "Moves: %s", label);
      if (may_need_login)
        add_login_note (setup, project, name);
    }
}

static void
select_servers (Import *import, const char *project)
{
  json_object *servers = crib_setup_get_servers (import->setup, project);
  json_object *moved = crib_setup_record_dup_servers (import->record, project);
  g_auto (GStrv) names = crib_document_list_names (servers);

  json_object_object_add (import->moved, project ?: "", moved);
  json_object_object_add (import->moved_now, project ?: "", json_object_new_object ());

  /* An interrupted import, or the user, may have left a recorded server in the file. */
  for (GStrv name = names; *name != nullptr; name++)
    json_object_object_del (moved, *name);
  for (GStrv name = names; *name != nullptr; name++)
    if (!g_str_equal (*name, CRIB_SETUP_ENTRY_NAME))
      select_server (import, project, *name, json_object_object_get (servers, *name));
}

static void
report_shared_servers (const Import *import)
{
  CribSetup *setup = import->setup;
  const CribRuleQuery query = create_query (import, nullptr, nullptr, nullptr);

  for (const char *const *file = setup->dialect->project_files; *file != nullptr; file++)
    {
      g_autofree char *path = g_build_filename (setup->cli->cwd, *file, nullptr);
      g_auto (GStrv) names =
        crib_document_list_names (crib_dialect_load_project_servers (setup->dialect, &query, path));

      for (GStrv name = names; *name != nullptr; name++)
        crib_setup_add_note (setup, "Stays: %s (a repository may share %s)", *name, path);
    }
}

static json_object *
load_servers (const char *directory, GError **error)
{
  g_autofree char *path = g_build_filename (directory, "mcp.json", nullptr);
  g_autoptr (json_object) file =
    crib_document_load ((CribDocument){ path, CRIB_SYNTAX_JSON_WITH_COMMENTS }, error);

  return file != nullptr
           ? crib_document_copy (json_object_object_get (file, "mcpServers"), json_type_object)
           : nullptr;
}

/* Updates @servers, the content of the mcp.json of @project. The user may have edited or removed
 * an entry, so one that moved earlier is added only if @is_file_new.
 */
static void
update_servers (Import *import, const char *project, json_object *servers, bool is_file_new)
{
  g_auto (GStrv) agent_names =
    crib_document_list_names (crib_setup_get_servers (import->setup, project));

  for (GStrv name = agent_names; *name != nullptr; name++)
    json_object_object_del (servers, *name);
  json_object_object_foreach (get_scope (import->moved, project), name, entry)
    {
      g_autoptr (json_object) converted =
        crib_setup_convert_entry (import->setup->dialect, entry, import->variables, nullptr);

      if (is_file_new
          || json_object_object_get (get_scope (import->moved_now, project), name) != nullptr)
        json_object_object_add (servers, name, g_steal_pointer (&converted));
    }
}

static bool
plan_files (Import *import, const char *project, const char *directory, GError **error)
{
  CribSetup *setup = import->setup;
  g_autofree char *origin_path = g_build_filename (directory, CRIB_ORIGIN_FILE, nullptr);
  g_autofree char *servers_path = g_build_filename (directory, "mcp.json", nullptr);
  g_autofree char *origin =
    crib_origin_format (setup->dialect, setup->path, project, get_scope (import->moved, project));
  g_autoptr (json_object) file =
    crib_document_load ((CribDocument){ servers_path, CRIB_SYNTAX_JSON_WITH_COMMENTS }, error);
  bool is_file_new = !g_file_test (servers_path, G_FILE_TEST_EXISTS);

  if (file == nullptr)
    return false;

  json_object *old_servers = json_object_object_get (file, "mcpServers");
  json_object *servers = crib_document_copy (old_servers, json_type_object);
  update_servers (import, project, servers, is_file_new);

  bool has_changed = !json_object_equal (servers, old_servers);
  json_object_object_add (file, "mcpServers", servers);
  crib_json_set_string (setup->files, origin_path, origin);
  if (has_changed)
    crib_json_set_string (setup->files, servers_path, crib_json_print_pretty (file));
  return true;
}

static bool
needs_directory (const Import *import, const char *project)
{
  g_autofree char *directory = dup_scope_directory (import->setup, project);

  return json_object_object_length (get_scope (import->moved, project)) > 0
         || g_file_test (directory, G_FILE_TEST_EXISTS);
}

/* Plans the directory of @project, or of the user for nullptr, and the entry that refers to it. */
static bool
plan_scope (Import *import, const char *project, GError **error)
{
  g_autofree char *directory = dup_scope_directory (import->setup, project);

  return plan_files (import, project, directory, error)
         && crib_setup_plan_entry (import->setup, project, directory, import->variables, error);
}

bool
crib_setup_plan_servers (CribSetup *setup,
                         const CribSetupRecord *record,
                         bool should_move,
                         GError **error)
{
  g_auto (GStrv) projects = list_projects (setup);
  g_autoptr (json_object) variables = json_object_new_array ();
  g_autoptr (json_object) moved = json_object_new_object ();
  g_autoptr (json_object) moved_now = json_object_new_object ();
  g_autoptr (CribRuleFiles) files = crib_rule_files_new ();
  g_autoptr (GError) disabled_error = nullptr;
  g_autoptr (json_object) disabled =
    crib_editor_state_list_disabled (files, setup->dialect->name, &disabled_error);
  g_autoptr (json_object) own_servers = load_servers (setup->agent_dir, nullptr);
  Import import = { setup,     record, should_move, projects, variables,     moved,
                    moved_now, files,  own_servers, disabled, disabled_error };
  guint scope_count = setup->dialect->has_project_scope ? g_strv_length (projects) : 0;

  select_servers (&import, nullptr);

  /* A project's directory refers to the user's. */
  bool needs_user_directory = needs_directory (&import, nullptr);
  for (guint i = 0; i < scope_count; i++)
    {
      select_servers (&import, projects[i]);
      needs_user_directory |= needs_directory (&import, projects[i]);
    }
  report_shared_servers (&import);

  if (!(needs_user_directory ? plan_scope (&import, nullptr, error)
                             : crib_setup_plan_entry (setup, nullptr, nullptr, variables, error)))
    return false;
  for (guint i = 0; i < scope_count; i++)
    if (needs_directory (&import, projects[i]) && !plan_scope (&import, projects[i], error))
      return false;
  return true;
}

static bool
is_converted_entry (const CribSetup *setup, json_object *candidate, json_object *originals)
{
  g_autoptr (json_object) variables = json_object_new_array ();

  for (gsize i = 0; i < json_object_array_length (originals); i++)
    {
      g_autoptr (json_object) converted = crib_setup_convert_entry (
        setup->dialect, json_object_array_get_idx (originals, i), variables, nullptr);

      if (json_object_equal (candidate, converted))
        return true;
    }
  return false;
}

static void
delete_scope_directory (CribSetup *setup, const char *directory, json_object *originals)
{
  g_autoptr (json_object) servers = load_servers (directory, nullptr);
  g_auto (GStrv) names = crib_document_list_names (servers);
  g_autoptr (GDir) listing = g_dir_open (directory, 0, nullptr);
  bool is_edited = servers == nullptr;

  for (GStrv name = names; *name != nullptr; name++)
    is_edited |= !is_converted_entry (setup, json_object_object_get (servers, *name), originals);
  if (is_edited)
    {
      g_autofree char *suffix = g_path_get_basename (directory);
      g_autofree char *path = g_build_filename (directory, "mcp.json", nullptr);
      g_autofree char *copy = g_strdup_printf ("%s-%s-%" G_GINT64_FORMAT ".json", setup->directory,
                                               suffix, g_get_real_time () / G_USEC_PER_SEC);
      bool is_renamed = rename (path, copy) == 0;

      crib_setup_add_note (setup, "Your edits of the imported servers are kept in %s",
                           is_renamed ? copy : path);
      if (!is_renamed)
        return;
    }
  for (const char *name; listing != nullptr && (name = g_dir_read_name (listing)) != nullptr;)
    {
      g_autofree char *path = g_build_filename (directory, name, nullptr);

      /* A prefix also matches the temporary file of an interrupted write. */
      if (g_str_has_prefix (name, "mcp.json") || g_str_has_prefix (name, CRIB_ORIGIN_FILE))
        unlink (path);
    }
  rmdir (directory);
}

void
crib_setup_delete_imported_files (CribSetup *setup, const CribSetupRecord *record)
{
  g_autoptr (json_object) originals = crib_setup_record_list_entries (record);
  g_autoptr (GDir) listing = g_dir_open (setup->directory, 0, nullptr);

  for (const char *name; listing != nullptr && (name = g_dir_read_name (listing)) != nullptr;)
    {
      g_autofree char *path = g_build_filename (setup->directory, name, nullptr);

      if (g_file_test (path, G_FILE_TEST_IS_DIR))
        delete_scope_directory (setup, path, originals);
      else if (g_str_has_prefix (name, "record.json."))
        unlink (path);
    }
}

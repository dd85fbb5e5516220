/* The checks of `toolcrib doctor` on the agents that start toolcrib. */
#include "frontend/cli/doctor.h"

#include "frontend/cli/setup/entry.h"
#include "frontend/cli/setup/origin.h"

static void
check_codex_variables (CribDoctor *doctor, const CribSetup *setup, json_object *entry)
{
  json_object *args = crib_json_get (entry, "args", json_type_array);

  if (args == nullptr)
    return;

  g_auto (GStrv) withheld = crib_setup_list_withheld_variables (setup->cli, entry, args);
  g_autofree char *names = g_strjoinv (", ", withheld);
  CribHealth health = CRIB_HEALTH_WARNING;

  /* Only a variable that is set makes toolcrib behave differently under Codex. */
  for (GStrv name = withheld; *name != nullptr; name++)
    if (g_getenv (*name) != nullptr)
      health = CRIB_HEALTH_FAILED;
  if (withheld[0] != nullptr)
    crib_doctor_report_finding (
      doctor, "codex", health,
      "%s: env_vars of mcp_servers.toolcrib lacks %s. Run `toolcrib setup codex`.", setup->path,
      names);
}

/* Reports the servers in toolcrib's file @path that are also in @servers, from @servers_path. */
static void
check_duplicates (CribDoctor *doctor,
                  const char *agent,
                  json_object *servers,
                  const char *servers_path,
                  const char *path)
{
  g_autoptr (json_object) file =
    crib_document_load ((CribDocument){ path, CRIB_SYNTAX_JSON_WITH_COMMENTS }, nullptr);
  json_object *served = json_object_object_get (file, "mcpServers");
  g_auto (GStrv) names = crib_document_list_names (served);

  for (GStrv name = names; *name != nullptr; name++)
    if (json_object_object_get (servers, *name) != nullptr
        && !g_str_equal (*name, CRIB_SETUP_ENTRY_NAME))
      crib_doctor_report_finding (doctor, agent, CRIB_HEALTH_WARNING,
                                  "the server %s is configured twice, in %s and in %s. Remove one.",
                                  *name, servers_path, path);
}

/* Reports the servers in @directory that are blocked when the agent runs in @cwd. */
static void
check_imported_rules (CribDoctor *doctor, const char *agent, const char *directory, const char *cwd)
{
  CribImportedRules *imported = crib_origin_load_rules (directory, cwd);
  GHashTableIter iter;

  g_hash_table_iter_init (&iter, imported->servers);
  for (gpointer data; g_hash_table_iter_next (&iter, nullptr, &data);)
    {
      const CribServerRules *rules = data;

      if (rules->is_error)
        crib_doctor_report_finding (doctor, agent, CRIB_HEALTH_FAILED, "in %s: %s", cwd,
                                    rules->block_message);
    }
  crib_origin_free_rules (imported);
}

/* Checks toolcrib's entry for the user or for @project. Returns false if there is none. */
static bool
check_entry (CribDoctor *doctor, const CribSetup *setup, const char *project)
{
  json_object *servers = crib_setup_get_servers (setup, project);
  json_object *entry = json_object_object_get (servers, CRIB_SETUP_ENTRY_NAME);
  const char *program = crib_setup_get_entry_program (entry), *agent = setup->dialect->name;

  if (program == nullptr || !crib_json_get_boolean (entry, "enabled", true))
    return false;

  const char *imported = crib_setup_get_entry_option (entry, "--imported");
  const char *configured = crib_setup_get_entry_option (entry, "--mcp-config");
  g_autofree char *found = g_find_program_in_path (program);
  g_autofree char *default_path = g_build_filename (
    crib_setup_get_entry_option (entry, "--agent-dir") ?: setup->agent_dir, "mcp.json", nullptr);

  if (found == nullptr)
    crib_doctor_report_finding (
      doctor, agent, CRIB_HEALTH_FAILED,
      "%s starts %s, which has moved or is gone. Run `toolcrib setup %s`.", setup->path, program,
      agent);
  check_duplicates (doctor, agent, servers, setup->path, configured ?: default_path);
  if (imported != nullptr)
    {
      g_autofree char *path = g_build_filename (imported, "mcp.json", nullptr);
      g_autoptr (GError) error = nullptr;
      g_autoptr (json_object) file =
        crib_document_load ((CribDocument){ path, CRIB_SYNTAX_JSON_WITH_COMMENTS }, &error);

      if (file == nullptr)
        crib_doctor_report_finding (doctor, agent, CRIB_HEALTH_FAILED, "%s", error->message);
      else if (!g_file_test (path, G_FILE_TEST_EXISTS))
        crib_doctor_report_finding (doctor, agent, CRIB_HEALTH_FAILED,
                                    "%s is missing. Run `toolcrib setup %s`.", path, agent);
      check_imported_rules (doctor, agent, imported, project ?: setup->cli->cwd);
      check_duplicates (doctor, agent, servers, setup->path, path);
      check_duplicates (doctor, agent, json_object_object_get (file, "mcpServers"), path,
                        configured ?: default_path);
    }
  if (g_str_equal (agent, "codex"))
    check_codex_variables (doctor, setup, entry);
  return true;
}

static void
check_mcp_client (CribDoctor *doctor, CribSetup *setup)
{
  guint initial_count = doctor->finding_count;
  bool has_entry = check_entry (doctor, setup, nullptr);
  g_auto (GStrv) projects = crib_document_list_names (
    setup->dialect->has_project_scope ? json_object_object_get (setup->settings, "projects")
                                      : nullptr);

  for (GStrv project = projects; *project != nullptr; project++)
    has_entry |= check_entry (doctor, setup, *project);
  if (has_entry && doctor->finding_count == initial_count)
    crib_doctor_report_finding (doctor, setup->dialect->name, CRIB_HEALTH_OK, "%s", setup->path);
}

static void
check_pi (CribDoctor *doctor, const CribSetup *setup)
{
  json_object *packages = json_object_object_get (setup->settings, "packages");

  for (gsize i = 0; i < crib_json_get_array_length (packages); i++)
    if (crib_setup_is_missing_package (crib_document_get_element (packages, i)))
      crib_doctor_report_finding (
        doctor, "pi", CRIB_HEALTH_FAILED,
        "%s loads %s, which has moved or is gone. Run `toolcrib setup pi`.", setup->path,
        crib_document_get_element (packages, i));
}

void
crib_doctor_check_agents (CribDoctor *doctor, CribCli *cli)
{
  for (const CribDialect *dialect = crib_dialects; dialect->name != nullptr; dialect++)
    {
      g_autoptr (CribSetup) setup = crib_setup_new (cli, dialect);
      g_autoptr (GError) error = nullptr;

      setup->settings = crib_document_load (crib_setup_get_document (setup), &error);
      if (setup->settings == nullptr)
        crib_doctor_report_finding (doctor, dialect->name, CRIB_HEALTH_WARNING, "not checked: %s",
                                    error->message);
      else if (dialect->container == nullptr)
        check_pi (doctor, setup);
      else
        check_mcp_client (doctor, setup);
    }
}

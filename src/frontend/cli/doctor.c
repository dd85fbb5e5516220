/* toolcrib doctor: tests each part of the installation, and prints a remedy for each failure. */
#include "frontend/cli/doctor.h"

#include "base/json-writer.h"
#include "frontend/cli/policy-check.h"
#include "search/semantic/encoder.h"
#include "source/mcp/gateway.h"

static void
check_model (CribDoctor *doctor)
{
  g_autofree char *directory = crib_model_dup_directory ();
  g_autoptr (GError) error = nullptr;
  g_autoptr (CribSearch) search = crib_search_new (true, nullptr, nullptr, &error);

  if (search != nullptr && !crib_model_verify_files (directory, &error)
      && g_error_matches (error, G_FILE_ERROR, G_FILE_ERROR_NOENT))
    {
      crib_doctor_report_finding (doctor, "model", CRIB_HEALTH_WARNING,
                                  "%s Until then, search is lexical only.", error->message);
      return;
    }

  g_autoptr (CribEncoder) encoder =
    error == nullptr ? crib_encoder_new (directory, &error) : nullptr;
  if (encoder != nullptr)
    crib_doctor_report_finding (doctor, "model", CRIB_HEALTH_OK, "%s", directory);
  else
    crib_doctor_report_finding (doctor, "model", CRIB_HEALTH_FAILED, "%s", error->message);
}

static void
check_settings (CribDoctor *doctor, const CribSettings *settings)
{
  if (settings->error != nullptr)
    crib_doctor_report_finding (doctor, "settings", CRIB_HEALTH_FAILED, "%s", settings->error);
  if (settings->xsettings_error != nullptr)
    crib_doctor_report_finding (doctor, "settings", CRIB_HEALTH_FAILED, "%s",
                                settings->xsettings_error);
  if (settings->error == nullptr && settings->xsettings_error == nullptr)
    crib_doctor_report_finding (doctor, "settings", CRIB_HEALTH_OK, "%s", settings->agent_dir);
}

/* An untrusted project or a shadowed definition may be intentional, so it is only a warning. */
static void
on_finding (const CribFinding *finding, gpointer doctor)
{
  bool is_warning =
    finding->kind == CRIB_FINDING_UNTRUSTED || finding->kind == CRIB_FINDING_SHADOWED;

  crib_doctor_report_finding (doctor, "definitions",
                              is_warning ? CRIB_HEALTH_WARNING : CRIB_HEALTH_FAILED, "%s",
                              finding->message);
}

static void
check_definitions (CribDoctor *doctor, CribCli *cli, const CribSettings *settings)
{
  CribCommandsOptions options = crib_cli_get_runtime_options (cli).commands;
  guint initial_count = doctor->finding_count;
  guint count = crib_commands_check (&options, settings, on_finding, doctor);

  if (doctor->finding_count == initial_count)
    crib_doctor_report_finding (doctor, "definitions", CRIB_HEALTH_OK, "%u found%s", count,
                                count == 0 ? ". `toolcrib new` and `toolcrib enable` add one."
                                           : "");
}

static void
on_server_checked (const char *server, guint tool_count, const char *error_message, gpointer doctor)
{
  if (error_message != nullptr)
    crib_doctor_report_finding (doctor, "servers", CRIB_HEALTH_FAILED, "%s", error_message);
  else
    crib_doctor_report_finding (doctor, "servers", CRIB_HEALTH_OK, "%s has %u tool%s", server,
                                tool_count, tool_count == 1 ? "" : "s");
}

static void
check_servers (CribDoctor *doctor, CribCli *cli, const CribSettings *settings)
{
  guint initial_count = doctor->finding_count;

  crib_gateway_check (cli->mcp_configs, cli->cwd, settings, on_server_checked, doctor);
  if (doctor->finding_count == initial_count)
    crib_doctor_report_finding (doctor, "servers", CRIB_HEALTH_OK, "no MCP server is enabled");
}

static void
report_unmatched_rule (const char *message, bool is_error, gpointer doctor)
{
  crib_doctor_report_finding (doctor, "policy", is_error ? CRIB_HEALTH_FAILED : CRIB_HEALTH_WARNING,
                              "%s", message);
}

static int
run_doctor_command (CribCli *cli)
{
  if (!crib_cli_parse_arguments (cli, nullptr, 0, 0))
    return CRIB_EXIT_USAGE;

  g_autoptr (CribSettings) settings = crib_settings_new (cli->agent_dir);
  g_autoptr (GString) json = cli->json ? crib_json_new_array () : nullptr;
  CribDoctor doctor = { json };

  crib_doctor_check_cell (&doctor, cli);
  crib_doctor_check_node (&doctor);
  check_model (&doctor);
  check_settings (&doctor, settings);
  check_definitions (&doctor, cli, settings);
  check_servers (&doctor, cli, settings);
  crib_cli_check_policy (cli, report_unmatched_rule, &doctor);
  crib_doctor_check_agents (&doctor, cli);
  if (cli->json)
    crib_cli_print_json (crib_json_end_array (json));
  return doctor.failure_count > 0 ? CRIB_EXIT_FAILURE : CRIB_EXIT_SUCCESS;
}

const CribCommand crib_command_doctor = { "doctor", "", "Check the installation, and suggest fixes",
                                          run_doctor_command };

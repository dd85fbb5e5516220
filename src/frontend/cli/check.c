/* toolcrib check: reports errors in the definitions and settings. It runs no tool. */
#include "frontend/cli/cli.h"

#include "base/json-writer.h"
#include "frontend/cli/policy-check.h"

typedef struct
{
  GString *findings; /* an open array with --json; else nullptr, and they are printed at once */
  guint error_count;
} Report;

static void
append_finding (Report *report, const char *kind, const char *message, bool is_error)
{
  report->error_count += is_error;
  if (report->findings == nullptr)
    {
      crib_cli_print_line ("%s", message);
      return;
    }

  crib_json_begin_object (report->findings, nullptr);
  crib_json_write_string (report->findings, "kind", kind);
  crib_json_write_string (report->findings, "message", message);
  crib_json_end_object (report->findings);
}

static void
add_finding (const CribFinding *finding, gpointer report)
{
  static const char *const kinds[] = {
    [CRIB_FINDING_BROKEN] = "broken",
    [CRIB_FINDING_MISSING] = "missing",
    [CRIB_FINDING_UNTRUSTED] = "untrusted",
    [CRIB_FINDING_SHADOWED] = "shadowed",
  };

  append_finding (report, kinds[finding->kind], finding->message,
                  finding->kind != CRIB_FINDING_SHADOWED);
}

static void
add_unmatched_rule (const char *message, bool is_error, gpointer report)
{
  append_finding (report, "unmatched", message, is_error);
}

static int
run_check_command (CribCli *cli)
{
  if (!crib_cli_parse_arguments (cli, nullptr, 0, 0))
    return CRIB_EXIT_USAGE;

  g_autoptr (CribSettings) settings = crib_settings_new (cli->agent_dir);
  g_autoptr (GString) findings = cli->json ? crib_json_new_array () : nullptr;
  CribCommandsOptions options = crib_cli_get_runtime_options (cli).commands;
  Report report = { findings };

  if (settings->error != nullptr)
    append_finding (&report, "broken", settings->error, true);
  if (settings->xsettings_error != nullptr)
    append_finding (&report, "broken", settings->xsettings_error, true);
  crib_cli_check_policy (cli, add_unmatched_rule, &report);

  guint count = crib_commands_check (&options, settings, add_finding, &report);
  if (cli->json)
    {
      g_autoptr (GString) json = crib_json_new_object ();

      crib_json_write_integer (json, "definitions", count);
      crib_json_write_raw (json, "findings",
                           crib_span_from_gstring (crib_json_end_array (findings)));
      crib_cli_print_json (crib_json_end_object (json));
    }
  else
    crib_cli_print_line ("%u definition%s, %u problem%s.", count, count == 1 ? "" : "s",
                         report.error_count, report.error_count == 1 ? "" : "s");
  return report.error_count > 0 ? CRIB_EXIT_FAILURE : CRIB_EXIT_SUCCESS;
}

const CribCommand crib_command_check = { "check", "",
                                         "Find broken, shadowed and untrusted definitions",
                                         run_check_command };

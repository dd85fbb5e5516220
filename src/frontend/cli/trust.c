/* toolcrib trust: grants or revokes trust in a project's definitions. */
#include "frontend/cli/cli.h"

#include "base/json-writer.h"
#include "config/trust.h"

static int
run_trust_command (CribCli *cli)
{
  gboolean revoke = false;
  const GOptionEntry entries[] = {
    { "revoke", 0, 0, G_OPTION_ARG_NONE, &revoke, "Stop the project's tools from running",
      nullptr },
    G_OPTION_ENTRY_NULL,
  };

  if (!crib_cli_parse_arguments (cli, entries, 0, 1))
    return CRIB_EXIT_USAGE;

  g_autofree char *project = g_canonicalize_filename (cli->args[0] ?: ".", cli->cwd);
  g_autoptr (CribSettings) settings = crib_settings_new (cli->agent_dir);
  g_autofree char *directory = crib_commands_dup_directory (settings, project);
  g_autoptr (GError) error = nullptr;

  /* Trust in a deleted directory can be revoked, but a mistyped path must be an error. */
  if (!g_file_test (project, G_FILE_TEST_IS_DIR)
      && (!revoke
          || crib_trust_load (settings->agent_dir, project, nullptr) == CRIB_TRUST_UNDECIDED))
    return crib_cli_print_usage_error (cli, "%s is not a directory", project);
  if (!crib_trust_save (settings->agent_dir, project, !revoke, &error))
    return crib_cli_print_error ("%s", error->message);
  if (!revoke && crib_trust_load (settings->agent_dir, project, &error) != CRIB_TRUST_GRANTED)
    return crib_cli_print_error (
      "your trust is saved, but the tools stay off: %s.",
      error != nullptr ? error->message : "Pi does not trust this project. Use /trust in Pi");

  g_autoptr (GString) json = crib_json_new_object ();
  crib_json_write_string (json, "project", project);
  crib_json_write_boolean (json, "trusted", !revoke);
  if (cli->json)
    crib_cli_print_json (crib_json_end_object (json));
  else if (revoke)
    crib_cli_print_line ("The tools in %s no longer run.", directory);
  else
    crib_cli_print_line ("Trusted: the tools in %s may run, now and as they change.\n"
                         "To take that back, run `toolcrib trust --revoke` there.",
                         directory);
  return CRIB_EXIT_SUCCESS;
}

const CribCommand crib_command_trust = { "trust", "[DIR] [--revoke]",
                                         "Let a project's own tools run", run_trust_command };

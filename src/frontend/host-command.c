/* host-command.c: `toolcrib host`. */
#include "frontend/cli/cli.h"
#include "frontend/host/host.h"
#include "frontend/pi/pi.h"

#include <unistd.h>

static int
run_host_command (CribCli *cli)
{
  g_autofree char *node = nullptr;
  gboolean without_mcp = false, for_pi = false, pi_tools = false;
  const GOptionEntry entries[] = {
    { "node", 0, 0, G_OPTION_ARG_FILENAME, &node,
      "The Node binary for command tools that are scripts", "FILE" },
    { "no-mcp", 0, 0, G_OPTION_ARG_NONE, &without_mcp, "Use no upstream MCP server", nullptr },
    { "pi", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &for_pi, "Serve the Pi extension",
      nullptr },
    { "pi-tools", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &pi_tools,
      "Print the tools that the Pi extension registers", nullptr },
    G_OPTION_ENTRY_NULL,
  };

  if (!crib_cli_parse_arguments (cli, entries, 0, 0))
    return CRIB_EXIT_USAGE;
  if (pi_tools)
    {
      g_autofree char *definitions = crib_pi_dup_tool_definitions ();

      crib_cli_print_line ("%s", definitions);
      return CRIB_EXIT_SUCCESS;
    }
  if (isatty (STDIN_FILENO))
    return crib_cli_print_usage_error (cli, "this command serves the JS client, not a terminal");

  CribRuntimeOptions options = crib_cli_get_runtime_options (cli);
  options.commands.node = node;
  options.without_mcp = without_mcp || for_pi;

  g_autoptr (CribHost) host = crib_host_new (options);
  if (for_pi)
    crib_pi_serve (host);
  else
    crib_host_serve (host, &crib_client_service, host);
  return CRIB_EXIT_SUCCESS;
}

const CribCommand crib_command_host = { "host", "",
                                        "Serve the JS client on standard input and output",
                                        run_host_command };

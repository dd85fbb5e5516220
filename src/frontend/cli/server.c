/* toolcrib server: the table of its subcommands, and dispatch to one of them. */
#include "frontend/cli/cli.h"

#include <stdio.h>

#define PREFIX "server "

/* In the order of --help. The row X (NAME) refers to crib_command_server_NAME, whose name is
 * "server NAME".
 */
#define FOR_EACH_COMMAND(X) X (add) X (remove) X (list) X (login) X (logout)

#define DECLARE_COMMAND(name) extern const CribCommand crib_command_server_##name;
#define COMMAND_ADDRESS(name) &crib_command_server_##name,

FOR_EACH_COMMAND (DECLARE_COMMAND)

static const CribCommand *const commands[] = { FOR_EACH_COMMAND (COMMAND_ADDRESS) nullptr };

static void
print_help (FILE *stream)
{
  fputs ("Usage: toolcrib server COMMAND [OPTION...]\n\n", stream);
  for (const CribCommand *const *command = commands; *command != nullptr; command++)
    fprintf (stream, "  %-9s %s\n", (*command)->name + strlen (PREFIX), (*command)->summary);
  fputs ("\nSee `toolcrib server COMMAND --help` for a command's options.\n", stream);
}

static int
run_server_command (CribCli *cli)
{
  int arg_count = (int) g_strv_length (cli->args);
  int index = crib_cli_find_command_index (arg_count, cli->args);
  const char *name = index < arg_count ? cli->args[index] : nullptr;

  for (const CribCommand *const *command = commands; *command != nullptr; command++)
    if (g_strcmp0 ((*command)->name + strlen (PREFIX), name) == 0)
      {
        g_free (cli->args[index]);
        for (; index < arg_count; index++)
          cli->args[index] = cli->args[index + 1];
        cli->command = *command;
        return cli->command->run (cli);
      }

  bool is_help_request =
    g_strv_contains ((const char *[]){ "help", "--help", "-h", nullptr }, cli->args[arg_count - 1]);
  if (name != nullptr && !is_help_request)
    crib_cli_print_error ("unknown command \"server %s\"", name);
  print_help (is_help_request ? stdout : stderr);
  return is_help_request ? CRIB_EXIT_SUCCESS : CRIB_EXIT_USAGE;
}

const CribCommand crib_command_server = { "server", "COMMAND [OPTION...]",
                                          "Manage MCP servers and their logins",
                                          run_server_command };

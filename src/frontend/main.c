/* main.c: the table of subcommands, and dispatch to one of them. */
#include "base/utf8.h"
#include "frontend/cli/cli.h"
#include "frontend/cli/setup/origin.h"
#include "mcp/client/teardown.h"
#include "os/async-writer.h"

#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* In the order of --help. The row X (NAME) refers to crib_command_NAME, which its own file defines.
 */
/* clang-format off */
#define FOR_EACH_COMMAND(X) \
  X (exec) X (search) X (list) X (describe) X (call) X (check) X (new) X (enable) X (disable) X (trust) \
  X (server) X (mcp) X (host) X (model) X (setup) X (doctor) X (stats)
/* clang-format on */

#define DECLARE_COMMAND(name) extern const CribCommand crib_command_##name;
#define COMMAND_ADDRESS(name) &crib_command_##name,

FOR_EACH_COMMAND (DECLARE_COMMAND)

static const CribCommand *const commands[] = { FOR_EACH_COMMAND (COMMAND_ADDRESS) };

static void
print_help (FILE *stream)
{
  fputs ("Usage: toolcrib COMMAND [OPTION...]\n\nA tool runtime for coding agents.\n\n", stream);
  for (gsize i = 0; i < G_N_ELEMENTS (commands); i++)
    fprintf (stream, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
  fputs ("\nSee `toolcrib COMMAND --help` for a command's options.\n", stream);
}

/* g_get_current_dir() prefers $PWD, where `..` after a symlink names the wrong directory. */
static char *
resolve_cwd (void)
{
  g_unsetenv ("PWD");

  char *cwd = g_get_current_dir ();
  g_setenv ("PWD", cwd, true);
  return cwd;
}

static int
run_command (const CribCommand *command, int argc, char **argv, int command_index)
{
  CribCli cli = { .command = command, .args = g_new0 (char *, argc), .cwd = resolve_cwd () };

  for (int from = 0, to = 0; from < argc; from++)
    if (from != command_index)
      cli.args[to++] = g_strdup (argv[from]);

  int status = command->run (&cli);
  crib_teardown_wait_all ();
  crib_async_writer_flush (crib_async_writer_get_stderr (), CRIB_ASYNC_WRITER_EXIT_TIMEOUT_MS);
  if (fflush (stdout) != 0 || ferror (stdout))
    status = crib_cli_print_error ("could not write all of the output");

  g_strfreev (cli.args);
  g_strfreev (cli.tool_dirs);
  g_free (cli.agent_dir);
  g_strfreev ((GStrv) cli.mcp_configs);
  g_free (cli.imported_directory);
  g_clear_pointer (&cli.imported_rules, crib_origin_free_rules);
  g_free (cli.cwd);
  return status;
}

/* A socket would otherwise get the descriptor of a closed standard stream, and receive its output.
 * Each placeholder is opened in the opposite direction, so that using it fails with EBADF.
 */
static void
reserve_standard_descriptors (void)
{
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
    if (fcntl (fd, F_GETFD) < 0)
      open ("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

int
main (int argc, char **argv)
{
  const char *names[G_N_ELEMENTS (commands) + 1] = { nullptr };
  int command_index = crib_cli_find_command_index (argc, argv);

  reserve_standard_descriptors ();
  signal (SIGPIPE, SIG_IGN);
  signal (SIGXFSZ, SIG_IGN); /* a write past `ulimit -f` then fails with an error */
  signal (SIGCHLD, SIG_DFL); /* an inherited SIG_IGN would discard exit codes */

  /* Arguments and output are UTF-8 whatever the user's locale is. */
  setlocale (LC_CTYPE, "C.UTF-8");

  if (argc == 2 && g_str_equal (argv[1], "--version"))
    return puts ("toolcrib " CRIB_VERSION) < 0;
  if (command_index >= argc || g_str_equal (argv[command_index], "help"))
    {
      bool is_help_request =
        argc == 2 && g_strv_contains ((const char *[]){ "help", "--help", "-h", nullptr }, argv[1]);

      print_help (is_help_request ? stdout : stderr);
      return is_help_request ? CRIB_EXIT_SUCCESS : CRIB_EXIT_USAGE;
    }

  for (gsize i = 0; i < G_N_ELEMENTS (commands); i++)
    {
      names[i] = commands[i]->name;
      if (g_str_equal (names[i], argv[command_index]))
        return run_command (commands[i], argc, argv, command_index);
    }

  g_autofree char *suggestion = crib_suggest_names (argv[command_index], names, 1);
  crib_cli_print_error ("unknown command \"%s\". Try `toolcrib %s`.", argv[command_index],
                        suggestion != nullptr ? suggestion : "--help");
  return CRIB_EXIT_USAGE;
}

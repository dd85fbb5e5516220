/* cli.h: option parsing and I/O for all subcommands. main.c has the table of subcommands. */
#pragma once

#include "runtime/runtime.h"

enum : int
{
  CRIB_EXIT_SUCCESS = 0,
  CRIB_EXIT_FAILURE = 1,
  CRIB_EXIT_USAGE = 2,
};

typedef struct CribCli CribCli;

typedef struct
{
  const char *name;
  const char *synopsis; /* the arguments in the usage line, such as "NAME [INPUT]" */
  const char *summary;
  int (*run) (CribCli *cli); /* returns the exit status */
} CribCommand;

struct CribCli
{
  const CribCommand *command;

  /* After crib_cli_parse_arguments(), only the operands. */
  GStrv args;

  /* The common options. */
  char *agent_dir;
  GStrv tool_dirs;
  const char *const *mcp_configs; /* owned */
  char *imported_directory;
  gboolean json;

  CribImportedRules *imported_rules; /* of imported_directory, whose servers are in mcp_configs */
  char *cwd;
};

/* Returns the index of the subcommand in @argv, or at least @argc if there is none. Common options
 * may precede it. */
int crib_cli_find_command_index (int argc, char **argv);

/* Parses the common options and @entries, which may be nullptr, and checks the operand count. On
 * failure, prints a usage error and returns false. */
[[nodiscard]] bool crib_cli_parse_arguments (CribCli *cli,
                                             const GOptionEntry *entries,
                                             guint min_operands,
                                             guint max_operands);

/* Returns the runtime options that the common options select. They borrow from @cli. */
CribRuntimeOptions crib_cli_get_runtime_options (CribCli *cli);

[[nodiscard]] CribRuntime *crib_cli_create_runtime (CribCli *cli);

/* Refreshes @runtime and iterates the main loop until discovery ends for the server that may
 * provide the tool @name, or for all servers if @name is nullptr. */
void crib_cli_wait_for_discovery (CribRuntime *runtime, const char *name);

/* Returns a refreshed runtime that prints no warnings and has not waited for discovery. */
[[nodiscard]] CribRuntime *crib_cli_create_quiet_runtime (CribRuntimeOptions options);

/* Returns the tools that the policy does not deny, after discovery of all servers. */
[[nodiscard]] GPtrArray *crib_cli_list_allowed_tools (CribRuntime *runtime);

/* Write to stdout. On a terminal, control characters are escaped. The second adds a newline. */
void crib_cli_write_stdout (CribSpan text);
void crib_cli_print_line (const char *format, ...) G_GNUC_PRINTF (1, 2);

/* Prints @json as one line, with U+FFFD for invalid UTF-8, which a path may contain. */
void crib_cli_print_json (const GString *json);

/* Writes @text and a newline to stderr, with the same escaping as crib_cli_write_stdout(). */
void crib_cli_print_stderr (CribSpan text);

/* Reads the file @path, or standard input for "-", and stops after exceeding @max_bytes. On
 * failure, prints an error and returns nullptr. */
[[nodiscard]] GBytes *crib_cli_read_file (const char *path, gsize max_bytes);

/* Print "toolcrib: ..." on stderr. They return CRIB_EXIT_FAILURE and CRIB_EXIT_USAGE. */
int crib_cli_print_error (const char *format, ...) G_GNUC_PRINTF (1, 2);
int crib_cli_print_usage_error (CribCli *cli, const char *format, ...) G_GNUC_PRINTF (2, 3);

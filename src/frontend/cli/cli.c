#include "frontend/cli/cli.h"

#include "base/path.h"
#include "base/utf8.h"
#include "frontend/cli/setup/origin.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* Removes the program name and the first `--`, which GLib keeps if a later operand starts with a
 * dash. */
static void
keep_operands (GStrv args)
{
  bool past_separator = false;
  gsize operand_count = 0;

  for (gsize i = 0; args[i] != nullptr; i++)
    if (i > 0 && (past_separator || !g_str_equal (args[i], "--")))
      args[operand_count++] = args[i];
    else
      {
        past_separator = i > 0;
        g_free (args[i]);
      }
  args[operand_count] = nullptr;
}

/* GLib keeps only the last value of an option that is not an array. To find one with two different
 * values, this parses a copy of @args with every such option as an array. Returns its long name.
 */
static const char *
find_conflicting_option (GStrv args, const GOptionEntry *entries)
{
  for (; entries != nullptr && entries->long_name != nullptr; entries++)
    {
      if (entries->arg == G_OPTION_ARG_NONE || entries->arg == G_OPTION_ARG_STRING_ARRAY
          || entries->arg == G_OPTION_ARG_FILENAME_ARRAY)
        continue;

      g_auto (GStrv) copy = g_strdupv (args);
      g_auto (GStrv) values = nullptr;
      g_autoptr (GOptionContext) context = g_option_context_new (nullptr);
      const GOptionEntry as_array[] = {
        { entries->long_name, entries->short_name, 0, G_OPTION_ARG_FILENAME_ARRAY, &values },
        G_OPTION_ENTRY_NULL,
      };

      g_option_context_set_help_enabled (context, false);
      g_option_context_set_ignore_unknown_options (context, true);
      g_option_context_add_main_entries (context, as_array, nullptr);
      g_option_context_parse_strv (context, &copy, nullptr);
      for (gsize i = 0; values != nullptr && values[i] != nullptr; i++)
        if (!g_str_equal (values[i], values[0]))
          return entries->long_name;
    }
  return nullptr;
}

int
crib_cli_find_command_index (int argc, char **argv)
{
  static const char *const options_with_value[] = { "--agent-dir", "--tools", "--mcp-config",
                                                    "--imported", nullptr };
  int index = 1;

  while (index < argc && argv[index][0] == '-')
    index += g_strv_contains (options_with_value, argv[index]) ? 2 : 1;
  return index;
}

/* The imported servers add to those that toolcrib would have without them. */
static void
add_imported_files (CribCli *cli)
{
  g_autofree char *agent_dir = crib_path_dup_agent_dir (cli->agent_dir);
  g_autofree char *default_path = g_build_filename (agent_dir, "mcp.json", nullptr);
  g_auto (GStrv) given_paths = (GStrv) cli->mcp_configs;
  g_autoptr (GStrvBuilder) paths = g_strv_builder_new ();

  if (given_paths != nullptr)
    g_strv_builder_addv (paths, (const char **) given_paths);
  else if (g_file_test (default_path, G_FILE_TEST_EXISTS))
    g_strv_builder_add (paths, default_path);
  cli->imported_rules = crib_origin_load_rules (cli->imported_directory, cli->cwd);
  g_strv_builder_addv (paths, (const char **) crib_origin_get_server_files (cli->imported_rules));
  cli->mcp_configs = (const char *const *) g_strv_builder_end (paths);
}

bool
crib_cli_parse_arguments (CribCli *cli,
                          const GOptionEntry *entries,
                          guint min_operands,
                          guint max_operands)
{
  const GOptionEntry common[] = {
    { "agent-dir", 0, 0, G_OPTION_ARG_FILENAME, &cli->agent_dir,
      "The agent directory (default: $PI_CODING_AGENT_DIR, else ~/.pi/agent)", "DIR" },
    { "tools", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &cli->tool_dirs,
      "Another directory of definitions, trusted; repeatable", "DIR" },
    { "mcp-config", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &cli->mcp_configs,
      "An mcpServers file (default: mcp.json in the agent directory); repeatable", "FILE" },
    { "imported", 0, 0, G_OPTION_ARG_FILENAME, &cli->imported_directory,
      "Add the servers that `setup --import` wrote to DIR, under their agent's rules", "DIR" },
    { "json", 0, 0, G_OPTION_ARG_NONE, &cli->json, "Print JSON", nullptr },
    G_OPTION_ENTRY_NULL,
  };
  g_autofree char *usage = g_strjoin (" ", cli->command->name, cli->command->synopsis, nullptr);
  g_autoptr (GOptionContext) context = g_option_context_new (usage);
  g_autoptr (GError) error = nullptr;

  const char *conflicting =
    find_conflicting_option (cli->args, entries) ?: find_conflicting_option (cli->args, common);
  if (conflicting != nullptr)
    return !crib_cli_print_usage_error (cli, "--%s takes one value, but was given several",
                                        conflicting);

  g_option_context_set_summary (context, cli->command->summary);
  if (entries != nullptr)
    g_option_context_add_main_entries (context, entries, nullptr);
  g_option_context_add_main_entries (context, common, nullptr);
  if (!g_option_context_parse_strv (context, &cli->args, &error))
    return !crib_cli_print_usage_error (cli, "%s", error->message);

  keep_operands (cli->args);
  if (g_strv_length (cli->args) < min_operands)
    return !crib_cli_print_usage_error (cli, "an argument is missing");
  if (g_strv_length (cli->args) > max_operands)
    return !crib_cli_print_usage_error (cli, "unexpected argument \"%s\"", cli->args[max_operands]);
  for (GStrv dir = cli->tool_dirs; dir != nullptr && *dir != nullptr; dir++)
    if (!g_file_test (*dir, G_FILE_TEST_IS_DIR))
      return !crib_cli_print_usage_error (cli, "--tools %s is not a directory", *dir);
  if (cli->imported_directory != nullptr)
    add_imported_files (cli);
  return true;
}

CribRuntimeOptions
crib_cli_get_runtime_options (CribCli *cli)
{
  return (CribRuntimeOptions){
    .agent_dir = cli->agent_dir,
    .commands = { .cwd = cli->cwd, .tool_dirs = (const char *const *) cli->tool_dirs },
    .mcp_configs = cli->mcp_configs,
    .imported_rules = cli->imported_rules,
  };
}

CribRuntime *
crib_cli_create_runtime (CribCli *cli)
{
  CribRuntimeOptions options = crib_cli_get_runtime_options (cli);

  return crib_runtime_new (&options);
}

void
crib_cli_wait_for_discovery (CribRuntime *runtime, const char *name)
{
  CribDiscoveryWait *pending = nullptr;

  crib_runtime_await_discovery (runtime, name, CRIB_WAIT_UNTIL_COMPLETE, &pending, nullptr,
                                nullptr);
  while (pending != nullptr)
    g_main_context_iteration (nullptr, true);
}

static void
ignore_warning (const char *message, gpointer data)
{
}

CribRuntime *
crib_cli_create_quiet_runtime (CribRuntimeOptions options)
{
  options.on_warning = ignore_warning;

  CribRuntime *runtime = crib_runtime_new (&options);
  crib_runtime_refresh (runtime);
  return runtime;
}

GPtrArray *
crib_cli_list_allowed_tools (CribRuntime *runtime)
{
  crib_cli_wait_for_discovery (runtime, nullptr);

  CribCatalog *catalog = crib_runtime_get_catalog (runtime);
  GPtrArray *tools = crib_tool_array_new ();
  for (guint i = 0; i < crib_catalog_get_size (catalog); i++)
    if (!crib_runtime_is_tool_denied (runtime, crib_catalog_get_tool (catalog, i)))
      g_ptr_array_add (tools, crib_tool_ref (crib_catalog_get_tool (catalog, i)));
  return tools;
}

static void
write_to_stream (FILE *stream, CribSpan text)
{
  g_autoptr (GString) printable = nullptr;

  if (isatty (fileno (stream)))
    {
      g_autoptr (GBytes) bytes = g_bytes_new_static (text.data, text.length);
      g_autoptr (GBytes) valid = crib_utf8_make_valid (bytes);

      printable = g_string_new (nullptr);
      crib_utf8_append_printable (printable, crib_span_from_bytes (valid));
      text = crib_span_from_gstring (printable);
    }
  fwrite (text.data, 1, text.length, stream);
}

void
crib_cli_write_stdout (CribSpan text)
{
  write_to_stream (stdout, text);
}

void
crib_cli_print_line (const char *format, ...)
{
  g_autoptr (GString) line = g_string_new (nullptr);
  va_list args;

  va_start (args, format);
  g_string_vprintf (line, format, args);
  va_end (args);
  crib_cli_write_stdout (crib_span_from_gstring (g_string_append_c (line, '\n')));
}

void
crib_cli_print_json (const GString *json)
{
  g_autofree char *valid = g_utf8_make_valid (json->str, (gssize) json->len);

  crib_cli_print_line ("%s", valid);
}

void
crib_cli_print_stderr (CribSpan text)
{
  fflush (stdout);
  write_to_stream (stderr, text);
  fputc ('\n', stderr);
}

GBytes *
crib_cli_read_file (const char *path, gsize max_bytes)
{
  FILE *stream = g_str_equal (path, "-") ? stdin : fopen (path, "re");
  g_autoptr (GString) text = g_string_new (nullptr);
  char chunk[64 * 1024];

  while (stream != nullptr && !feof (stream) && !ferror (stream) && text->len <= max_bytes)
    crib_span_append (text, (CribSpan){ chunk, fread (chunk, 1, sizeof chunk, stream) });

  bool failed = stream == nullptr || ferror (stream);
  if (failed)
    crib_cli_print_error ("could not read %s: %s", path, g_strerror (errno));
  if (stream != nullptr && stream != stdin)
    fclose (stream);
  return failed ? nullptr : g_string_free_to_bytes (g_steal_pointer (&text));
}

G_GNUC_PRINTF (1, 0)
static void
print_error_line (const char *format, va_list args)
{
  g_autoptr (GString) line = g_string_new ("toolcrib: ");

  g_string_append_vprintf (line, format, args);
  crib_cli_print_stderr (crib_span_from_gstring (line));
}

int
crib_cli_print_error (const char *format, ...)
{
  va_list args;

  va_start (args, format);
  print_error_line (format, args);
  va_end (args);
  return CRIB_EXIT_FAILURE;
}

int
crib_cli_print_usage_error (CribCli *cli, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  print_error_line (format, args);
  va_end (args);
  fprintf (stderr, "Usage: toolcrib %s %s\n", cli->command->name, cli->command->synopsis);
  return CRIB_EXIT_USAGE;
}

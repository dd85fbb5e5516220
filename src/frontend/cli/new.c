/* toolcrib new: writes a definition for a command line or a saved script. */
#include "frontend/cli/definition-writer.h"

#include "base/path.h"
#include "config/toml.h"
#include "source/command/definition.h"
#include "source/command/syntax.h"

/* A cell filters the output before the model reads it, so the limit can be far above the default,
 * which is that of pi-dynamic-tools. */
static constexpr gint64 MAX_OUTPUT_BYTES = 16 * 1024 * 1024;

typedef struct
{
  gboolean in_project, use_stdin, use_argv, allow_options;
  char *usage, *description, *success_codes, *cwd, *script;
  GStrv env;
} Options;

static void
clear_options (Options *options)
{
  g_free (options->usage);
  g_free (options->description);
  g_free (options->success_codes);
  g_free (options->cwd);
  g_free (options->script);
  g_strfreev (options->env);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Options, clear_options)

/* Takes ownership of @value. */
static void
append_field (GString *out, const char *field, json_object *value)
{
  g_string_append_printf (out, "%s = ", field);
  crib_toml_append_value (out, value);
  g_string_append_c (out, '\n');
  json_object_put (value);
}

/* @argument is relative to @cwd, but a path in a definition is relative to its directory. A file
 * inside the project stays relative, so that the definition works in every clone. */
static char *
dup_path (const char *argument, const char *cwd, bool in_project)
{
  if (argument[0] == '/')
    return g_strdup (argument);

  g_autofree char *path = g_canonicalize_filename (argument, cwd);
  if (in_project && g_str_has_prefix (path, cwd) && path[strlen (cwd)] == '/')
    return g_strconcat ("../..", path + strlen (cwd), nullptr);
  return g_steal_pointer (&path);
}

static json_object *
new_string_array (GStrv strings)
{
  json_object *array = json_object_new_array ();

  for (; *strings != nullptr; strings++)
    json_object_array_add (array, json_object_new_string (*strings));
  return array;
}

static bool
is_blank (const char *text)
{
  return text != nullptr && text[strspn (text, " \t\n\r\f\v")] == '\0';
}

/* Each function below that can fail prints a usage error and returns false. */

static bool
append_env (CribCli *cli, GString *out, GStrv assignments)
{
  g_autoptr (json_object) env = json_object_new_object ();

  for (; *assignments != nullptr; assignments++)
    {
      g_auto (GStrv) parts = g_strsplit (*assignments, "=", 2);

      if (g_strv_length (parts) != 2 || parts[0][0] == '\0')
        return !crib_cli_print_usage_error (cli, "--env takes NAME=VALUE");
      if (json_object_object_get (env, parts[0]) != nullptr)
        return !crib_cli_print_usage_error (cli, "--env sets %s twice", parts[0]);
      json_object_object_add (env, parts[0], json_object_new_string (parts[1]));
    }
  append_field (out, "env", g_steal_pointer (&env));
  return true;
}

static bool
append_success_codes (CribCli *cli, GString *out, const char *list)
{
  g_autoptr (json_object) codes = json_object_new_array ();
  g_auto (GStrv) items = g_strsplit (list, ",", -1);
  guint64 code;

  for (GStrv item = items; *item != nullptr
                           && g_ascii_string_to_unsigned (g_strstrip (*item), 10, 0,
                                                          CRIB_MAX_EXIT_CODE, &code, nullptr);
       item++)
    json_object_array_add (codes, json_object_new_int64 ((gint64) code));
  if (items[0] == nullptr || json_object_array_length (codes) != g_strv_length (items))
    return !crib_cli_print_usage_error (
      cli, "--success-exit-codes takes integers from 0 to 255, as in 0,1");
  append_field (out, "success_exit_codes", g_steal_pointer (&codes));
  return true;
}

static bool
append_command_fields (CribCli *cli, GString *out, const Options *options)
{
  const char *const *argv = (const char *const *) cli->args + 1;

  if (argv[0] == nullptr)
    return !crib_cli_print_usage_error (
      cli, "an argument is missing: give -- COMMAND, or --script FILE");
  if (options->use_stdin && options->use_argv)
    return !crib_cli_print_usage_error (cli, "--stdin and --argv exclude each other");

  g_autofree char *command = strchr (argv[0], '/') != nullptr
                               ? dup_path (argv[0], cli->cwd, options->in_project)
                               : g_strdup (argv[0]);
  append_field (out, "command", json_object_new_string (command));
  if (argv[1] != nullptr)
    append_field (out, "args", new_string_array (cli->args + 2));
  if (options->use_stdin || options->use_argv)
    append_field (out, "input", json_object_new_string (options->use_stdin ? "stdin" : "argv"));
  if (options->allow_options)
    append_field (out, "allow_options", json_object_new_boolean (true));
  if (options->cwd != nullptr)
    {
      /* In a definition, a relative path starts from the agent's working directory. */
      g_autofree char *absolute = crib_path_resolve (options->cwd, cli->cwd);

      if (!g_file_test (absolute, G_FILE_TEST_IS_DIR))
        return !crib_cli_print_usage_error (cli, "--cwd %s is not a directory", options->cwd);
      append_field (out, "cwd",
                    json_object_new_string (options->in_project ? options->cwd : absolute));
    }
  append_field (out, "max_output_bytes", json_object_new_int64 (MAX_OUTPUT_BYTES));

  const char *codes = options->success_codes
                        ?: crib_syntax_lookup (&argv)->has_boolean_status ? "0,1"
                                                                          : nullptr;
  return (codes == nullptr || append_success_codes (cli, out, codes))
         && (options->env == nullptr || append_env (cli, out, options->env));
}

static bool
append_script_field (CribCli *cli, GString *out, const Options *options)
{
  g_autofree char *path = dup_path (options->script, cli->cwd, options->in_project);

  if (cli->args[1] != nullptr || options->use_stdin || options->use_argv || options->allow_options
      || options->success_codes != nullptr || options->cwd != nullptr || options->env != nullptr)
    return !crib_cli_print_usage_error (
      cli, "--script takes no COMMAND, and none of the options for one");
  if (!g_file_test (options->script, G_FILE_TEST_IS_REGULAR))
    return !crib_cli_print_usage_error (cli, "--script %s is not a file", options->script);
  append_field (out, "script", json_object_new_string (path));
  return true;
}

static bool
parse_options (CribCli *cli, Options *options)
{
  const GOptionEntry entries[] = {
    { "project", 0, 0, G_OPTION_ARG_NONE, &options->in_project, "For this project only", nullptr },
    { "usage", 0, 0, G_OPTION_ARG_STRING, &options->usage, "The exact call, for the model",
      "TEXT" },
    { "description", 0, 0, G_OPTION_ARG_STRING, &options->description, "What it does, for search",
      "TEXT" },
    { "argv", 0, 0, G_OPTION_ARG_NONE, &options->use_argv,
      "Take several arguments, options included", nullptr },
    { "stdin", 0, 0, G_OPTION_ARG_NONE, &options->use_stdin,
      "Pass the input on stdin, not as the last argument", nullptr },
    { "allow-options", 0, 0, G_OPTION_ARG_NONE, &options->allow_options,
      "Let the input be an option", nullptr },
    { "success-exit-codes", 0, 0, G_OPTION_ARG_STRING, &options->success_codes,
      "The codes that are no failure, as in 0,1", "LIST" },
    { "cwd", 0, 0, G_OPTION_ARG_FILENAME, &options->cwd, "The command's working directory", "DIR" },
    { "env", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->env,
      "Set a variable for the command; repeatable", "NAME=VALUE" },
    { "script", 0, 0, G_OPTION_ARG_FILENAME, &options->script,
      "Run this cell in place of a command", "FILE" },
    G_OPTION_ENTRY_NULL,
  };

  if (!crib_cli_parse_arguments (cli, entries, 1, G_MAXUINT)
      || !crib_cli_check_tool_name (cli, cli->args[0]))
    return false;
  if (is_blank (cli->args[1]) || is_blank (options->usage) || is_blank (options->description)
      || is_blank (options->cwd))
    return !crib_cli_print_usage_error (
      cli, "the command, --usage, --description and --cwd cannot be blank");
  return true;
}

static int
run_new_command (CribCli *cli)
{
  g_auto (Options) options = {};
  g_autoptr (GString) text = g_string_new (nullptr);

  if (!parse_options (cli, &options))
    return CRIB_EXIT_USAGE;

  const char *name = cli->args[0];
  if (options.usage == nullptr)
    options.usage =
      g_strdup_printf ("await tools.%s(%s)", name, options.use_argv ? "...args" : "input");
  append_field (text, "usage", json_object_new_string (options.usage));
  if (options.description != nullptr)
    append_field (text, "description", json_object_new_string (options.description));
  if (!(options.script != nullptr ? append_script_field : append_command_fields) (cli, text,
                                                                                  &options))
    return CRIB_EXIT_USAGE;

  if (!g_utf8_validate (text->str, -1, nullptr))
    return crib_cli_print_usage_error (cli, "the command is not UTF-8, which TOML requires");
  return crib_cli_add_definition (cli, options.in_project, name, text->str);
}

const CribCommand crib_command_new = { "new", "NAME (-- COMMAND... | --script FILE)",
                                       "Make a tool of a command or a cell", run_new_command };

#include "source/command/program.h"

#include "os/install-directory.h"
#include "source/command/script-file.h"

#include <unistd.h>

/* A script without a #! line runs in sh, which is wrong for these extensions. */
#define NON_SHELL_EXTENSIONS "\\.(py|rb|pl|php|lua|[cm]?ts)$"

static bool
is_javascript (const char *command)
{
  const char *suffix = strrchr (command, '.');

  return command[0] == '/' && suffix != nullptr
         && (g_ascii_strcasecmp (suffix, ".js") == 0 || g_ascii_strcasecmp (suffix, ".mjs") == 0
             || g_ascii_strcasecmp (suffix, ".cjs") == 0);
}

/* Bundled programs have no path in their definitions, so that toolcrib can be relocated. */
static char *
dup_program (const CribDefinition *definition, const char *node)
{
  if (is_javascript (definition->command))
    return g_strdup (node != nullptr ? node : "node");
  if (g_str_has_prefix (definition->command, "toolcrib-"))
    {
      g_autofree char *bundled = crib_install_directory_dup_path (definition->command);

      if (access (bundled, X_OK) == 0)
        return g_steal_pointer (&bundled);
    }
  return g_strdup (definition->command);
}

static bool
uses_own_path (const CribDefinition *definition)
{
  return definition->command[0] != '/'
         && json_object_object_get (definition->env, "PATH") != nullptr;
}

void
crib_program_add_shell_prefix (GStrvBuilder *argv)
{
  g_strv_builder_add_many (argv, "/bin/sh", "-c", "exec \"$0\" \"$@\"", nullptr);
}

GStrvBuilder *
crib_program_start_argv (const CribDefinition *definition, const char *node)
{
  GStrvBuilder *argv = g_strv_builder_new ();
  g_autofree char *program = dup_program (definition, node);

  /* posix_spawnp() would search the PATH of this process. */
  if (uses_own_path (definition))
    crib_program_add_shell_prefix (argv);
  g_strv_builder_add (argv, program);
  if (is_javascript (definition->command))
    g_strv_builder_add (argv, definition->command);
  g_strv_builder_addv (argv, (const char **) definition->args);
  return argv;
}

/* Returns an error message if @path is a script with an invalid first line; otherwise nullptr. */
static char *
diagnose_interpreter (const char *path)
{
  g_autoptr (GMappedFile) file = g_mapped_file_new (path, false, nullptr);

  if (file == nullptr || g_mapped_file_get_length (file) < 2)
    return nullptr;

  g_autofree char *line =
    g_strndup (g_mapped_file_get_contents (file), MIN (g_mapped_file_get_length (file), 256));
  if (g_str_has_prefix (line, "\uFEFF#!"))
    return g_strdup_printf ("%s has a byte order mark before its #! line. Save it without one",
                            path);

  char *end = line + strcspn (line, "\r\n"), *rest = nullptr;
  if (*end == '\r' && end[1] != '\n' && end[1] != '\0')
    return g_strdup_printf ("%s has CR-only line ends. Save it with LF", path);
  if (!g_str_has_prefix (line, "#!"))
    return g_regex_match_simple (NON_SHELL_EXTENSIONS, path, G_REGEX_RAW, 0)
             ? g_strdup_printf ("%s has no #! line. Add one that names its interpreter", path)
             : nullptr;
  if (*end == '\r')
    return g_strdup_printf ("%s has Windows line ends. Save it with LF", path);

  *end = '\0';
  const char *interpreter = strtok_r (line + 2, " \t", &rest);
  if (interpreter == nullptr || interpreter[0] != '/')
    return nullptr;

  /* env runs its first argument, unless that is an option or an assignment. */
  const char *argument = strtok_r (nullptr, " \t", &rest);
  if (g_str_has_suffix (interpreter, "/env") && access (interpreter, X_OK) == 0
      && argument != nullptr && argument[0] != '-' && strchr (argument, '=') == nullptr)
    interpreter = argument;

  g_autofree char *found = g_find_program_in_path (interpreter);
  if (found != nullptr)
    return nullptr;
  return g_strdup_printf ("%s asks for %s, which is missing. Install it, or fix the #! line", path,
                          interpreter);
}

static const char *
get_not_found_remedy (const CribDefinition *definition)
{
  const char *command = definition->command;
  gsize directory_length = (gsize) (strrchr (definition->path, '/') - definition->path);
  const char *relative_command =
    command + (strncmp (command, definition->path, directory_length) == 0 ? directory_length : 0);

  if (strpbrk (relative_command, "~$") != nullptr)
    return "No shell expands ~ or $: write the full path";
  if (strchr (relative_command, ' ') != nullptr)
    return "If it includes arguments, move them to `args`";
  return command[0] == '/' ? "A relative path starts from the TOML file's directory"
                           : "Install it, or write ./NAME for a file beside the TOML file";
}

static char *
diagnose_program (const CribDefinition *definition, const char *node)
{
  const char *command = definition->command;
  g_autofree char *program = dup_program (definition, node);
  g_autofree char *found = g_find_program_in_path (program);

  if (found != nullptr && !is_javascript (command))
    return diagnose_interpreter (found);
  if (!g_file_test (command, G_FILE_TEST_IS_REGULAR) || command[0] != '/')
    return g_strdup_printf ("command not found: %s. %s", command,
                            get_not_found_remedy (definition));
  if (!is_javascript (command))
    return g_strdup_printf ("%s is not executable. Run chmod +x on it", command);
  return found == nullptr ? g_strdup_printf ("%s needs Node.js, and %s was not found. Install it",
                                             command, program)
                          : nullptr;
}

static char *
diagnose_script (const char *path)
{
  g_autoptr (GError) error = nullptr;
  g_autoptr (GBytes) source = crib_script_file_read (path, &error);

  return source == nullptr ? g_strdup (error->message) : nullptr;
}

char *
crib_program_diagnose (const CribDefinition *definition, const char *node)
{
  g_autofree char *cause = nullptr;

  if (definition->script != nullptr)
    cause = diagnose_script (definition->script);
  else if (!uses_own_path (definition))
    cause = diagnose_program (definition, node);
  if (cause == nullptr)
    return nullptr;

  g_autofree char *message =
    g_strdup_printf ("%s:%u: %s", definition->path, definition->line_number, cause);
  return g_utf8_make_valid (message, -1);
}

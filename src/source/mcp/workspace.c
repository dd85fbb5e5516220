#include "source/mcp/workspace.h"

#include "base/json-writer.h"

/* Matches a shell's name in a path or a #! line, and the extension of a shell script. */
#define SHELL_PATTERN "(^|[/. ])(a|ba|da|fi|k|z)?sh(\\s|$)"

constexpr gsize MAX_SHEBANG_BYTES = 256;

static bool
test_argument_path (const CribResolvedConfig *resolved, const char *argument, GFileTest test)
{
  g_autofree char *path = g_canonicalize_filename (argument, resolved->cwd);

  return argument[0] != '\0' && g_file_test (path, test);
}

static bool
has_directory_argument (const CribResolvedConfig *resolved)
{
  for (char **argument = resolved->argv + 1; *argument != nullptr; argument++)
    {
      const char *separator = strchr (*argument, '=');

      if (test_argument_path (resolved, *argument, G_FILE_TEST_IS_DIR)
          || (separator != nullptr
              && test_argument_path (resolved, separator + 1, G_FILE_TEST_IS_DIR)))
        return true;
    }
  return false;
}

static bool
is_shell_script (const char *program, const char *cwd)
{
  g_autofree char *path = strchr (program, '/') != nullptr ? g_canonicalize_filename (program, cwd)
                                                           : g_find_program_in_path (program);
  g_autoptr (GMappedFile) file =
    path != nullptr ? g_mapped_file_new (path, false, nullptr) : nullptr;

  if (file == nullptr || g_mapped_file_get_length (file) == 0)
    return false;

  g_autofree char *line = g_strndup (g_mapped_file_get_contents (file),
                                     MIN (g_mapped_file_get_length (file), MAX_SHEBANG_BYTES));
  line[strcspn (line, "\n")] = '\0';
  return g_str_has_prefix (line, "#!")
         && g_regex_match_simple (SHELL_PATTERN, line, G_REGEX_RAW, 0);
}

/* A shell may give the server directory arguments that are not in `argv`. */
static bool
runs_through_shell (const CribResolvedConfig *resolved)
{
  for (char **argument = resolved->argv; *argument != nullptr; argument++)
    if (g_regex_match_simple (SHELL_PATTERN, *argument, G_REGEX_RAW, 0))
      return true;
  return is_shell_script (resolved->argv[0], resolved->cwd);
}

bool
crib_workspace_has_relative_file (const CribResolvedConfig *resolved)
{
  for (char **argument = resolved->argv; argument != nullptr && *argument != nullptr; argument++)
    if (!g_path_is_absolute (*argument)
        && test_argument_path (resolved, *argument, G_FILE_TEST_IS_REGULAR))
      return true;
  return false;
}

static void
write_root (GString *out, const char *directory)
{
  g_autofree char *uri = g_filename_to_uri (directory, nullptr, nullptr);
  g_autofree char *name = g_filename_display_basename (directory);

  crib_json_begin_object (out, nullptr);
  crib_json_write_string (out, "uri", uri);
  crib_json_write_string (out, "name", name);
  crib_json_end_object (out);
}

char *
crib_workspace_dup_roots (const CribResolvedConfig *resolved, const CribGatewayContext *context)
{
  GString *result = crib_json_new_object ();

  if (context->roots != nullptr)
    crib_json_write_raw (result, "roots", crib_span (context->roots));
  else
    {
      crib_json_begin_array (result, "roots");
      if (resolved->url == nullptr && !has_directory_argument (resolved)
          && !runs_through_shell (resolved))
        write_root (result, resolved->cwd);
      crib_json_end_array (result);
    }
  return g_string_free (crib_json_end_object (result), false);
}

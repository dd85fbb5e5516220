#include "common/tool.h"

#include "base/path.h"
#include "base/utf8.h"
#include "os/install-directory.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

constexpr gsize MAX_ERROR_LENGTH = 2000;

static int
print_error (const char *name, const GError *error)
{
  g_autofree char *message = g_utf8_make_valid (error->message, -1);
  g_autoptr (GString) line = g_string_new (nullptr);

  if (name != nullptr)
    g_string_append_printf (line, "%s: ", name);
  crib_utf8_append_preview (line, crib_span (message), MAX_ERROR_LENGTH);
  fprintf (stderr, "%s\n", line->str);
  return error->domain == TOOL_EXIT_ERROR ? error->code : 1;
}

static bool
print_result (const GString *output, GError **error)
{
  if (output->len > TOOL_OUTPUT_LIMIT)
    return crib_set_error_failed (error, "the result has %zu bytes, and the limit is %zu",
                                  output->len, TOOL_OUTPUT_LIMIT);
  if (fwrite (output->str, 1, output->len, stdout) < output->len || puts ("") < 0
      || fflush (stdout) != 0)
    return tool_fail_errno (error, "standard output");
  return true;
}

int
tool_main (const char *name, ToolFunc func, char **argv)
{
  g_autoptr (GString) output = g_string_new (nullptr);
  g_autoptr (GError) error = nullptr;

  /* A subprocess may exit without reading its input. */
  signal (SIGPIPE, SIG_IGN);
  return func (argv, output, &error) && print_result (output, &error) ? 0
                                                                      : print_error (name, error);
}

bool
tool_fail_errno (GError **error, const char *subject)
{
  return crib_set_error_failed (error, "%s: %s", subject, g_strerror (errno));
}

char *
tool_dup_agent_path (const char *name)
{
  g_autofree char *directory = crib_path_dup_agent_dir (nullptr);

  return g_build_filename (directory, name, nullptr);
}

char *
tool_dup_data_path (const char *name)
{
  g_autofree char *relative = g_build_filename ("examples", name, nullptr);

  return crib_install_directory_dup_path (relative);
}

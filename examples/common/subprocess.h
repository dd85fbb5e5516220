/* subprocess.h: runs a program synchronously, without a shell.
 *
 * If this process exits first, even by a signal, the program's process group is terminated.
 */
#pragma once

#include <glib.h>

typedef struct
{
  const char *const *argv;
  const char *cwd;   /* nullptr to inherit */
  GStrv environment; /* nullptr to inherit */
  const char *input; /* nullptr for none */
  guint timeout_s;   /* 0 for none */
} SubprocessOptions;

typedef struct
{
  int status;                         /* the exit code, or 128 plus the signal that killed it */
  GString *stdout_text, *stderr_text; /* valid UTF-8, without trailing whitespace */
} SubprocessResult;

/* Returns nullptr if the program cannot start, times out or exceeds the output limit. */
[[nodiscard]] SubprocessResult *subprocess_run (const SubprocessOptions *options, GError **error);
void subprocess_result_free (SubprocessResult *result);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (SubprocessResult, subprocess_result_free)

/* Runs `git` in @cwd with the null-terminated arguments. Returns its stdout, or nullptr with its
 * stderr in @error if the exit status is nonzero.
 */
[[nodiscard]] char *run_git (const char *cwd, GError **error, ...) G_GNUC_NULL_TERMINATED;

#include "common/subprocess.h"

#include "base/error.h"
#include "os/subprocess.h"

constexpr gsize MAX_OUTPUT_BYTES = 64 << 20;
constexpr int GIT_TIMEOUT_S = 10;

typedef struct
{
  const SubprocessOptions *options;
  GError **error;
  bool ended;
  SubprocessResult *result;
} PendingSubprocess;

static GString *
dup_trimmed_output (GBytes *bytes)
{
  GString *text = g_string_new (nullptr);

  crib_span_append (text, crib_span_from_bytes (bytes));
  return g_string_truncate (text, strlen (g_strchomp (text->str)));
}

static void
on_process_end (const CribSubprocessResult *end, gpointer data)
{
  PendingSubprocess *pending = data;
  const SubprocessOptions *options = pending->options;

  pending->ended = true;
  if (end->how == CRIB_SUBPROCESS_TIMED_OUT)
    crib_set_error_failed (pending->error, "%s timed out after %u s", options->argv[0],
                           options->timeout_s);
  else if (end->how == CRIB_SUBPROCESS_OVERFLOWED)
    crib_set_error_failed (pending->error, "the output of %s exceeds %zu bytes", options->argv[0],
                           MAX_OUTPUT_BYTES);
  else
    {
      pending->result = g_new (SubprocessResult, 1);
      *pending->result = (SubprocessResult){
        .status = end->status >= 0 ? end->status : 128 - end->status,
        .stdout_text = dup_trimmed_output (end->out),
        .stderr_text = dup_trimmed_output (end->err),
      };
    }
}

SubprocessResult *
subprocess_run (const SubprocessOptions *options, GError **error)
{
  g_assert (options->argv[0] != nullptr);

  g_autoptr (GBytes) input =
    options->input != nullptr ? g_bytes_new (options->input, strlen (options->input)) : nullptr;
  const CribSubprocessOptions process_options = {
    .argv = options->argv,
    .envp = (const char *const *) options->environment,
    .cwd = options->cwd,
    .input = input,
    .max_output_bytes = MAX_OUTPUT_BYTES,
    .timeout_ms = (gint64) options->timeout_s * 1000,
  };
  PendingSubprocess pending = { options, error };

  if (crib_subprocess_start (&process_options, on_process_end, &pending, error) == nullptr)
    {
      g_prefix_error (error, "could not start %s, which must be on PATH: ", options->argv[0]);
      return nullptr;
    }
  while (!pending.ended)
    g_main_context_iteration (nullptr, true);
  return pending.result;
}

void
subprocess_result_free (SubprocessResult *result)
{
  g_string_free (result->stdout_text, true);
  g_string_free (result->stderr_text, true);
  g_free (result);
}

char *
run_git (const char *cwd, GError **error, ...)
{
  g_autoptr (GPtrArray) argv = g_ptr_array_new_null_terminated (8, nullptr, true);
  va_list args;

  g_ptr_array_add (argv, "git");
  g_ptr_array_add (argv, "--no-optional-locks"); /* avoids contention for index.lock */
  va_start (args, error);
  for (char *arg; (arg = va_arg (args, char *)) != nullptr;)
    g_ptr_array_add (argv, arg);
  va_end (args);

  const SubprocessOptions options = { (const char *const *) argv->pdata, cwd,
                                      .timeout_s = GIT_TIMEOUT_S };
  g_autoptr (SubprocessResult) result = subprocess_run (&options, error);
  if (result == nullptr)
    return nullptr;
  if (result->status != 0)
    {
      crib_set_error_failed (error, "git: %s", result->stderr_text->str);
      return nullptr;
    }
  return g_strdup (result->stdout_text->str);
}

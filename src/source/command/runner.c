#include "source/command/runner.h"

#include "base/error.h"
#include "base/path.h"
#include "source/command/environment.h"
#include "source/command/job-queue.h"
#include "source/command/options.h"
#include "source/command/program.h"
#include "source/command/result.h"

struct CribRunner
{
  const CribSource *source;
  const char *cwd, *node;
  const CribSettings *settings;
  CribJobQueue *queue;
};

typedef struct
{
  CribJob base;
  CribRunner *runner;
  CribCall *call;
  CribCommandInput input;
  CribSubprocess *process; /* nullptr while it is queued */
  gsize max_output_bytes;
} Job;

static void
free_job (Job *job)
{
  crib_job_queue_remove (job->runner->queue, &job->base);
  crib_command_input_clear (&job->input);
  g_free (job);
}

static void
on_cancel (gpointer data)
{
  Job *job = data;

  if (job->process != nullptr)
    crib_subprocess_stop (job->process);
  free_job (job);
}

/* The output of a stopped command can end in the middle of a secret. */
static GBytes *
trim_partial_secret (GBytes *stream, const CribSubprocessResult *result, const CribRunner *runner)
{
  CribSpan text = crib_span_from_bytes (stream);

  if (result->how != CRIB_SUBPROCESS_EXITED)
    text = crib_redactor_trim_partial_secret (runner->source->redactor, text);
  return g_bytes_new_from_bytes (stream, 0, text.length);
}

static void
on_process_ended (const CribSubprocessResult *result, gpointer data)
{
  Job *job = data;
  CribCall *call = job->call;
  g_autoptr (GBytes) out = trim_partial_secret (result->out, result, job->runner);
  g_autoptr (GBytes) err = trim_partial_secret (result->err, result, job->runner);
  CribInvocation invocation = { crib_call_get_tool (call), &job->input, job->max_output_bytes,
                                job->runner->node };
  CribSubprocessResult trimmed = *result;

  trimmed.out = out;
  trimmed.err = err;

  g_auto (CribValue) value = crib_command_result_new (&invocation, &trimmed);
  free_job (job);
  crib_call_finish (call, &value);
}

/* Starts the program, or sets @error to the most specific cause. */
static CribSubprocess *
spawn_program (Job *job, CribSubprocessOptions options, GError **error)
{
  const CribDefinition *definition = crib_call_get_tool (job->call)->data;
  g_autoptr (GError) spawn_error = nullptr;
  CribSubprocess *process = crib_subprocess_start (&options, on_process_ended, job, &spawn_error);

  if (process != nullptr)
    return process;

  g_autofree char *cause = crib_program_diagnose (definition, job->runner->node);
  if (!g_file_test (options.cwd, G_FILE_TEST_IS_DIR))
    crib_set_error_failed (error, "the working directory %s: %s", options.cwd,
                           spawn_error->message);
  else if (cause != nullptr)
    crib_set_error_failed (error, "%s", cause);
  else if (!g_error_matches (spawn_error, CRIB_ERROR, CRIB_ERROR_NOT_EXECUTABLE))
    crib_set_error_failed (error, "%s: %s", definition->command, spawn_error->message);
  else
    {
      /* Like execvp(), and so like Node, run a script without a #! line in sh. */
      g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();

      crib_program_add_shell_prefix (builder);
      g_strv_builder_addv (builder, (const char **) options.argv);

      g_auto (GStrv) argv = g_strv_builder_end (builder);
      options.argv = (const char *const *) argv;
      process = crib_subprocess_start (&options, on_process_ended, job, error);
    }
  return process;
}

static CribSubprocess *
start_process (Job *job, GError **error)
{
  CribRunner *runner = job->runner;
  const CribDefinition *definition = crib_call_get_tool (job->call)->data;
  g_autofree char *cwd = crib_path_resolve (definition->cwd ?: ".", runner->cwd);
  g_auto (GStrv) envp =
    crib_command_environment_new (definition, runner->settings, runner->source->redactor, error);

  if (envp == nullptr
      || !crib_command_input_init (&job->input, definition, crib_call_get_input (job->call), error)
      || !crib_options_check_input (definition, &job->input, cwd, error))
    return nullptr;
  if (definition->cwd != nullptr)
    envp = g_environ_setenv (envp, "PWD", cwd, true);

  g_autoptr (GStrvBuilder) builder = crib_program_start_argv (definition, runner->node);
  for (guint i = 0; i < job->input.arguments->len; i++)
    g_strv_builder_add (builder, job->input.arguments->pdata[i]);

  g_auto (GStrv) argv = g_strv_builder_end (builder);
  job->max_output_bytes =
    MIN ((gsize) definition->max_output_bytes, CRIB_MB (runner->settings->limits.tool_result_mb));
  CribSubprocessOptions options = {
    .argv = (const char *const *) argv,
    .envp = (const char *const *) envp,
    .cwd = cwd,
    .input = job->input.stdin_bytes,
    .max_output_bytes = job->max_output_bytes,
    .timeout_ms = definition->timeout_ms,
  };
  return spawn_program (job, options, error);
}

static void
start_job (CribJob *base)
{
  Job *job = (Job *) base;
  g_autoptr (GError) error = nullptr;
  CribCall *call = job->call;

  job->process = start_process (job, &error);
  if (job->process != nullptr)
    {
      crib_call_set_output_peeker (call, crib_subprocess_peek_output, job->process, nullptr);
      return;
    }
  free_job (job);
  crib_call_reject (call, "%s could not start: %s", crib_call_get_tool (call)->name,
                    error->message);
}

void
crib_runner_call (CribRunner *runner, CribCall *call)
{
  Job *job = g_new (Job, 1);

  *job = (Job){ .runner = runner, .call = call };
  crib_call_set_cancel_handler (call, on_cancel, job);
  crib_job_queue_add (runner->queue, &job->base);
}

CribRunner *
crib_runner_new (const CribSource *source,
                 const char *cwd,
                 const char *node,
                 const CribSettings *settings)
{
  CribRunner *runner = g_new (CribRunner, 1);

  *runner = (CribRunner){ .source = source, .cwd = cwd, .node = node, .settings = settings };
  runner->queue = crib_job_queue_new (&settings->limits.running_commands, 0, start_job);
  return runner;
}

void
crib_runner_free (CribRunner *runner)
{
  crib_job_queue_free (runner->queue);
  g_free (runner);
}

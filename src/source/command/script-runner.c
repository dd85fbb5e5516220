#include "source/command/script-runner.h"

#include "source/command/definition.h"
#include "source/command/job-queue.h"
#include "source/command/script-file.h"

constexpr guint MAX_DEPTH = 16;

struct CribScriptRunner
{
  CribJobQueue *queues[MAX_DEPTH]; /* by the depth of the caller */
};

typedef struct
{
  CribJob base;
  CribJobQueue *queue;
  CribCall *call;
  CribScriptCall script_call;
  CribScriptRun *run; /* nullptr unless the script is running */
  guint timeout_id;
} Job;

static void
free_job (gpointer data)
{
  Job *job = data;

  if (job->run != nullptr)
    crib_call_get_script_host (job->call)->stop (job->run);
  g_clear_handle_id (&job->timeout_id, g_source_remove);
  crib_job_queue_remove (job->queue, &job->base);
  g_free (job);
}

static void
on_script_ended (const CribValue *result, gpointer data)
{
  Job *job = data;
  CribCall *call = job->call;

  job->run = nullptr;
  free_job (job);
  crib_call_finish (call, result);
}

static void
on_timeout (gpointer data)
{
  Job *job = data;
  CribCall *call = job->call;
  const CribTool *tool = crib_call_get_tool (call);

  job->timeout_id = 0;
  free_job (job);
  crib_call_fail (call,
                  "%s timed out after %" G_GINT64_FORMAT
                  " ms (its timeout_ms). It was stopped, so its work may be half done",
                  tool->name, ((const CribDefinition *) tool->data)->timeout_ms);
}

static void
start_job (CribJob *base)
{
  Job *job = (Job *) base;
  CribCall *call = job->call;
  const CribTool *tool = crib_call_get_tool (call);
  const CribDefinition *definition = tool->data;
  CribScriptHost *host = crib_call_get_script_host (call);
  g_autoptr (GError) error = nullptr;
  g_autoptr (GBytes) source = crib_script_file_read (definition->script, &error);

  job->script_call =
    (CribScriptCall){ tool, definition->script, crib_call_get_input (call), on_script_ended, job };
  if (source != nullptr)
    job->run = host->start (host, source, &job->script_call, &error);
  if (job->run == nullptr)
    {
      free_job (job);
      crib_call_reject (call, "%s could not start: %s", tool->name, error->message);
    }
  else if (definition->timeout_ms > 0)
    job->timeout_id =
      g_timeout_add_once ((guint) MIN (definition->timeout_ms, G_MAXUINT), on_timeout, job);
}

void
crib_script_runner_call (CribScriptRunner *runner, CribCall *call)
{
  const CribScriptHost *host = crib_call_get_script_host (call);

  g_assert (host != nullptr);
  if (host->depth >= MAX_DEPTH)
    {
      crib_call_reject (
        call,
        "%s did not run: saved scripts nest at most %u deep. Use a loop or a function in place of the recursion.",
        crib_call_get_tool (call)->name, MAX_DEPTH);
      return;
    }

  Job *job = g_new (Job, 1);
  *job = (Job){ .queue = runner->queues[host->depth], .call = call };
  crib_call_set_cancel_handler (call, free_job, job);
  crib_job_queue_add (job->queue, &job->base);
}

CribScriptRunner *
crib_script_runner_new (const CribSettings *settings)
{
  CribScriptRunner *runner = g_new (CribScriptRunner, 1);

  for (guint depth = 0; depth < MAX_DEPTH; depth++)
    runner->queues[depth] = crib_job_queue_new (&settings->limits.live_cells, depth + 1, start_job);
  return runner;
}

void
crib_script_runner_free (CribScriptRunner *runner)
{
  for (guint depth = 0; depth < MAX_DEPTH; depth++)
    crib_job_queue_free (runner->queues[depth]);
  g_free (runner);
}

#include "source/command/job-queue.h"

struct CribJobQueue
{
  const gint64 *limit;
  guint limit_shift;
  void (*start) (CribJob *job);
  gint64 running_count;
  GQueue queued_jobs;
  guint idle_id;
};

static bool
can_start_job (CribJobQueue *queue)
{
  return queue->running_count < MAX (*queue->limit >> queue->limit_shift, 1)
         && !g_queue_is_empty (&queue->queued_jobs);
}

static gboolean
start_next_job (gpointer data)
{
  CribJobQueue *queue = data;

  if (can_start_job (queue))
    {
      CribJob *job = g_queue_pop_head_link (&queue->queued_jobs)->data;

      job->is_running = true;
      queue->running_count++;
      queue->start (job);
    }
  if (can_start_job (queue))
    return G_SOURCE_CONTINUE;
  queue->idle_id = 0;
  return G_SOURCE_REMOVE;
}

/* Starts one job per main loop iteration, so that thousands of calls cannot stall the host, and so
 * that cancelling a cell's calls one by one does not start those that are still queued.
 */
static void
schedule_next_job (CribJobQueue *queue)
{
  if (queue->idle_id == 0 && can_start_job (queue))
    queue->idle_id = g_idle_add_full (G_PRIORITY_DEFAULT, start_next_job, queue, nullptr);
}

CribJobQueue *
crib_job_queue_new (const gint64 *limit, guint limit_shift, void (*start) (CribJob *job))
{
  return g_memdup2 (&(CribJobQueue){ limit, limit_shift, start }, sizeof (CribJobQueue));
}

void
crib_job_queue_free (CribJobQueue *queue)
{
  g_assert (queue->running_count == 0 && g_queue_is_empty (&queue->queued_jobs));
  g_clear_handle_id (&queue->idle_id, g_source_remove);
  g_free (queue);
}

void
crib_job_queue_add (CribJobQueue *queue, CribJob *job)
{
  job->link.data = job;
  g_queue_push_tail_link (&queue->queued_jobs, &job->link);
  schedule_next_job (queue);
}

void
crib_job_queue_remove (CribJobQueue *queue, CribJob *job)
{
  if (job->is_running)
    queue->running_count--;
  else
    g_queue_unlink (&queue->queued_jobs, &job->link);
  schedule_next_job (queue);
}

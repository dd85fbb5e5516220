/* job-queue.h: starts jobs in FIFO order, with a limit on how many run at once. */
#pragma once

#include <glib.h>

/* The first member of a job. Zero it. */
typedef struct
{
  GList link;
  bool is_running;
} CribJob;

typedef struct CribJobQueue CribJobQueue;

/* At most *@limit >> @limit_shift jobs run, and at least one. Borrows @limit, which may change.
 * @start runs from the main loop.
 */
[[nodiscard]] CribJobQueue *crib_job_queue_new (const gint64 *limit,
                                                guint limit_shift,
                                                void (*start) (CribJob *job));

/* Every job must have been removed. */
void crib_job_queue_free (CribJobQueue *queue);

/* @job is borrowed between the two, whether it is queued or running. */
void crib_job_queue_add (CribJobQueue *queue, CribJob *job);
void crib_job_queue_remove (CribJobQueue *queue, CribJob *job);

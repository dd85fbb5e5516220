#include "cell/worker.h"

#include "base/error.h"
#include "cell/frame-validator.h"

#include <signal.h>
#include <sys/resource.h>

static constexpr rlim_t MIN_ADDRESS_SPACE_BYTES = (rlim_t) 6 << 30;

struct CribWorker
{
  CribWorkerProcess *process;
  CribChannel *channel;
  const CribWorkerHandler *handler;
  gpointer data;
  bool has_sent_frame, has_closed, has_exited;
  int exit_status, fork_errno;
};

static void
report_loss (CribWorker *worker, CribError code, const char *message)
{
  g_autoptr (GError) error = g_error_new_literal (CRIB_ERROR, code, message);

  worker->handler->on_lost (error, worker->data);
}

/* Calls on_lost() only after both socket EOF and process exit, which can arrive in either order. */
static void
report_exit (CribWorker *worker)
{
  if (!worker->has_closed || !worker->has_exited)
    return;

  int status = worker->exit_status;
  g_autofree char *cause =
    status < 0 ? g_strdup (g_strsignal (-status)) : g_strdup_printf ("exit code %d", status);
  g_autoptr (GError) error = nullptr;
  struct rlimit limit;

  if (worker->fork_errno != 0)
    crib_set_error_failed (
      &error, "Could not fork a worker process: %s. Run fewer cells at once, or raise `ulimit -u`.",
      g_strerror (worker->fork_errno));
  else if (getrlimit (RLIMIT_AS, &limit) == 0 && limit.rlim_cur < MIN_ADDRESS_SPACE_BYTES)
    crib_set_error_failed (&error,
                           "JavaScriptCore needs up to 6 GB of address space (not of "
                           "memory), and `ulimit -v` allows less. Raise or remove that limit.");
  else if (status == -SIGKILL)
    crib_set_error_failed (&error, "The cell's worker process was killed, by a user or for lack of "
                                   "memory. Other cells are not affected.");
  else if (!worker->has_sent_frame)
    crib_set_error (&error, CRIB_ERROR_INSTALLATION,
                    "The cell's worker process could not start (%s). Run `toolcrib doctor`.",
                    cause);
  else
    crib_set_error_failed (
      &error, "The cell's worker process crashed (%s). Other cells are not affected.", cause);
  worker->handler->on_lost (error, worker->data);
}

static void
on_exited (int status, int fork_errno, gpointer data)
{
  CribWorker *worker = data;

  worker->exit_status = status;
  worker->fork_errno = fork_errno;
  worker->has_exited = true;
  report_exit (worker);
}

static void
on_closed (gpointer data)
{
  CribWorker *worker = data;

  /* A process without its socket is unusable. One that is already exiting keeps its status. */
  crib_worker_process_kill (worker->process);
  worker->has_closed = true;
  report_exit (worker);
}

static void
on_frame (const CribFrame *frame, gpointer data)
{
  CribWorker *worker = data;

  worker->has_sent_frame = true;
  if (!crib_worker_frame_is_valid (frame))
    report_loss (worker, CRIB_ERROR_INVALID,
                 "The cell's worker process violated the protocol and was stopped.");
  else if (frame->type == CRIB_WORKER_BROKEN)
    {
      g_autofree char *message = crib_span_dup (frame->body);
      bool is_sandbox_error = frame->flags & CRIB_BROKEN_SANDBOX;

      report_loss (worker, is_sandbox_error ? CRIB_ERROR_SANDBOX : CRIB_ERROR_FAILED, message);
    }
  else
    worker->handler->on_frame (frame, worker->data);
}

static void
on_oversize (const CribFrame *frame, gpointer data)
{
  CribWorker *worker = data;

  worker->handler->on_oversize (frame, worker->data);
}

CribWorker *
crib_worker_new (CribWorkerSpawner *spawner, GError **error)
{
  static const CribChannelHandler handler = { on_frame, on_oversize, on_closed };
  g_autofree CribWorker *worker = g_new0 (CribWorker, 1);
  int socket_fd;

  worker->process = crib_worker_process_new (spawner, &socket_fd, on_exited, worker, error);
  if (worker->process == nullptr)
    return nullptr;
  worker->channel = crib_channel_new (socket_fd, socket_fd, &handler, worker);
  return g_steal_pointer (&worker);
}

void
crib_worker_set_handler (CribWorker *worker, const CribWorkerHandler *handler, gpointer data)
{
  worker->handler = handler;
  worker->data = data;
}

void
crib_worker_free (CribWorker *worker)
{
  crib_worker_process_free (worker->process);
  crib_channel_free (worker->channel);
  g_free (worker);
}

CribChannel *
crib_worker_get_channel (CribWorker *worker)
{
  return worker->channel;
}

GPid
crib_worker_get_pid (CribWorker *worker)
{
  return crib_worker_process_get_pid (worker->process);
}

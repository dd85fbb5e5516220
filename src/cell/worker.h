/* worker.h: the host's handle on one toolcrib-cell process. Callbacks may free it. */
#pragma once

#include "ipc/channel.h"
#include "os/worker-process.h"

#define CRIB_WORKER_PROGRAM "toolcrib-cell"

typedef struct CribWorker CribWorker;

typedef struct
{
  /* As in CribChannelHandler, but on_frame() gets only frames that have been validated. */
  void (*on_frame) (const CribFrame *frame, gpointer data);
  void (*on_oversize) (const CribFrame *frame, gpointer data);

  /* Must free the worker. The code of @error is CRIB_ERROR_INSTALLATION if the process exited
   * before its first frame, CRIB_ERROR_SANDBOX, CRIB_ERROR_INVALID for a protocol violation, or
   * CRIB_ERROR_FAILED.
   */
  void (*on_lost) (const GError *error, gpointer data);
} CribWorkerHandler;

/* Starts a worker, or fails with CRIB_ERROR_INSTALLATION. Frames can be sent at once. Set a handler
 * before the main loop runs.
 */
[[nodiscard]] CribWorker *crib_worker_new (CribWorkerSpawner *spawner, GError **error);
void crib_worker_set_handler (CribWorker *worker, const CribWorkerHandler *handler, gpointer data);

/* Kills the process, without waiting for it. */
void crib_worker_free (CribWorker *worker);

CribChannel *crib_worker_get_channel (CribWorker *worker);

/* As crib_worker_process_get_pid(). */
GPid crib_worker_get_pid (CribWorker *worker);

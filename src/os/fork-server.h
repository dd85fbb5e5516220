/* fork-server.h: forks a worker for each request of the host, so that the engine's libraries are
 * loaded and relocated once. worker-process.h is the host's side.
 *
 * Standard input is a SOCK_SEQPACKET socket that carries CribForkMessage in both directions.
 */
#pragma once

#include <glib.h>

typedef enum : guint32
{
  CRIB_FORK_START,   /* from the host, with the worker's socket as SCM_RIGHTS */
  CRIB_FORK_KILL,    /* from the host */
  CRIB_FORK_STARTED, /* value: the process id */
  CRIB_FORK_EXITED,  /* value: the exit code, or the negated signal number */
  CRIB_FORK_FAILED,  /* value: the errno of fork() */
} CribForkMessageType;

typedef struct
{
  CribForkMessageType type;
  guint32 worker_id; /* chosen by the host */
  gint32 value;
} CribForkMessage;

/* Serves requests, and exits when the socket closes. It returns only in a new worker, whose
 * standard input is then its own socket, and which gets SIGKILL when the server dies.
 *
 * It aborts if the process has ever started a thread, since a child could inherit a held lock.
 */
void crib_fork_server_run (void);

/* worker-process.h: starts worker processes through a fork server (fork-server.h).
 *
 * The server starts with the first worker, and again after it has died. It and its workers inherit
 * no descriptor of the host's, and of the environment only the locale and the time zone.
 */
#pragma once

#include <glib.h>

typedef struct CribWorkerSpawner CribWorkerSpawner;
typedef struct CribWorkerProcess CribWorkerProcess;

/* Called once, from the loop, and may free the process. If fork() failed, @fork_errno is set.
 * Otherwise @status is the exit code or negated signal number of the worker, or of its server.
 */
typedef void (*CribWorkerExitFunc) (int status, int fork_errno, gpointer data);

/* Takes the path @program, which calls crib_fork_server_run(). */
[[nodiscard]] CribWorkerSpawner *crib_worker_spawner_new (char *program);

/* Kills the server. Its processes must have been freed. */
void crib_worker_spawner_free (CribWorkerSpawner *spawner);

/* Requests a worker without waiting for it. @socket_fd receives the peer of its standard input,
 * which can be written at once. Fails with CRIB_ERROR_INSTALLATION.
 */
[[nodiscard]] CribWorkerProcess *crib_worker_process_new (CribWorkerSpawner *spawner,
                                                          int *socket_fd,
                                                          CribWorkerExitFunc on_exit,
                                                          gpointer data,
                                                          GError **error);

/* Returns 0 until the worker has been forked, and after it has exited. */
GPid crib_worker_process_get_pid (const CribWorkerProcess *process);

/* Both send SIGKILL, without waiting. After the second, on_exit is not called. */
void crib_worker_process_kill (CribWorkerProcess *process);
void crib_worker_process_free (CribWorkerProcess *process);

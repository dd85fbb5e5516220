/* child.h: a child process that leads its own process group.
 *
 * If the host exits first, even by SIGKILL, toolcrib-reaper terminates the group. A reaper that
 * dies is replaced.
 */
#pragma once

#include "os/process-spawn.h"

#include <glib.h>

typedef struct CribChild CribChild;

/* Called from the loop after the process exits. @status is its exit code, or the negated number of
 * the signal that killed it. It may free @child.
 */
typedef void (*CribChildFunc) (CribChild *child, int status, gpointer data);

/* The child's standard output must be a new pipe.
 *
 * Returns nullptr if the program cannot start. @error then has the strerror() text, and the code
 * CRIB_ERROR_NOT_EXECUTABLE for ENOEXEC or CRIB_ERROR_INSTALLATION if the reaper cannot start.
 */
[[nodiscard]] CribChild *crib_child_spawn (const CribSpawnOptions *options,
                                           CribChildFunc on_exit,
                                           gpointer data,
                                           GError **error);

/* Watches a child of crib_spawn_process() that sets PR_SET_PDEATHSIG, and so needs no reaper. */
[[nodiscard]] CribChild *crib_child_adopt (GPid pid,
                                           CribChildFunc on_exit,
                                           gpointer data,
                                           GError **error);

GPid crib_child_get_pid (CribChild *child);

/* Frees @child and terminates its group, even if the leader has exited: SIGTERM now and SIGKILL
 * after @grace_ms, or SIGKILL now if @grace_ms is 0. It does not wait, and cancels on_exit.
 */
void crib_child_stop (CribChild *child, guint grace_ms);

/* Calls crib_child_stop() after 500 ms; the reaper keeps that delay if the host exits first. Use it
 * for a child that was asked to shut down and may have state to save.
 */
void crib_child_stop_after_delay (CribChild *child);

/* Frees a child that has exited. Its background processes keep running. */
void crib_child_release (CribChild *child);

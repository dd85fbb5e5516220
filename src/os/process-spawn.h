/* process-spawn.h: starts a process that leads its own session. */
#pragma once

#include <sys/types.h>

typedef struct
{
  const char *const *argv; /* a name without a slash is searched in PATH; no shell runs */
  const char *const *envp; /* nullptr to inherit */
  const char *cwd;         /* nullptr to inherit */
  int stdio[3];            /* borrowed; -1 for /dev/null. No other descriptor is inherited. */
} CribSpawnOptions;

/* Returns 0 or an errno value. */
int crib_spawn_process (const CribSpawnOptions *options, pid_t *pid);

#include "os/process-spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

static int
add_file_actions (posix_spawn_file_actions_t *actions, const CribSpawnOptions *options)
{
  int result = 0;

  for (int fd = 0; fd < 3 && result == 0; fd++)
    result = options->stdio[fd] < 0
               ? posix_spawn_file_actions_addopen (actions, fd, "/dev/null", O_RDWR, 0)
               : posix_spawn_file_actions_adddup2 (actions, options->stdio[fd], fd);
  if (result == 0)
    result = posix_spawn_file_actions_addclosefrom_np (actions, 3);
  if (result == 0 && options->cwd != nullptr)
    result = posix_spawn_file_actions_addchdir_np (actions, options->cwd);
  return result;
}

int
crib_spawn_process (const CribSpawnOptions *options, pid_t *pid)
{
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  sigset_t all_signals, no_signals;

  /* The child would otherwise inherit the signals that this process ignores or blocks. */
  sigfillset (&all_signals);
  sigemptyset (&no_signals);
  posix_spawnattr_init (&attributes);
  posix_spawnattr_setsigdefault (&attributes, &all_signals);
  posix_spawnattr_setsigmask (&attributes, &no_signals);
  posix_spawnattr_setflags (&attributes,
                            POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  posix_spawn_file_actions_init (&actions);

  int result = add_file_actions (&actions, options);
  if (result == 0)
    result = posix_spawnp (pid, options->argv[0], &actions, &attributes, (char **) options->argv,
                           options->envp != nullptr ? (char **) options->envp : environ);
  posix_spawn_file_actions_destroy (&actions);
  posix_spawnattr_destroy (&attributes);
  return result;
}

/* An flock() on the project's lock file admits one indexer. The parent takes the lock and passes
 * the file as the indexer's stderr, so the kernel releases it however the indexer exits. The file
 * contains a line with the process id, followed by the indexer's error message, if any.
 */
#include "indexer.h"

#include "common/tool.h"
#include "index.h"
#include "os/process-spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

constexpr int NICE_VALUE = 10;

static bool
spawn_indexer (const char *root, const char *lock_path, int lock_fd, GError **error)
{
  g_autofree char *program = g_file_read_link ("/proc/self/exe", error);
  g_autofree char *previous_log = nullptr;
  const CribSpawnOptions options = {
    .argv = (const char *[]){ program, INDEXER_OPTION, root, nullptr },
    .stdio = { -1, -1, lock_fd },
  };
  pid_t pid;

  if (program == nullptr || !g_file_get_contents (lock_path, &previous_log, nullptr, error))
    return false;
  if (ftruncate (lock_fd, 0) != 0 || (errno = crib_spawn_process (&options, &pid)) != 0
      || dprintf (lock_fd, "%d\n", pid) < 0)
    return tool_fail_errno (error, lock_path);

  const char *previous_error = g_strstrip (strchrnul (previous_log, '\n'));
  return previous_error[0] == '\0' || crib_set_error_failed (error, "%s", previous_error);
}

bool
indexer_start (const char *root, GError **error)
{
  g_autofree char *lock_path = store_dup_project_path (root, ".lock");
  int lock_fd = open (lock_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);

  if (lock_fd < 0)
    return tool_fail_errno (error, lock_path);

  bool is_running = flock (lock_fd, LOCK_EX | LOCK_NB) == 0
                      ? spawn_indexer (root, lock_path, lock_fd, error)
                      : errno == EWOULDBLOCK || tool_fail_errno (error, lock_path);
  close (lock_fd);
  return is_running;
}

/* With autogroup scheduling, a nice value counts only within a session. The indexer leads its own
 * session, so the session's nice value is set too.
 */
static void
lower_priority (void)
{
  int fd = getsid (0) == getpid () ? open ("/proc/self/autogroup", O_WRONLY | O_CLOEXEC) : -1;

  setpriority (PRIO_PROCESS, 0, NICE_VALUE);
  if (fd < 0)
    return;
  dprintf (fd, "%d", NICE_VALUE);
  close (fd);
}

bool
indexer_run (const char *root, GError **error)
{
  lower_priority ();

  g_autoptr (Index) index = index_open (root, error);
  if (index == nullptr)
    return false;
  index_update_documents (index, nullptr, G_MAXINT64);
  index_update_embeddings (index, G_MAXINT64);

  const GError *store_error = index_get_status (index).store_error;
  return store_error == nullptr || crib_set_error_failed (error, "%s", store_error->message);
}

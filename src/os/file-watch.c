#include "os/file-watch.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* The user's editors and build tools need watches too, so a directory takes at most 1/8 of them. */
constexpr guint64 WATCH_LIMIT_DIVISOR = 8;

/* A write through mmap() has no event until the file is closed. */
constexpr guint32 EVENT_MASK =
  IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE | IN_MOVE_SELF | IN_DELETE_SELF;

struct CribFileWatch
{
  int inotify_fd; /* -1 once the user's watches are exhausted */
  int mounts_fd;
  dev_t device;
};

static bool
is_local_file_system (const char *path)
{
  static const guint32 types[] = { EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                   F2FS_SUPER_MAGIC, TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC };
  struct statfs status;

  if (statfs (path, &status) != 0)
    return false;
  for (gsize i = 0; i < G_N_ELEMENTS (types); i++)
    if ((guint32) status.f_type == types[i])
      return true;
  return false;
}

static guint64
read_watch_limit (void)
{
  g_autofree char *text = nullptr;

  return g_file_get_contents ("/proc/sys/fs/inotify/max_user_watches", &text, nullptr, nullptr)
           ? g_ascii_strtoull (text, nullptr, 10)
           : 0;
}

CribFileWatch *
crib_file_watch_new (const char *directory, guint file_count)
{
  struct stat status;

  if (!is_local_file_system (directory) || stat (directory, &status) != 0
      || file_count > read_watch_limit () / WATCH_LIMIT_DIVISOR)
    return nullptr;

  CribFileWatch *watch = g_new (CribFileWatch, 1);
  *watch = (CribFileWatch){ inotify_init1 (IN_CLOEXEC),
                            open ("/proc/self/mounts", O_RDONLY | O_CLOEXEC), status.st_dev };
  if (watch->inotify_fd < 0 || watch->mounts_fd < 0)
    g_clear_pointer (&watch, crib_file_watch_free);
  return watch;
}

void
crib_file_watch_free (CribFileWatch *watch)
{
  if (watch->inotify_fd >= 0)
    close (watch->inotify_fd);
  if (watch->mounts_fd >= 0)
    close (watch->mounts_fd);
  g_free (watch);
}

bool
crib_file_watch_add (CribFileWatch *watch, const char *path)
{
  struct stat status;

  if (watch->inotify_fd < 0 || lstat (path, &status) != 0 || !S_ISREG (status.st_mode)
      || status.st_dev != watch->device)
    return false;
  if (inotify_add_watch (watch->inotify_fd, path, EVENT_MASK | IN_DONT_FOLLOW | IN_ONESHOT) >= 0)
    return true;
  if (errno == ENOSPC)
    close (g_steal_fd (&watch->inotify_fd));
  return false;
}

/* No event is ever read, so an overflow of the queue loses nothing. */
bool
crib_file_watch_has_changes (CribFileWatch *watch)
{
  struct pollfd fds[] = { { watch->inotify_fd, POLLIN }, { watch->mounts_fd, POLLPRI } };

  return watch->inotify_fd < 0 || poll (fds, G_N_ELEMENTS (fds), 0) != 0;
}

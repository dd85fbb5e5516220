#include "os/private-socket.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

constexpr int SOCKET_FLAGS = SOCK_CLOEXEC | SOCK_NONBLOCK;

static bool
has_same_user (int fd)
{
  struct ucred peer;
  socklen_t length = sizeof peer;

  return getsockopt (fd, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.uid == geteuid ();
}

static void
set_system_error (GError **error, const char *path)
{
  crib_set_error_failed (error, "%s: %s", path, g_strerror (errno));
}

static int
open_private_directory (const char *path, GError **error)
{
  struct stat status;
  int fd = g_mkdir_with_parents (path, 0700) == 0
             ? open (path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
             : -1;

  if (fd < 0)
    set_system_error (error, path);
  else if (fstat (fd, &status) != 0 || status.st_uid != geteuid () || (status.st_mode & 077) != 0)
    {
      crib_set_error_failed (error, "the directory %s must belong to this user, with mode 0700",
                             path);
      close (g_steal_fd (&fd));
    }
  return fd;
}

/* Returns a connection or a listening socket, or -1 with errno set. */
static int
open_socket (const struct sockaddr_un *address, bool is_listening)
{
  const struct sockaddr *generic = (const struct sockaddr *) address;
  int fd = socket (AF_UNIX, SOCK_STREAM | SOCKET_FLAGS, 0);

  if (fd < 0
      || (is_listening ? bind (fd, generic, sizeof *address) == 0 && listen (fd, SOMAXCONN) == 0
                       : connect (fd, generic, sizeof *address) == 0))
    return fd;

  int error_number = errno;
  close (fd);
  errno = error_number;
  return -1;
}

static bool
is_server_absent (int error_number)
{
  return error_number == ENOENT || error_number == ECONNREFUSED;
}

int
crib_private_socket_connect (const char *path,
                             CribSocketServerFunc start_server,
                             gpointer data,
                             GError **error)
{
  g_autofree char *directory = g_path_get_dirname (path);
  g_autofree char *name = g_path_get_basename (path);
  struct sockaddr_un address = { AF_UNIX };
  int directory_fd = open_private_directory (directory, error), listen_fd = -1;

  if (directory_fd < 0)
    return -1;

  /* The descriptor names the directory that was checked, and fits however long its path is. */
  g_snprintf (address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", directory_fd, name);

  /* Under the lock, a socket that refuses connections is stale, and not about to listen. */
  int fd = open_socket (&address, false);
  if (fd < 0 && is_server_absent (errno) && flock (directory_fd, LOCK_EX | LOCK_NB) == 0
      && (fd = open_socket (&address, false)) < 0 && is_server_absent (errno))
    {
      unlinkat (directory_fd, name, 0);
      listen_fd = open_socket (&address, true);
      fd = listen_fd >= 0 ? open_socket (&address, false) : -1;
    }

  if (fd < 0 && errno != EAGAIN)
    set_system_error (error, path);
  else if (fd >= 0 && !has_same_user (fd))
    {
      crib_set_error_failed (error, "the process that listens on %s belongs to another user", path);
      close (g_steal_fd (&fd));
    }
  else if (fd >= 0 && listen_fd >= 0 && !start_server (listen_fd, data, error))
    {
      unlinkat (directory_fd, name, 0);
      close (g_steal_fd (&fd));
    }
  if (listen_fd >= 0)
    close (listen_fd);
  close (directory_fd);
  return fd;
}

int
crib_private_socket_accept (int listen_fd)
{
  int fd;

  while ((fd = accept4 (listen_fd, nullptr, nullptr, SOCKET_FLAGS)) >= 0 && !has_same_user (fd))
    close (fd);
  return fd;
}

/* In this order, the socket accepts connections for as long as it has @path, so no client has
 * replaced it.
 */
void
crib_private_socket_stop_listening (int listen_fd, const char *path)
{
  unlink (path);
  shutdown (listen_fd, SHUT_RD);
}

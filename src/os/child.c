#include "os/child.h"

#include "base/error.h"
#include "os/install-directory.h"
#include "os/pipe.h"
#include "os/reaper-protocol.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The minimum interval between starts of the reaper, so that a crash does not cause a busy loop. */
constexpr gint64 REAPER_RESTART_INTERVAL_MS = 250;

struct CribChild
{
  GPid pid;
  int pidfd;
  guint exit_watch; /* 0 once it has exited */
  bool registered;
  bool is_stop_delayed;
  GList link;  /* in the reaper's `children`, if it is registered */
  bool killed; /* it has no owner, and is released when it exits */
  CribChildFunc on_exit;
  gpointer data;
};

static void
set_system_error (GError **error, int error_number)
{
  crib_set_error (error, error_number == ENOEXEC ? CRIB_ERROR_NOT_EXECUTABLE : CRIB_ERROR_FAILED,
                  "%s", g_strerror (error_number));
}

/* This process's one reaper, which starts on first use. */
static struct
{
  CribPipe *input; /* nullptr while none is running */
  GQueue children; /* the registered ones */
  gint64 start_time;
  guint restart_timer;
} reaper;

static void
send_to_reaper (CribReaperMessageType type, guint32 value)
{
  const CribReaperMessage message = { type, value };

  if (reaper.input == nullptr)
    return;
  crib_pipe_write (reaper.input, (CribSpan){ (const char *) &message, sizeof message });
  crib_pipe_flush (reaper.input);
}

static bool ensure_reaper (GError **error);

static void
restart_reaper (gpointer data)
{
  reaper.restart_timer = 0;
  if (reaper.children.length > 0 && !ensure_reaper (nullptr))
    reaper.restart_timer = g_timeout_add_once (REAPER_RESTART_INTERVAL_MS, restart_reaper, nullptr);
}

static void
on_reaper_closed (gpointer data)
{
  gint64 age_ms = (g_get_monotonic_time () - reaper.start_time) / G_TIME_SPAN_MILLISECOND;

  g_clear_pointer (&reaper.input, crib_pipe_free);
  g_clear_handle_id (&reaper.restart_timer, g_source_remove);
  reaper.restart_timer = g_timeout_add_once ((guint) MAX (REAPER_RESTART_INTERVAL_MS - age_ms, 0),
                                             restart_reaper, nullptr);
}

/* The reaper writes nothing. Its socket is read only to notice its exit. */
static gsize
discard_input (CribSpan input, gpointer data)
{
  return input.length;
}

static void
on_reaper_exited (CribChild *child, int status, gpointer data)
{
  crib_child_release (child);
}

/* Starts a reaper unless one is running, and registers every live group with it. */
static bool
ensure_reaper (GError **error)
{
  static const CribPipeHandler handler = { discard_input, on_reaper_closed };
  int sockets[2];

  if (reaper.input != nullptr)
    return true;
  if (socketpair (AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
    {
      set_system_error (error, errno);
      return false;
    }

  g_autofree char *path = crib_install_directory_dup_path ("toolcrib-reaper");
  CribSpawnOptions options = {
    .argv = (const char *[]){ path, nullptr },
    .cwd = "/",
    .stdio = { sockets[1], -1, -1 },
  };
  GPid pid;
  int error_number = crib_spawn_process (&options, &pid);

  close (sockets[1]);
  if (error_number != 0)
    crib_set_error (error, CRIB_ERROR_INSTALLATION, "%s: %s%s", path, g_strerror (error_number),
                    access (path, X_OK) != 0 || error_number == ENOEXEC ? ". Install toolcrib again"
                                                                        : "");
  if (error_number != 0 || crib_child_adopt (pid, on_reaper_exited, nullptr, error) == nullptr)
    {
      close (sockets[0]);
      return false;
    }

  reaper.input = crib_pipe_new (sockets[0], sockets[0], &handler, nullptr);
  reaper.start_time = g_get_monotonic_time ();
  for (GList *link = reaper.children.head; link != nullptr; link = link->next)
    {
      const CribChild *child = link->data;

      send_to_reaper (child->is_stop_delayed ? CRIB_REAPER_DELAY : CRIB_REAPER_REGISTER,
                      (guint32) child->pid);
    }
  return true;
}

void
crib_child_release (CribChild *child)
{
  if (child->registered)
    {
      g_queue_unlink (&reaper.children, &child->link);
      send_to_reaper (CRIB_REAPER_UNREGISTER, (guint32) child->pid);
    }
  waitpid (child->pid, nullptr, WNOHANG);
  close (child->pidfd);
  g_free (child);
}

static gboolean
on_exited (int pidfd, GIOCondition condition, gpointer data)
{
  CribChild *child = data;
  siginfo_t info = { 0 };

  /* WNOWAIT keeps the zombie until crib_child_release(), so that its group id cannot be reused. */
  waitid (P_PID, (id_t) child->pid, &info, WEXITED | WNOWAIT);
  child->exit_watch = 0;
  if (child->killed)
    crib_child_release (child);
  else if (child->on_exit != nullptr)
    child->on_exit (child, info.si_code == CLD_EXITED ? info.si_status : -info.si_status,
                    child->data);
  return G_SOURCE_REMOVE;
}

static CribChild *
watch_child (GPid pid, bool registered, CribChildFunc on_exit, gpointer data, GError **error)
{
  CribChild *child = g_new (CribChild, 1);

  *child = (CribChild){
    .pid = pid,
    .pidfd = (int) syscall (SYS_pidfd_open, pid, 0), /* glibc 2.35 has no wrapper */
    .registered = registered,
    .link.data = child,
    .on_exit = on_exit,
    .data = data,
  };
  if (registered)
    g_queue_push_tail_link (&reaper.children, &child->link);
  if (child->pidfd < 0)
    {
      set_system_error (error, errno);
      kill (-pid, SIGKILL);
      waitid (P_PID, (id_t) pid, &(siginfo_t){ 0 }, WEXITED | WNOWAIT);
      crib_child_release (child);
      return nullptr;
    }
  child->exit_watch = g_unix_fd_add (child->pidfd, G_IO_IN, on_exited, child);
  return child;
}

CribChild *
crib_child_spawn (const CribSpawnOptions *options,
                  CribChildFunc on_exit,
                  gpointer data,
                  GError **error)
{
  struct stat stdout_status = {};
  GPid pid;

  fstat (options->stdio[STDOUT_FILENO], &stdout_status);
  g_assert (S_ISFIFO (stdout_status.st_mode));
  if (!ensure_reaper (error))
    return nullptr;
  send_to_reaper (CRIB_REAPER_SPAWNING, (guint32) stdout_status.st_ino);

  int error_number = crib_spawn_process (options, &pid);
  if (error_number != 0)
    {
      send_to_reaper (CRIB_REAPER_SPAWNING, 0); /* the kernel may reuse the pipe's inode */
      set_system_error (error, error_number);
      return nullptr;
    }
  send_to_reaper (CRIB_REAPER_REGISTER, (guint32) pid);
  return watch_child (pid, true, on_exit, data, error);
}

CribChild *
crib_child_adopt (GPid pid, CribChildFunc on_exit, gpointer data, GError **error)
{
  return watch_child (pid, false, on_exit, data, error);
}

GPid
crib_child_get_pid (CribChild *child)
{
  return child->pid;
}

static void
kill_group (gpointer data)
{
  CribChild *child = data;

  kill (-child->pid, SIGKILL);
  child->killed = true;
  if (child->exit_watch == 0)
    crib_child_release (child);
}

void
crib_child_stop (CribChild *child, guint grace_ms)
{
  child->on_exit = nullptr;
  if (grace_ms == 0)
    {
      kill_group (child);
      return;
    }
  kill (-child->pid, SIGTERM);
  g_timeout_add_once (grace_ms, kill_group, child);
}

static void
on_stop_delay_elapsed (gpointer child)
{
  crib_child_stop (child, CRIB_STOP_DELAY_MS);
}

void
crib_child_stop_after_delay (CribChild *child)
{
  child->on_exit = nullptr;
  child->is_stop_delayed = true;
  if (child->registered)
    send_to_reaper (CRIB_REAPER_DELAY, (guint32) child->pid);
  g_timeout_add_once (CRIB_STOP_DELAY_MS, on_stop_delay_elapsed, child);
}

#include "os/worker-process.h"

#include "base/error.h"
#include "os/child.h"
#include "os/fork-server.h"

#include <errno.h>
#include <glib-unix.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

static constexpr int SOCKET_BUFFER_BYTES = 4 << 20;

#ifdef __SANITIZE_ADDRESS__
static constexpr int STDERR_FD = STDERR_FILENO; /* for the sanitizers' reports */
#else
static constexpr int STDERR_FD = -1;
#endif

struct CribWorkerSpawner
{
  char *program;
  CribChild *server; /* nullptr while none is running */
  int control_fd;
  guint read_watch, write_watch;
  GQueue requests;       /* of Request, which `control_fd` has not accepted yet */
  GHashTable *processes; /* from id to each CribWorkerProcess that has not exited */
  guint32 last_id;
};

struct CribWorkerProcess
{
  CribWorkerSpawner *spawner;
  guint32 id;
  GPid pid;
  CribWorkerExitFunc on_exit;
  gpointer data;
};

typedef struct
{
  CribForkMessage message;
  int fd; /* owned, or -1 */
} Request;

/* The engine reads options from JSC_* variables, and the host's environment may contain secrets. */
static GStrv
build_environment (void)
{
  static const char *const names[] = { "TZ", "TZDIR", "LANG", "LC_ALL", "LC_MESSAGES" };
  GStrv environment = g_environ_setenv (nullptr, "TZ", "/etc/localtime", true);

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    if (g_getenv (names[i]) != nullptr)
      environment = g_environ_setenv (environment, names[i], g_getenv (names[i]), true);
  return environment;
}

static void
free_request (gpointer data)
{
  Request *request = data;

  if (request->fd >= 0)
    close (request->fd);
  g_free (request);
}

static gssize
send_request (int control_fd, Request *request)
{
  alignas (struct cmsghdr) char control[CMSG_SPACE (sizeof (int))] = {};
  struct msghdr header = {
    .msg_iov = &(struct iovec){ &request->message, sizeof request->message },
    .msg_iovlen = 1,
  };

  if (request->fd >= 0)
    {
      header.msg_control = control;
      header.msg_controllen = sizeof control;
      *CMSG_FIRSTHDR (&header) = (struct cmsghdr){ .cmsg_len = CMSG_LEN (sizeof (int)),
                                                   .cmsg_level = SOL_SOCKET,
                                                   .cmsg_type = SCM_RIGHTS };
      memcpy (CMSG_DATA (CMSG_FIRSTHDR (&header)), &request->fd, sizeof (int));
    }
  return sendmsg (control_fd, &header, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* On a send error the server is killed, so that on_server_exited() fails every request. */
static gboolean
flush_requests (int control_fd, GIOCondition condition, gpointer data)
{
  CribWorkerSpawner *spawner = data;

  spawner->write_watch = 0;
  while (spawner->requests.length > 0
         && send_request (control_fd, spawner->requests.head->data) >= 0)
    free_request (g_queue_pop_head (&spawner->requests));
  if (spawner->requests.length > 0 && errno == EAGAIN)
    spawner->write_watch = g_unix_fd_add (control_fd, G_IO_OUT, flush_requests, spawner);
  else if (spawner->requests.length > 0)
    kill (crib_child_get_pid (spawner->server), SIGKILL);
  return G_SOURCE_REMOVE;
}

static void
queue_request (CribWorkerProcess *process, CribForkMessageType type, int fd)
{
  CribWorkerSpawner *spawner = process->spawner;
  Request request = { { type, process->id }, fd };

  g_queue_push_tail (&spawner->requests, g_memdup2 (&request, sizeof request));
  if (spawner->write_watch == 0)
    flush_requests (spawner->control_fd, G_IO_OUT, spawner);
}

static void
handle_message (CribWorkerSpawner *spawner, CribForkMessage message)
{
  gpointer key = GUINT_TO_POINTER (message.worker_id);
  CribWorkerProcess *process = g_hash_table_lookup (spawner->processes, key);
  bool has_failed = message.type == CRIB_FORK_FAILED;

  if (process == nullptr)
    return;
  process->pid = message.type == CRIB_FORK_STARTED ? message.value : 0;
  if (message.type == CRIB_FORK_STARTED)
    return;
  g_hash_table_remove (spawner->processes, key);
  process->on_exit (has_failed ? 0 : message.value, has_failed ? message.value : 0, process->data);
}

static gboolean
on_readable (int control_fd, GIOCondition condition, gpointer data)
{
  CribWorkerSpawner *spawner = data;
  CribForkMessage message;
  gssize length = recv (control_fd, &message, sizeof message, MSG_DONTWAIT);

  if (length == sizeof message)
    handle_message (spawner, message);
  else if (length >= 0 || errno != EAGAIN)
    spawner->read_watch = 0;
  return spawner->read_watch != 0;
}

static void
stop_server (CribWorkerSpawner *spawner)
{
  crib_child_stop (g_steal_pointer (&spawner->server), 0);
  g_clear_handle_id (&spawner->read_watch, g_source_remove);
  g_clear_handle_id (&spawner->write_watch, g_source_remove);
  g_queue_clear_full (&spawner->requests, free_request);
  close (spawner->control_fd);
}

static void
on_server_exited (CribChild *server, int status, gpointer data)
{
  CribWorkerSpawner *spawner = data;

  /* A callback may free other processes, or request new ones from a new server. */
  g_autoptr (GList) ids = g_hash_table_get_keys (spawner->processes);
  stop_server (spawner);
  for (GList *link = ids; link != nullptr; link = link->next)
    handle_message (spawner,
                    (CribForkMessage){ CRIB_FORK_EXITED, GPOINTER_TO_UINT (link->data), status });
}

/* Returns 0 or an errno value. */
static int
start_server (CribWorkerSpawner *spawner)
{
  g_auto (GStrv) environment = build_environment ();
  int sockets[2];
  GPid pid;

  if (socketpair (AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
    return errno;

  CribSpawnOptions options = {
    .argv = (const char *[]){ spawner->program, nullptr },
    .envp = (const char *const *) environment,
    .cwd = "/",
    .stdio = { sockets[1], -1, STDERR_FD },
  };
  int spawn_errno = crib_spawn_process (&options, &pid);

  close (sockets[1]);
  if (spawn_errno == 0)
    spawner->server = crib_child_adopt (pid, on_server_exited, spawner, nullptr);
  if (spawner->server == nullptr)
    {
      close (sockets[0]);
      return spawn_errno ?: EMFILE; /* pidfd_open() failed */
    }
  spawner->control_fd = sockets[0];
  spawner->read_watch = g_unix_fd_add (sockets[0], G_IO_IN, on_readable, spawner);
  return 0;
}

CribWorkerSpawner *
crib_worker_spawner_new (char *program)
{
  CribWorkerSpawner spawner = { program, .processes = g_hash_table_new (nullptr, nullptr) };

  return g_memdup2 (&spawner, sizeof spawner);
}

void
crib_worker_spawner_free (CribWorkerSpawner *spawner)
{
  g_assert (g_hash_table_size (spawner->processes) == 0);
  if (spawner->server != nullptr)
    stop_server (spawner);
  g_hash_table_unref (spawner->processes);
  g_free (spawner->program);
  g_free (spawner);
}

CribWorkerProcess *
crib_worker_process_new (CribWorkerSpawner *spawner,
                         int *socket_fd,
                         CribWorkerExitFunc on_exit,
                         gpointer data,
                         GError **error)
{
  int start_errno = spawner->server == nullptr ? start_server (spawner) : 0;
  int sockets[2];

  if (start_errno != 0 || socketpair (AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
    {
      crib_set_error (error, CRIB_ERROR_INSTALLATION,
                      "Could not start %s: %s. Run `toolcrib doctor`.", spawner->program,
                      g_strerror (start_errno ?: errno));
      return nullptr;
    }
  setsockopt (sockets[0], SOL_SOCKET, SO_SNDBUF, &SOCKET_BUFFER_BYTES, sizeof (int));
  *socket_fd = sockets[0];

  CribWorkerProcess *process = g_new (CribWorkerProcess, 1);
  *process = (CribWorkerProcess){ spawner, ++spawner->last_id, 0, on_exit, data };
  g_hash_table_insert (spawner->processes, GUINT_TO_POINTER (process->id), process);
  queue_request (process, CRIB_FORK_START, sockets[1]);
  return process;
}

GPid
crib_worker_process_get_pid (const CribWorkerProcess *process)
{
  return process->pid;
}

void
crib_worker_process_kill (CribWorkerProcess *process)
{
  if (process->spawner->server != nullptr
      && g_hash_table_contains (process->spawner->processes, GUINT_TO_POINTER (process->id)))
    queue_request (process, CRIB_FORK_KILL, -1);
}

void
crib_worker_process_free (CribWorkerProcess *process)
{
  crib_worker_process_kill (process);
  g_hash_table_remove (process->spawner->processes, GUINT_TO_POINTER (process->id));
  g_free (process);
}

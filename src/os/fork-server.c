#include "os/fork-server.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/single_threaded.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static void
send_message (CribForkMessage message)
{
  if (TEMP_FAILURE_RETRY (send (STDIN_FILENO, &message, sizeof message, MSG_NOSIGNAL)) < 0)
    _exit (0);
}

/* Returns the descriptor that came with @message, or -1. */
static int
receive_message (CribForkMessage *message)
{
  alignas (struct cmsghdr) char control[CMSG_SPACE (sizeof (int))];
  struct msghdr header = {
    .msg_iov = &(struct iovec){ message, sizeof *message },
    .msg_iovlen = 1,
    .msg_control = control,
    .msg_controllen = sizeof control,
  };
  int fd = -1;

  if (TEMP_FAILURE_RETRY (recvmsg (STDIN_FILENO, &header, 0)) != sizeof *message)
    _exit (0);
  if (CMSG_FIRSTHDR (&header) != nullptr)
    memcpy (&fd, CMSG_DATA (CMSG_FIRSTHDR (&header)), sizeof fd);
  return fd;
}

/* A worker leaves @workers when it is reaped, so a kill request never reaches a reused pid. */
static void
reap_workers (GArray *workers, int signal_fd)
{
  struct signalfd_siginfo signal_info;
  int status;

  if (read (signal_fd, &signal_info, sizeof signal_info) < 0)
    return;
  for (pid_t pid; (pid = waitpid (-1, &status, WNOHANG)) > 0;)
    for (guint i = 0; i < workers->len; i++)
      if (g_array_index (workers, CribForkMessage, i).value == pid)
        {
          send_message ((CribForkMessage){
            CRIB_FORK_EXITED, g_array_index (workers, CribForkMessage, i).worker_id,
            WIFEXITED (status) ? WEXITSTATUS (status) : -WTERMSIG (status) });
          g_array_remove_index_fast (workers, i);
        }
}

static void
kill_worker (GArray *workers, guint32 worker_id)
{
  for (guint i = 0; i < workers->len; i++)
    if (g_array_index (workers, CribForkMessage, i).worker_id == worker_id)
      kill (g_array_index (workers, CribForkMessage, i).value, SIGKILL);
}

/* Returns true in the child. */
static bool
fork_worker (GArray *workers, guint32 worker_id, int socket_fd)
{
  if (!__libc_single_threaded)
    g_error ("The fork server has started a thread, so it cannot fork safely");

  pid_t server_pid = getpid (), pid = fork ();
  if (pid == 0)
    {
      setsid (); /* with autogroup scheduling, one session would share one CPU quota */
      prctl (PR_SET_PDEATHSIG, SIGKILL);
      if (getppid () != server_pid || dup2 (socket_fd, STDIN_FILENO) < 0)
        _exit (1);
      return true;
    }

  CribForkMessage reply = { pid > 0 ? CRIB_FORK_STARTED : CRIB_FORK_FAILED, worker_id,
                            pid > 0 ? pid : errno };
  if (pid > 0)
    g_array_append_val (workers, reply);
  send_message (reply);
  close (socket_fd);
  return false;
}

void
crib_fork_server_run (void)
{
  g_autoptr (GArray) workers = g_array_new (false, false, sizeof (CribForkMessage)); /* STARTED */
  sigset_t child_signal;

  /* If the host has died already, the socket is closed. */
  prctl (PR_SET_PDEATHSIG, SIGKILL);
  prctl (PR_SET_NAME, "toolcrib-fork");
  sigemptyset (&child_signal);
  sigaddset (&child_signal, SIGCHLD);
  sigprocmask (SIG_BLOCK, &child_signal, nullptr);

  struct pollfd inputs[] = { { STDIN_FILENO, POLLIN },
                             { signalfd (-1, &child_signal, 0), POLLIN } };
  for (bool is_worker = false; !is_worker;)
    {
      CribForkMessage request;

      if (inputs[1].fd < 0 || TEMP_FAILURE_RETRY (poll (inputs, G_N_ELEMENTS (inputs), -1)) < 0)
        _exit (1);
      if (inputs[1].revents != 0)
        reap_workers (workers, inputs[1].fd);
      if (inputs[0].revents == 0)
        continue;

      int socket_fd = receive_message (&request);
      if (request.type == CRIB_FORK_START)
        is_worker = fork_worker (workers, request.worker_id, socket_fd);
      else
        kill_worker (workers, request.worker_id);
    }
  closefrom (STDERR_FILENO + 1);
  sigprocmask (SIG_UNBLOCK, &child_signal, nullptr);
  prctl (PR_SET_NAME, "toolcrib-cell");
}

/* The same probes with the worker's filter and, as a control, without it. */
#include "os/sandbox.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

typedef bool (*Probe) (void);

static bool
try_open_file (void)
{
  return open ("/dev/null", O_RDONLY) >= 0;
}

static bool
try_open_socket (void)
{
  return socket (AF_INET, SOCK_STREAM, 0) >= 0 || socket (AF_UNIX, SOCK_STREAM, 0) >= 0;
}

static bool
try_fork (void)
{
  pid_t pid = fork ();

  if (pid == 0)
    _exit (0);
  return pid > 0;
}

/* On success the program's exit code, 0, becomes the probe's. */
static bool
try_exec (void)
{
  execl ("/bin/true", "true", nullptr);
  return false;
}

/* Signal 0 is only checked, not sent. */
static bool
try_signal_parent (void)
{
  return kill (getppid (), 0) == 0;
}

/* Sets this process's CPU affinity by its pid. */
static bool
try_set_affinity (void)
{
  cpu_set_t allowed;

  return sched_getaffinity (0, sizeof allowed, &allowed) == 0
         && sched_setaffinity (getpid (), sizeof allowed, &allowed) == 0;
}

static gpointer
open_in_thread (gpointer data)
{
  return GINT_TO_POINTER (try_open_file ());
}

static bool
try_open_file_in_thread (void)
{
  return GPOINTER_TO_INT (g_thread_join (g_thread_new ("probe", open_in_thread, nullptr)));
}

static bool
run_probe (Probe probe, bool filtered)
{
  pid_t pid = fork ();
  int status;

  if (pid == 0)
    _exit (filtered && !crib_sandbox_enter (nullptr) ? 2 : !probe ());
  g_assert_cmpint (waitpid (pid, &status, 0), ==, pid);
  g_assert_true (WIFEXITED (status));
  g_assert_cmpint (WEXITSTATUS (status), <, 2);
  return WEXITSTATUS (status) == 0;
}

static void
test_probe (gconstpointer probe)
{
  g_assert_true (run_probe (*(const Probe *) probe, false));
  g_assert_false (run_probe (*(const Probe *) probe, true));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, nullptr);
  g_test_add_data_func ("/sandbox/file", &(Probe){ try_open_file }, test_probe);
  g_test_add_data_func ("/sandbox/socket", &(Probe){ try_open_socket }, test_probe);
  g_test_add_data_func ("/sandbox/fork", &(Probe){ try_fork }, test_probe);
  g_test_add_data_func ("/sandbox/exec", &(Probe){ try_exec }, test_probe);
  g_test_add_data_func ("/sandbox/signal", &(Probe){ try_signal_parent }, test_probe);
  g_test_add_data_func ("/sandbox/affinity", &(Probe){ try_set_affinity }, test_probe);
  g_test_add_data_func ("/sandbox/thread", &(Probe){ try_open_file_in_thread }, test_probe);
  return g_test_run ();
}

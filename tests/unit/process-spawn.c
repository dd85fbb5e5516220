#include "os/process-spawn.h"

#include <glib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns the program's exit code. */
static int
run_program (const char *const *argv, int output_fd)
{
  pid_t pid;
  int status;

  g_assert_cmpint (
    crib_spawn_process (&(CribSpawnOptions){ argv, .stdio = { -1, output_fd, -1 } }, &pid), ==, 0);
  g_assert_cmpint (waitpid (pid, &status, 0), ==, pid);
  g_assert_true (WIFEXITED (status));
  return WEXITSTATUS (status);
}

static char *
dup_output (const char *const *argv)
{
  char *output = g_malloc0 (4096);
  int ends[2];

  g_assert_no_errno (pipe (ends)); /* without O_CLOEXEC, like an inherited descriptor */
  g_assert_cmpint (run_program (argv, ends[1]), ==, 0);
  g_assert_cmpint (read (ends[0], output, 4095), >, 0);
  close (ends[0]);
  close (ends[1]);
  return output;
}

static void
test_inheritance (void)
{
  g_autofree char *signals =
    dup_output ((const char *[]){ "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status", nullptr });
  g_autofree char *descriptors = dup_output ((const char *[]){ "ls", "/proc/self/fd", nullptr });
  g_autofree char *leads =
    dup_output ((const char *[]){ "awk", "{ print $1 == $6 }", "/proc/self/stat", nullptr });

  /* The two signals that glibc reserves cannot be reset. */
  g_assert_true (
    g_regex_match_simple ("^SigBlk:\t0+\nSigIgn:\t0{7}[01][08]0{7}\n$", signals, 0, 0));
  g_assert_cmpstr (descriptors, ==, "0\n1\n2\n3\n"); /* 3 is the directory that ls opened */
  g_assert_cmpstr (leads, ==, "1\n");
}

/* A child that SIGTSTP stopped before exec would block its parent in posix_spawn() indefinitely. */
static void
test_suspension (void)
{
  pid_t job = fork ();
  int status = 0;

  if (job == 0)
    for (;;)
      run_program ((const char *[]){ "/bin/true", nullptr }, -1);
  g_assert_no_errno (setpgid (job, job));
  for (int round = 0; round < 300; round++)
    {
      gint64 deadline = g_get_monotonic_time () + 20 * G_TIME_SPAN_SECOND;

      g_usleep (500 + round);
      kill (-job, SIGTSTP);
      for (status = 0;
           waitpid (job, &status, WUNTRACED | WNOHANG) == 0 && g_get_monotonic_time () < deadline;)
        g_usleep (100);
      if (!WIFSTOPPED (status))
        break;
      kill (-job, SIGCONT);
    }
  kill (-job, SIGKILL);
  waitpid (job, nullptr, 0);
  g_assert_true (WIFSTOPPED (status));
}

int
main (int argc, char **argv)
{
  sigset_t blocked;

  sigemptyset (&blocked);
  sigaddset (&blocked, SIGUSR1);
  sigprocmask (SIG_BLOCK, &blocked, nullptr);
  signal (SIGHUP, SIG_IGN);
  signal (SIGPIPE, SIG_IGN);
  signal (SIGTSTP, SIG_DFL);

  g_test_init (&argc, &argv, nullptr);
  g_test_add_func ("/spawner/inheritance", test_inheritance);
  g_test_add_func ("/spawner/suspension", test_suspension);
  return g_test_run ();
}

#include "os/sandbox.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static const int allowed_calls[] = {
  /* The socket to the host, and the wake-up descriptors of the engine's run loops. */
  SCMP_SYS (read), SCMP_SYS (write), SCMP_SYS (writev), SCMP_SYS (poll), SCMP_SYS (ppoll),
  SCMP_SYS (eventfd2), SCMP_SYS (close),
  /* Memory, including the JIT's. */
  SCMP_SYS (brk), SCMP_SYS (mmap), SCMP_SYS (munmap), SCMP_SYS (mremap), SCMP_SYS (mprotect),
  SCMP_SYS (madvise), SCMP_SYS (sysinfo),
  /* Threads. The collector stops them with signals. */
  SCMP_SYS (futex), SCMP_SYS (set_robust_list), SCMP_SYS (rseq), SCMP_SYS (membarrier),
  SCMP_SYS (sched_yield), SCMP_SYS (sched_getaffinity), SCMP_SYS (getpid), SCMP_SYS (gettid),
  SCMP_SYS (rt_sigaction), SCMP_SYS (rt_sigprocmask), SCMP_SYS (rt_sigreturn),
  SCMP_SYS (rt_sigsuspend), SCMP_SYS (sigaltstack), SCMP_SYS (restart_syscall), SCMP_SYS (exit),
  SCMP_SYS (exit_group),
  /* Clocks and randomness. */
  SCMP_SYS (clock_gettime), SCMP_SYS (clock_nanosleep), SCMP_SYS (gettimeofday),
  SCMP_SYS (getrusage), SCMP_SYS (getrandom)
};

/* Transparent huge pages, which Debian enables by default, would triple the memory of a small cell.
 * This must run before library constructors create the heap.
 */
static void
disable_huge_pages (void)
{
  prctl (PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

__attribute__ ((section (".preinit_array"),
                used)) static void (*preinit_hook) (void) = disable_huge_pages;

void
crib_sandbox_prepare (void)
{
  int score = open ("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

  if (score >= 0)
    {
      G_GNUC_UNUSED gssize written = write (score, "1000", 4);
      close (score);
    }
  setrlimit (RLIMIT_CORE, &(struct rlimit){ 0, 0 });
}

/* Returns 0 or a negative errno value. */
static int
load_filter (scmp_filter_ctx filter)
{
  const scmp_datum_t thread = CLONE_THREAD | CLONE_VM | CLONE_SIGHAND;
  const struct
  {
    int call;
    struct scmp_arg_cmp condition;
  } conditional_calls[] = {
    { SCMP_SYS (clone), SCMP_A0 (SCMP_CMP_MASKED_EQ, thread, thread) },
    { SCMP_SYS (tgkill), SCMP_A0 (SCMP_CMP_EQ, (scmp_datum_t) getpid ()) },
    { SCMP_SYS (prctl), SCMP_A0 (SCMP_CMP_EQ, PR_SET_NAME) },
  };
  int result = seccomp_attr_set (filter, SCMP_FLTATR_CTL_TSYNC, 1);

  /* Compile to a binary tree: on loading, the kernel evaluates the filter for every system call. */
  if (result == 0)
    result = seccomp_attr_set (filter, SCMP_FLTATR_CTL_OPTIMIZE, 2);
  for (gsize i = 0; result == 0 && i < G_N_ELEMENTS (allowed_calls); i++)
    result = seccomp_rule_add (filter, SCMP_ACT_ALLOW, allowed_calls[i], 0);
  for (gsize i = 0; result == 0 && i < G_N_ELEMENTS (conditional_calls); i++)
    result = seccomp_rule_add (filter, SCMP_ACT_ALLOW, conditional_calls[i].call, 1,
                               conditional_calls[i].condition);

  /* A filter cannot inspect clone3's flags. ENOSYS makes glibc fall back to clone. */
  if (result == 0)
    result = seccomp_rule_add (filter, SCMP_ACT_ERRNO (ENOSYS), SCMP_SYS (clone3), 0);
  return result == 0 ? seccomp_load (filter) : result;
}

bool
crib_sandbox_enter (GError **error)
{
  /* EPERM instead of killing: the engine and ICU try to open optional files. */
  scmp_filter_ctx filter = seccomp_init (SCMP_ACT_ERRNO (EPERM));
  int result = filter != nullptr ? load_filter (filter) : -ENOSYS;

  seccomp_release (filter);
  if (result != 0)
    return crib_set_error (
      error, CRIB_ERROR_SANDBOX,
      "The sandbox could not be set up (%s), so no cell runs. toolcrib needs a "
      "Linux kernel, and any container around it, that allows seccomp filters.",
      g_strerror (-result));
  return true;
}

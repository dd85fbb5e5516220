/* Runs a command as a container that forbids seccomp filters would. */
#include <errno.h>
#include <seccomp.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

int
main (int argc, char **argv)
{
  const uint32_t deny_action = SCMP_ACT_ERRNO (ENOSYS);
  scmp_filter_ctx filter = seccomp_init (SCMP_ACT_ALLOW);

  if (argc > 1 && seccomp_rule_add (filter, deny_action, SCMP_SYS (seccomp), 0) == 0
      && seccomp_rule_add (filter, deny_action, SCMP_SYS (prctl), 1,
                           SCMP_A0 (SCMP_CMP_EQ, PR_SET_SECCOMP, 0))
           == 0
      && seccomp_load (filter) == 0)
    execv (argv[1], argv + 1);
  perror ("without-seccomp");
  return 125;
}

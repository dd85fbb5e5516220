/* The interpreter of a shell script that replaces toolcrib-cell: each forked worker runs the
 * script.
 */
#include "os/fork-server.h"

#include <unistd.h>

int
main (int argc, char **argv)
{
  crib_fork_server_run ();
  return execl ("/bin/sh", "sh", argv[1], nullptr);
}

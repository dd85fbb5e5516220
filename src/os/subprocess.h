/* subprocess.h: runs a program, writes its stdin, and captures its stdout and stderr. */
#pragma once

#include "base/span.h"

typedef struct CribSubprocess CribSubprocess;

typedef struct
{
  const char *const *argv;
  const char *const *envp;
  const char *cwd;
  GBytes *input;          /* for stdin; nullptr for /dev/null */
  gsize max_output_bytes; /* stdout and stderr together */
  gint64 timeout_ms;      /* 0 for none */
} CribSubprocessOptions;

typedef struct
{
  enum
  {
    CRIB_SUBPROCESS_EXITED,
    CRIB_SUBPROCESS_TIMED_OUT,
    CRIB_SUBPROCESS_OVERFLOWED,
  } how;
  int status;              /* if it exited: its exit code, or the negated signal number */
  GBytes *out, *err;       /* valid UTF-8; borrowed */
  bool has_invalid_stdout; /* bytes of `out` were replaced by U+FFFD */
} CribSubprocessResult;

/* Called once, from the loop, after the subprocess has been freed and, if necessary, terminated. */
typedef void (*CribSubprocessFunc) (const CribSubprocessResult *end, gpointer data);

/* Returns nullptr if the program cannot start, with @error as for crib_child_spawn(). */
CribSubprocess *crib_subprocess_start (const CribSubprocessOptions *options,
                                       CribSubprocessFunc on_end,
                                       gpointer data,
                                       GError **error);

/* Arbitrary bytes from stdout and stderr. */
typedef struct
{
  CribSpan out, err;
} CribStreams;

/* The output so far of the CribSubprocess @data, borrowed until it produces more. */
CribStreams crib_subprocess_peek_output (gpointer data);

/* Sends its group SIGTERM, and SIGKILL a second later. No callback follows. */
void crib_subprocess_stop (CribSubprocess *process);

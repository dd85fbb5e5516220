/* result.h: converts a command's exit status and output to the result of its call. */
#pragma once

#include "os/subprocess.h"
#include "source/command/input.h"

/* What a command ran with. */
typedef struct
{
  const CribTool *tool;
  const CribCommandInput *input;
  gsize max_output_bytes;
  const char *node;
} CribInvocation;

/* Returns the output as text, or an error with `exitCode`, `stdout` and `stderr`. The details of
 * either have a `warning` if bytes of stdout were replaced.
 */
[[nodiscard]] CribValue crib_command_result_new (const CribInvocation *invocation,
                                                 const CribSubprocessResult *result);

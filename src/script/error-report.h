/* error-report.h: formats a script's error with the detail that a model needs to fix it in one
 * attempt. */
#pragma once

#include "base/script-constants.h"
#include "base/span.h"

/* The strings come from the worker: they are valid UTF-8, but otherwise untrusted. */
typedef struct
{
  const char *message; /* such as "TypeError: x is not a function" */
  const char *stack;   /* the engine's; the script's frames read `name@cell.js:LINE:COLUMN` */
  guint line;          /* of a syntax error, which has no stack; else 0 */
  const char *reason;  /* the cause as determined by the host, or nullptr */
  CribScriptErrorCode code;
  bool is_unhandled_rejection;
} CribScriptError;

/* Returns the message, the location with its source line, the callers, and a hint if one applies.
 * On line 1, the engine's columns include CRIB_CELL_PROLOGUE. */
[[nodiscard]] char *crib_error_report_format (CribSpan code, const CribScriptError *error);

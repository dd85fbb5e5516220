/* last-statement.h: what the last top-level statement of a script does with its value. */
#pragma once

#include "base/span.h"

typedef struct
{
  /* Its start, if it creates a promise that nothing awaits: it calls one of the script's async
   * functions, or it is a chain of calls with `.then()`. Else nullptr. `await` is valid there.
   */
  const char *unawaited_call;

  bool
    discards_result; /* the statement exists, and uses no function that prints or stores a value */
} CribLastStatement;

/* Trailing function declarations are skipped, since they are hoisted. Takes linear time. */
CribLastStatement crib_last_statement_find (CribSpan code);

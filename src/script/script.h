/* script.h: preprocesses a cell's source, and extracts what the host needs before running it. */
#pragma once

#include "base/span.h"

typedef struct
{
  /* The source without a BOM, #! line or Markdown fence, and with an `await` before a final call of
   * an async function. Line numbers are preserved. */
  GBytes *code;

  /* From the pragma; -1 and false for absent fields. */
  gint64 yield_time_ms, max_output_tokens, timeout_ms;
  bool wake;
  bool has_pragma;
  bool has_ignored_pragma; /* `@exec:` follows code, a block comment or another pragma */

  GPtrArray *called_tools; /* each name in a `tools.<name>(`, once, in order */
  bool discards_result;    /* its last statement neither prints nor stores */
  bool guard_regex;        /* it may run a regex that can reach the engine's backtracking limit */
} CribScript;

/* @source is valid UTF-8. Fails if it is blank or its pragma is invalid. Takes linear time. */
[[nodiscard]] CribScript *crib_script_new (GBytes *source, GError **error);
void crib_script_free (CribScript *script);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribScript, crib_script_free)

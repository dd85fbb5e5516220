/* chunker.h: splits source code or prose into chunks, by blank lines and indentation.
 *
 * No grammar is involved, so it applies to any language. A chunk preferably starts at a top-level
 * definition, including the comment above it.
 */
#pragma once

#include "base/span.h"

constexpr gsize MAX_CHUNK_BYTES = 2000;

typedef struct
{
  CribSpan text;  /* starts and ends on a non-blank line */
  CribSpan scope; /* for an indented chunk, the preceding top-level line; otherwise empty */
  guint first_line, last_line;
} Chunk;

/* Returns an array of Chunk that borrow from @text, which is valid UTF-8 with LF line endings. */
[[nodiscard]] GArray *split_into_chunks (const char *text);

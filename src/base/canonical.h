/* canonical.h: one form for the many ways in which a text can be escaped or wrapped.
 *
 * Percent-encoding and \uXXXX escapes are decoded, at any depth of JSON within JSON. White space
 * and backslashes are removed, escaped or not. The form is for comparison only: it loses data.
 */
#pragma once

#include "base/span.h"

/* The bytes from `start` up to, but not including, `end`. */
typedef struct
{
  gsize start, end;
} CribRange;

/* Returns the canonical form of @text, which may be any bytes. */
[[nodiscard]] GString *crib_canonical_new (CribSpan text);

/* Converts @ranges, an array of CribRange in the canonical form of @text, to offsets in @text.
 * They must be sorted, disjoint and not empty.
 */
void crib_canonical_map_ranges (CribSpan text, GArray *ranges);

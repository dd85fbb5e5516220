/* budget.h: truncates a reply's text to its budget. Lengths are in UTF-16 code units. */
#pragma once

#include "cell/output.h"

typedef struct
{
  const char *cell_id; /* for the marker, which refers to recall(); or nullptr */
  GStringChunk *texts; /* owns the truncated texts */
} CribTruncator;

typedef struct
{
  const CribItem *items;
  gsize count;
  gsize utf16_length; /* of all items */
  bool has_images;
} CribItems;

/* Returns @text, or its head and tail around a marker, which alone may exceed @max_length. */
CribSpan crib_budget_truncate_text (const CribTruncator *truncator,
                                    CribSpan text,
                                    gsize max_length);

/* Appends @items to @out, a GArray of CribItem, in about @max_length. Long items are truncated
 * to equal lengths. If there are too many for that, those in the middle are dropped.
 */
void crib_budget_fit_items (const CribTruncator *truncator,
                            CribItems items,
                            gsize max_length,
                            GArray *out);

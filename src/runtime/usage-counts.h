/* usage-counts.h: counters of cells and calls, and their stored form. They hold no code, input or
 * result: the only texts are the names of tools and servers.
 */
#pragma once

#include "base/span.h"

typedef struct
{
  gint64 calls, failures, time_us, result_bytes;
} CribCallCounts;

typedef struct
{
  CribCallCounts counts;
  char *server; /* nullptr if the tool has no namespace */
} CribToolUsage;

typedef struct
{
  gint64 cells, failed_cells, reply_bytes;
  GHashTable *tools; /* from name to CribToolUsage */
} CribUsageCounts;

[[nodiscard]] CribUsageCounts *crib_usage_counts_new (void);
void crib_usage_counts_free (CribUsageCounts *usage);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribUsageCounts, crib_usage_counts_free)

void crib_call_counts_add (CribCallCounts *total, CribCallCounts counts);

/* Past a limit on the number of tools, new ones are counted together as "(other)". */
void crib_usage_counts_add_calls (CribUsageCounts *usage,
                                  const char *tool,
                                  const char *server,
                                  CribCallCounts counts);
CribCallCounts crib_usage_counts_sum_calls (const CribUsageCounts *usage);

/* Appends @usage as one line of JSON, with the format's version. */
void crib_usage_counts_write_line (GString *out, const CribUsageCounts *usage);

/* Adds each of the lines of @text. Appends those that are damaged or have another version to
 * @unread_lines.
 */
void crib_usage_counts_add_lines (CribUsageCounts *usage, CribSpan text, GString *unread_lines);

/* call-list.h: a bounded, redacted summary of a cell's calls, for display to the user.
 *
 * It is computed on request from the cell's record, so a cell that nobody watches pays nothing.
 */
#pragma once

#include "base/redactor.h"
#include "cell/record.h"
#include "source/call.h"

typedef struct
{
  const CribCallEntry *entry;
  CribCall *call;
} CribRunningCall;

/* Writes the object {calls, endedCount, omittedCount}. `calls` has the oldest of @running_calls,
 * an array of CribRunningCall or nullptr, and the newest calls that ended after the first
 * @skipped_count had. Each is {index, tool, input, state, ms, output?, error?}, where `output` has
 * the end of each stream of a running call.
 */
void crib_call_list_write_json (GString *out,
                                const CribRecord *record,
                                const GArray *running_calls,
                                guint64 skipped_count,
                                const CribRedactor *redactor);

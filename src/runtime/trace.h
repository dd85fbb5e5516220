/* trace.h: a line of JSON for each cell and call, appended to the file that TOOLCRIB_LOG names.
 *
 * Sources, inputs, results and errors are omitted unless TOOLCRIB_LOG_DATA is 1.
 */
#pragma once

#include "base/redactor.h"
#include "cell/record.h"
#include "source/call.h"

typedef struct CribTrace CribTrace;

/* Returns nullptr if TOOLCRIB_LOG is unset, or on error. The other functions accept nullptr. */
[[nodiscard]] CribTrace *crib_trace_new (const CribRedactor *redactor, GError **error);
void crib_trace_free (CribTrace *trace);

void crib_trace_log_cell_start (CribTrace *trace, const char *cell_id, CribSpan code);
void crib_trace_log_cell_end (CribTrace *trace, const CribRecord *record, gint64 start_time);

/* @result is nullptr for a cancelled call. */
void crib_trace_log_call (CribTrace *trace,
                          CribCall *call,
                          const CribValue *result,
                          bool is_rejected);

/* execution.h: a live cell of a session. It frees itself when the cell ends. */
#pragma once

#include "script/script.h"
#include "session/execution-host.h"
#include "session/pending-reply.h"

typedef struct CribExecution CribExecution;

/* Takes ownership of @script. @inputs is a JSON object or absent. The execution is a member of
 * @executions until it ends.
 */
CribExecution *crib_execution_start (const CribExecutionHost *host,
                                     GQueue *executions,
                                     const char *cell_id,
                                     CribScript *script,
                                     CribSpan inputs,
                                     GError **error);
CribExecution *crib_execution_find (const GQueue *executions, const char *cell_id);

/* The execution ends before this returns. */
void crib_execution_terminate (CribExecution *execution);

CribPendingReply *crib_execution_get_pending_reply (CribExecution *execution);

/* Writes one element of the array of crib_session_append_live_cells(). */
void crib_execution_write_json (GString *out, CribExecution *execution);

/* As crib_call_list_write_json(). */
void crib_execution_write_calls (GString *out, CribExecution *execution, guint64 skipped_count);

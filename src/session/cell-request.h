/* cell-request.h: the outstanding requests of one cell: tool calls, and queries that are delayed.
 */
#pragma once

#include "session/call-list.h"
#include "session/cell-queries.h"

typedef struct CribCellRequests CribCellRequests;

/* Borrows all. Calls are logged in @record, and responses are sent to @cell. */
[[nodiscard]] CribCellRequests *crib_cell_requests_new (const CribExecutionHost *host,
                                                        CribCellQueries *queries,
                                                        CribRecord *record,
                                                        CribCell *cell,
                                                        CribScriptHost *script_host);

/* For the @cell of a saved script that a call of @parent runs. It shares the record and approvals.
 */
[[nodiscard]] CribCellRequests *crib_cell_requests_new_nested (CribCellRequests *parent,
                                                               CribCell *cell,
                                                               CribScriptHost *script_host);

/* Cancels each outstanding request, without a response. */
void crib_cell_requests_free (CribCellRequests *requests);

/* Implements CribCellHandler.on_request(). */
void crib_cell_requests_start (CribCellRequests *requests,
                               guint32 id,
                               CribWorkerFrame type,
                               const char *name,
                               const CribValue *input);

/* Writes the distinct names of the tools that are running, as the JSON array @key. */
void crib_cell_requests_write_tools (GString *out, const char *key, CribCellRequests *requests);

/* Returns an array of CribRunningCall, oldest first, followed by those of saved scripts. */
[[nodiscard]] GArray *crib_cell_requests_list_calls (CribCellRequests *requests);

/* pending-call.h: a running tool call or operation, and the delivery of its user prompts.
 *
 * A legacy client receives them while its request stays open. A stateless request gets the result
 * `input_required`, and the call is suspended under a `requestState` until the client retries.
 * That state is a random handle, valid once for one tenant and tool, so it holds no data that a
 * client could modify. In both eras the call is not restarted, and its yield timer is paused.
 *
 * A pending call frees itself after its response or cancellation.
 */
#pragma once

#include "frontend/mcp/context.h"

/* Both respond to @request with a cell's reply. See crib_session_exec() and crib_session_wait(). */
void crib_pending_call_start_exec (CribServerRequest *request,
                                   CribContext *context,
                                   GBytes *code,
                                   CribSpan inputs);
void crib_pending_call_start_wait (CribServerRequest *request,
                                   CribContext *context,
                                   CribSpan arguments);

/* Responds to @request with the result of the upstream's @tool, which @message names. */
void crib_pending_call_start_direct (CribServerRequest *request,
                                     const CribMessage *message,
                                     CribTool *tool);

/* Must respond to @request. @outcome is not redacted. */
typedef void (*CribOutcomeFunc) (CribServerRequest *request,
                                 const CribValue *outcome,
                                 const char *qualifier);

/* Calls the @operation of a CribServer with @params. @send_outcome receives a copy of @qualifier.
 */
void crib_pending_call_start_operation (CribServerRequest *request,
                                        const CribMessage *message,
                                        CribTool *operation,
                                        const CribValue *params,
                                        CribOutcomeFunc send_outcome,
                                        const char *qualifier);

/* Handles a request that has a `requestState`. */
void crib_pending_call_retry (CribServerRequest *request, const CribMessage *message);

/* If the call that observes @cell_id is suspended, continues it as the wait @request and returns
 * true. This applies when a client ignores `input_required`.
 */
bool crib_pending_call_convert_to_wait (CribServerRequest *request,
                                        const char *cell_id,
                                        bool terminates);

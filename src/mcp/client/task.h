/* task.h: follows the task that a server has created for a call, until its result.
 *
 * In 2025-11-25, one `tasks/result` waits for it. With the tasks extension of 2026-07-28, the
 * client polls `tasks/get`, and responds to the task's input requests with `tasks/update`.
 */
#pragma once

#include "mcp/client/elicitation.h"

#define CRIB_MCP_TASK_RESULT_METHOD "tasks/result"

typedef struct CribMcpTask CribMcpTask;

typedef struct
{
  /* Must send @method with the JSON object @params and the recipient's input responses, and pass
   * the response to crib_mcp_task_handle_response().
   */
  void (*send_request) (const char *method, CribSpan params, gpointer data);

  /* Receives the `params` of a progress notification for each poll. */
  void (*on_progress) (CribSpan params, gpointer data);

  /* Receives the call's result or error once, and may free the task. */
  CribMcpResponseFunc on_end;
} CribMcpTaskHandler;

/* Returns nullptr unless the JSON @object has a `taskId`. Borrows the pointers. */
[[nodiscard]] CribMcpTask *crib_mcp_task_new (CribSpan object,
                                              CribMcpConnection *connection,
                                              CribMcpRecipient *recipient,
                                              const CribMcpTaskHandler *handler,
                                              gpointer data);

/* Sends the first request. */
void crib_mcp_task_start (CribMcpTask *task);
void crib_mcp_task_handle_response (CribMcpTask *task, const CribMcpResponse *response);

/* Sends `tasks/cancel`, unless the task is known to have ended. The connection must be open. */
void crib_mcp_task_cancel (CribMcpTask *task);
void crib_mcp_task_free (CribMcpTask *task);

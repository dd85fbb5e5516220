/* call.h: one call of a tool, between its caller and the tool's source.
 *
 * A call ends exactly once, and is freed by that: either the source finishes it, which calls
 * on_done(), or the caller cancels it, which calls on_cancel(). A source may finish it
 * synchronously.
 */
#pragma once

#include "base/tool-value.h"
#include "catalog/tool.h"
#include "os/subprocess.h"
#include "source/script-host.h"
#include "source/user-prompt.h"

/* See runtime/approval.h. */
typedef struct CribGrants CribGrants;

typedef struct
{
  void (*on_done) (CribCall *call, const CribValue *result, gpointer data);

  /* Optional. @progress is a JSON object: MCP's `progress`, `total` and `message`. */
  void (*on_progress) (CribCall *call, CribSpan progress, gpointer data);

  /* Optional. Must respond to @prompt. The default response is CRIB_PROMPT_UNANSWERED. */
  void (*on_prompt) (CribCall *call, CribUserPrompt *prompt, gpointer data);
} CribCaller;

/* For the caller. @cell_id is nullptr outside a cell. */
[[nodiscard]] CribCall *crib_call_new (CribTool *tool,
                                       const CribValue *input,
                                       const char *cell_id,
                                       const CribCaller *caller,
                                       gpointer data);
void crib_call_cancel (CribCall *call);

/* For the dispatcher. @hook runs first and may replace @result (nullptr on cancellation). */
typedef void (*CribCallCompletionHook) (CribCall *call, CribValue *result, gpointer data);
void crib_call_set_completion_hook (CribCall *call, CribCallCompletionHook hook, gpointer data);

/* For the dispatcher. @handler must check and start the call again, for its new tool. */
typedef void (*CribCallToolChangeFunc) (CribCall *call, gpointer data);
void crib_call_set_tool_change_handler (CribCall *call,
                                        CribCallToolChangeFunc handler,
                                        gpointer data);

/* For a source that has not run @call, and finds that @tool is the current version of its tool.
 * Returns @call to the dispatcher, so the source must drop its pointer. Allowed once for a call.
 */
void crib_call_replace_tool (CribCall *call, CribTool *tool);
bool crib_call_has_replaced_tool (CribCall *call);

/* The grants of the cell and session that make @call, each borrowed or nullptr. A call with
 * @cell_grants must have @session_grants.
 */
void crib_call_set_grants (CribCall *call, CribGrants *cell_grants, CribGrants *session_grants);
CribGrants *crib_call_get_grants (CribCall *call, CribApprovalScope scope);

/* Whether the user can approve @call with @scope. */
bool crib_call_offers_scope (CribCall *call, CribApprovalScope scope);

/* The owner identifies the session or client, and defaults to the caller's data. One owner's
 * prompts must not be shown to another.
 */
void crib_call_set_owner (CribCall *call, gconstpointer owner);
gconstpointer crib_call_get_owner (CribCall *call);

/* Borrowed. Only a call from a cell has one. */
void crib_call_set_script_host (CribCall *call, CribScriptHost *host);
CribScriptHost *crib_call_get_script_host (CribCall *call);

/* The monotonic time of crib_call_new(). */
gint64 crib_call_get_start_time (CribCall *call);

/* Borrowed until the call ends. */
CribTool *crib_call_get_tool (CribCall *call);
const CribValue *crib_call_get_input (CribCall *call);
const char *crib_call_get_cell_id (CribCall *call);

/* For the source, which must drop its pointer to @call when @on_cancel runs. */
void crib_call_set_cancel_handler (CribCall *call, GDestroyNotify on_cancel, gpointer data);
void crib_call_finish (CribCall *call, const CribValue *result);
void crib_call_fail (CribCall *call, const char *format, ...) G_GNUC_PRINTF (2, 3);
void crib_call_report_progress (CribCall *call, CribSpan progress);

/* As crib_call_fail(), where it is certain that the tool did not run. */
void crib_call_reject (CribCall *call, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* A source that has a call's output before it ends sets @peek. @destroy, if set, frees @data. */
typedef CribStreams (*CribPeekOutputFunc) (gpointer data);
void crib_call_set_output_peeker (CribCall *call,
                                  CribPeekOutputFunc peek,
                                  gpointer data,
                                  GDestroyNotify destroy);

/* The output so far, or its end. Borrowed until the next iteration of the main loop. */
CribStreams crib_call_peek_output (CribCall *call);

/* Prompts the user; @form is as in crib_user_prompt_get_form(). @on_response runs once, perhaps
 * before this returns, unless the call ends first: that withdraws the prompt.
 */
void crib_call_prompt_user (CribCall *call,
                            const char *message,
                            CribSpan form,
                            CribPromptResponseFunc on_response,
                            gpointer data);
bool crib_call_has_open_prompt (CribCall *call);
void crib_call_withdraw_prompts (CribCall *call);

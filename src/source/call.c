#include "source/call.h"

struct CribCall
{
  CribTool *tool;
  CribValue input;
  char *cell_id;
  const CribCaller *caller;
  gpointer caller_data;
  gconstpointer owner;
  CribScriptHost *script_host;
  GDestroyNotify on_cancel;
  gpointer cancel_data;
  CribCallCompletionHook hook;
  gpointer hook_data;
  CribCallToolChangeFunc on_tool_changed;
  gpointer tool_change_data;
  CribTool *replaced_tool; /* retained for those who have borrowed it; usually nullptr */
  gint64 start_time;
  GQueue prompts;
  CribGrants *grants[CRIB_APPROVAL_SESSION + 1]; /* by scope */
  CribPeekOutputFunc peek_output;
  gpointer peek_data;
  GDestroyNotify destroy_peek_data;
};

CribCall *
crib_call_new (CribTool *tool,
               const CribValue *input,
               const char *cell_id,
               const CribCaller *caller,
               gpointer data)
{
  CribCall call = { crib_tool_ref (tool),
                    crib_value_copy (input),
                    g_strdup (cell_id),
                    caller,
                    data,
                    .owner = data,
                    .start_time = g_get_monotonic_time () };

  return g_memdup2 (&call, sizeof call);
}

/* Ends @call with @result, or with nullptr by cancelling it. */
static void
end_call (CribCall *call, const CribValue *result)
{
  crib_call_withdraw_prompts (call);
  crib_call_set_output_peeker (call, nullptr, nullptr, nullptr);

  g_auto (CribValue) final_result = result != nullptr ? crib_value_copy (result) : (CribValue){};
  if (call->hook != nullptr)
    call->hook (call, result != nullptr ? &final_result : nullptr, call->hook_data);

  if (result != nullptr)
    call->caller->on_done (call, &final_result, call->caller_data);
  else if (call->on_cancel != nullptr)
    call->on_cancel (call->cancel_data);

  crib_tool_unref (call->tool);
  g_clear_pointer (&call->replaced_tool, crib_tool_unref);
  crib_value_clear (&call->input);
  g_free (call->cell_id);
  g_free (call);
}

void
crib_call_cancel (CribCall *call)
{
  end_call (call, nullptr);
}

void
crib_call_finish (CribCall *call, const CribValue *result)
{
  g_return_if_fail (result != nullptr);

  end_call (call, result);
}

G_GNUC_PRINTF (3, 0)
static void
end_with_error (CribCall *call, bool is_rejection, const char *format, va_list args)
{
  g_autofree char *message = g_strdup_vprintf (format, args);
  g_auto (CribValue) failure = crib_value_new_error ("%s", message);

  failure.is_rejection = is_rejection;
  end_call (call, &failure);
}

void
crib_call_fail (CribCall *call, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  end_with_error (call, false, format, args);
  va_end (args);
}

void
crib_call_reject (CribCall *call, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  end_with_error (call, true, format, args);
  va_end (args);
}

void
crib_call_set_completion_hook (CribCall *call, CribCallCompletionHook hook, gpointer data)
{
  call->hook = hook;
  call->hook_data = data;
}

void
crib_call_set_tool_change_handler (CribCall *call, CribCallToolChangeFunc handler, gpointer data)
{
  call->on_tool_changed = handler;
  call->tool_change_data = data;
}

void
crib_call_replace_tool (CribCall *call, CribTool *tool)
{
  g_assert (call->on_tool_changed != nullptr && call->replaced_tool == nullptr);

  tool->source = call->tool->source; /* it may not be in a catalog yet */
  call->replaced_tool = call->tool;
  call->tool = crib_tool_ref (tool);
  call->on_cancel = nullptr;
  call->on_tool_changed (call, call->tool_change_data);
}

bool
crib_call_has_replaced_tool (CribCall *call)
{
  return call->replaced_tool != nullptr;
}

void
crib_call_set_grants (CribCall *call, CribGrants *cell_grants, CribGrants *session_grants)
{
  g_return_if_fail (cell_grants == nullptr || session_grants != nullptr);

  call->grants[CRIB_APPROVAL_CELL] = cell_grants;
  call->grants[CRIB_APPROVAL_SESSION] = session_grants;
}

CribGrants *
crib_call_get_grants (CribCall *call, CribApprovalScope scope)
{
  return call->grants[scope];
}

bool
crib_call_offers_scope (CribCall *call, CribApprovalScope scope)
{
  return scope == CRIB_APPROVAL_ONCE || call->grants[scope] != nullptr;
}

void
crib_call_set_owner (CribCall *call, gconstpointer owner)
{
  call->owner = owner;
}

gconstpointer
crib_call_get_owner (CribCall *call)
{
  return call->owner;
}

void
crib_call_set_script_host (CribCall *call, CribScriptHost *host)
{
  call->script_host = host;
}

CribScriptHost *
crib_call_get_script_host (CribCall *call)
{
  return call->script_host;
}

gint64
crib_call_get_start_time (CribCall *call)
{
  return call->start_time;
}

CribTool *
crib_call_get_tool (CribCall *call)
{
  return call->tool;
}

const CribValue *
crib_call_get_input (CribCall *call)
{
  return &call->input;
}

const char *
crib_call_get_cell_id (CribCall *call)
{
  return call->cell_id;
}

void
crib_call_set_cancel_handler (CribCall *call, GDestroyNotify on_cancel, gpointer data)
{
  call->on_cancel = on_cancel;
  call->cancel_data = data;
}

void
crib_call_report_progress (CribCall *call, CribSpan progress)
{
  if (call->caller->on_progress != nullptr)
    call->caller->on_progress (call, progress, call->caller_data);
}

void
crib_call_set_output_peeker (CribCall *call,
                             CribPeekOutputFunc peek,
                             gpointer data,
                             GDestroyNotify destroy)
{
  if (call->destroy_peek_data != nullptr)
    call->destroy_peek_data (call->peek_data);
  call->peek_output = peek;
  call->peek_data = data;
  call->destroy_peek_data = destroy;
}

CribStreams
crib_call_peek_output (CribCall *call)
{
  return call->peek_output != nullptr ? call->peek_output (call->peek_data) : (CribStreams){};
}

void
crib_call_prompt_user (CribCall *call,
                       const char *message,
                       CribSpan form,
                       CribPromptResponseFunc on_response,
                       gpointer data)
{
  CribUserPrompt *prompt =
    crib_user_prompt_new (call, &call->prompts, message, form, on_response, data);

  if (call->caller->on_prompt != nullptr)
    call->caller->on_prompt (call, prompt, call->caller_data);
  else
    crib_user_prompt_respond (prompt, CRIB_PROMPT_UNANSWERED, CRIB_SPAN_NONE);
}

bool
crib_call_has_open_prompt (CribCall *call)
{
  return !g_queue_is_empty (&call->prompts);
}

void
crib_call_withdraw_prompts (CribCall *call)
{
  while (crib_call_has_open_prompt (call))
    crib_user_prompt_withdraw (g_queue_peek_head (&call->prompts));
}

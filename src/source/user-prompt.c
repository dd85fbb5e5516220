#include "source/user-prompt.h"

#include "base/json-span.h"
#include "base/json-writer.h"
#include "base/utf8.h"

struct CribUserPrompt
{
  CribCall *call;
  GQueue *open_prompts;
  char *message;
  char *form;
  CribPromptResponseFunc on_response;
  gpointer response_data;
  GDestroyNotify on_withdraw;
  gpointer withdraw_data;
};

const char *
crib_approval_scope_get_name (CribApprovalScope scope)
{
  static const char *const names[] = { "once", "cell", "session" };

  return names[scope];
}

CribApprovalScope
crib_approval_scope_parse (CribSpan content)
{
  CribSpan name = crib_json_span_get_member (content, "scope");
  CribApprovalScope scope = CRIB_APPROVAL_SESSION;

  while (scope != CRIB_APPROVAL_ONCE
         && !crib_json_span_equals_string (name, crib_approval_scope_get_name (scope)))
    scope--;
  return scope;
}

CribUserPrompt *
crib_user_prompt_new (CribCall *call,
                      GQueue *open_prompts,
                      const char *message,
                      CribSpan form,
                      CribPromptResponseFunc on_response,
                      gpointer data)
{
  CribUserPrompt *prompt = g_new (CribUserPrompt, 1);
  GString *printable = g_string_new (nullptr);

  crib_utf8_append_printable (printable, crib_span (message));
  *prompt = (CribUserPrompt){
    call, open_prompts, g_string_free (printable, false), crib_span_dup (form), on_response, data
  };
  g_queue_push_tail (open_prompts, prompt);
  return prompt;
}

static void
prompt_free (CribUserPrompt *prompt)
{
  g_free (prompt->message);
  g_free (prompt->form);
  g_free (prompt);
}

const char *
crib_user_prompt_get_message (CribUserPrompt *prompt)
{
  return prompt->message;
}

CribCall *
crib_user_prompt_get_call (CribUserPrompt *prompt)
{
  return prompt->call;
}

CribSpan
crib_user_prompt_get_form (CribUserPrompt *prompt)
{
  return crib_span (prompt->form);
}

void
crib_user_prompt_set_withdraw_handler (CribUserPrompt *prompt,
                                       GDestroyNotify on_withdraw,
                                       gpointer data)
{
  prompt->on_withdraw = on_withdraw;
  prompt->withdraw_data = data;
}

void
crib_user_prompt_respond (CribUserPrompt *prompt, CribPromptResponse response, CribSpan content)
{
  g_queue_remove (prompt->open_prompts, prompt);
  prompt->on_response (response, content, prompt->response_data);
  prompt_free (prompt);
}

void
crib_user_prompt_approve (CribUserPrompt *prompt, CribApprovalScope scope)
{
  g_autoptr (GString) content = crib_json_new_object ();

  crib_json_write_string (content, "scope", crib_approval_scope_get_name (scope));
  crib_user_prompt_respond (prompt, CRIB_PROMPT_ACCEPTED,
                            crib_span_from_gstring (crib_json_end_object (content)));
}

void
crib_user_prompt_withdraw (CribUserPrompt *prompt)
{
  g_queue_remove (prompt->open_prompts, prompt);
  if (prompt->on_withdraw != nullptr)
    prompt->on_withdraw (prompt->withdraw_data);
  prompt_free (prompt);
}

/* user-prompt.h: an approval or a form that a call requests from the user.
 *
 * It ends exactly once, and is freed by that: the frontend responds, or its call withdraws it.
 */
#pragma once

#include "base/span.h"

typedef struct CribCall CribCall;
typedef struct CribUserPrompt CribUserPrompt;

typedef enum : guint8
{
  CRIB_PROMPT_ACCEPTED,
  CRIB_PROMPT_DECLINED,
  CRIB_PROMPT_UNANSWERED, /* no prompt can be shown, or the user dismissed it */
} CribPromptResponse;

/* The calls of one tool that an approval covers. */
typedef enum : guint8
{
  CRIB_APPROVAL_ONCE,
  CRIB_APPROVAL_CELL,
  CRIB_APPROVAL_SESSION,
} CribApprovalScope;

/* "once", "cell" or "session". */
const char *crib_approval_scope_get_name (CribApprovalScope scope);

/* Reads the content of an accepted approval, {"scope": NAME}. The default is CRIB_APPROVAL_ONCE. */
CribApprovalScope crib_approval_scope_parse (CribSpan content);

/* @content is the filled-in form as a JSON object, or absent. */
typedef void (*CribPromptResponseFunc) (CribPromptResponse response,
                                        CribSpan content,
                                        gpointer data);

/* For a frontend. All is borrowed until the prompt ends. The message is already escaped for
 * display. */
const char *crib_user_prompt_get_message (CribUserPrompt *prompt);
CribCall *crib_user_prompt_get_call (CribUserPrompt *prompt);

/* The `params` of an upstream server's `elicitation/create`, as JSON; absent for an approval. */
CribSpan crib_user_prompt_get_form (CribUserPrompt *prompt);

void crib_user_prompt_set_withdraw_handler (CribUserPrompt *prompt,
                                            GDestroyNotify on_withdraw,
                                            gpointer data);
void crib_user_prompt_respond (CribUserPrompt *prompt,
                               CribPromptResponse response,
                               CribSpan content);

/* Accepts an approval. A @scope that its call does not offer counts as CRIB_APPROVAL_ONCE. */
void crib_user_prompt_approve (CribUserPrompt *prompt, CribApprovalScope scope);

/* For call.c. The prompt is a member of @open_prompts until it ends. */
CribUserPrompt *crib_user_prompt_new (CribCall *call,
                                      GQueue *open_prompts,
                                      const char *message,
                                      CribSpan form,
                                      CribPromptResponseFunc on_response,
                                      gpointer data);
void crib_user_prompt_withdraw (CribUserPrompt *prompt);

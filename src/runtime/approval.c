#include "runtime/approval.h"

#include "base/approval.h"
#include "base/json-span.h"
#include "base/redact.h"
#include "base/utf8.h"
#include "source/source.h"

struct CribGrants
{
  GHashTable *tool_names; /* created by the first grant */
  GQueue approvals;       /* of a session: its open Approval objects, oldest first */
};

typedef struct
{
  CribCall *call;
  CribApprovedFunc on_approved;
  gpointer data;
  CribGrants *session_grants; /* a reference, because a call may outlive its session */
  GQueue *queue;              /* which contains `link`, or nullptr */
  GList link;
} Approval;

CribGrants *
crib_grants_new (void)
{
  return g_rc_box_new0 (CribGrants);
}

static void
clear_grants (gpointer data)
{
  CribGrants *grants = data;

  g_assert (g_queue_is_empty (&grants->approvals));
  g_clear_pointer (&grants->tool_names, g_hash_table_unref);
}

void
crib_grants_unref (CribGrants *grants)
{
  g_rc_box_release_full (grants, clear_grants);
}

/* A resource tool has one name for all servers, but a grant covers only the server of @call. */
static char *
dup_qualified_name (CribCall *call)
{
  const CribTool *tool = crib_source_get_call_target (call);

  return g_strjoin (" ", tool->name, tool->group, nullptr);
}

static bool
has_grant (CribCall *call, CribApprovalScope scope)
{
  const CribGrants *grants = crib_call_get_grants (call, scope);
  g_autofree char *name = dup_qualified_name (call);

  return grants != nullptr && grants->tool_names != nullptr
         && g_hash_table_contains (grants->tool_names, name);
}

bool
crib_approval_is_granted (CribCall *call)
{
  return has_grant (call, CRIB_APPROVAL_CELL) || has_grant (call, CRIB_APPROVAL_SESSION);
}

static void
move_approval (Approval *approval, GQueue *queue)
{
  if (approval->queue != nullptr)
    g_queue_unlink (approval->queue, &approval->link);
  approval->queue = queue;
  if (queue != nullptr)
    g_queue_push_tail_link (queue, &approval->link);
}

static void
approval_free (gpointer data)
{
  Approval *approval = data;

  move_approval (approval, nullptr);
  crib_call_set_cancel_handler (approval->call, nullptr, nullptr);
  g_clear_pointer (&approval->session_grants, crib_grants_unref);
  g_free (approval);
}

/* Adds the tool of @approval to @grants, and moves the approvals that this covers to @approved. */
static void
add_grant (CribGrants *grants, const Approval *approval, GQueue *approved)
{
  if (grants->tool_names == nullptr)
    grants->tool_names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr);
  g_hash_table_add (grants->tool_names, dup_qualified_name (approval->call));

  for (GList *link = approval->session_grants->approvals.head; link != nullptr;)
    {
      Approval *other = link->data;

      link = link->next;
      if (crib_approval_is_granted (other->call))
        move_approval (other, approved);
    }
}

/* The calls start in the order of their prompts, after that of @approval. Starting one may cancel
 * another, which removes it from the queue.
 */
static void
accept_approval (Approval *approval, CribApprovalScope scope)
{
  CribGrants *grants = crib_call_get_grants (approval->call, scope);
  GQueue approved = G_QUEUE_INIT;

  move_approval (approval, &approved);
  if (grants != nullptr)
    add_grant (grants, approval, &approved);
  while (!g_queue_is_empty (&approved))
    {
      Approval next = *(Approval *) g_queue_peek_head (&approved);

      approval_free (g_queue_peek_head (&approved));
      crib_call_withdraw_prompts (next.call);
      next.on_approved (next.call, next.data);
    }
}

static void
on_response (CribPromptResponse response, CribSpan content, gpointer data)
{
  CribCall *call = ((Approval *) data)->call;
  const char *name = crib_call_get_tool (call)->name;

  if (response == CRIB_PROMPT_ACCEPTED)
    {
      accept_approval (data, crib_approval_scope_parse (content));
      return;
    }
  approval_free (data);
  if (response == CRIB_PROMPT_DECLINED)
    crib_call_reject (
      call, "%s was denied by the user and did not run. Do not try again unless they say so.",
      name);
  else
    crib_call_reject (call,
                      "%s needs the user's approval (`ask`), but no prompt was answered, so it "
                      "was refused and did not run. Tell the user.",
                      name);
}

static void
append_message (GString *out, CribCall *call, const CribRedactor *redactor)
{
  g_auto (CribValue) redacted = crib_redact_value (redactor, crib_call_get_input (call));
  CribSpan input = crib_value_get_span (&redacted);

  /* A command receives a JSON string without its quotes and escapes, so it is shown that way. */
  g_autoptr (GBytes) unquoted =
    redacted.kind == CRIB_VALUE_JSON ? crib_json_span_unquote (input) : nullptr;
  if (unquoted != nullptr)
    input = crib_span_from_bytes (unquoted);

  gsize utf16_length = crib_utf8_count_utf16 (input);
  g_string_append_printf (out, "Allow the tool %s to run?%s", crib_call_get_tool (call)->name,
                          utf16_length > 0 ? "\n\n" : "");
  if (utf16_length > CRIB_MAX_PROMPT_INPUT_LENGTH)
    {
      crib_utf8_append_printable (out,
                                  crib_utf8_get_head (input, CRIB_MAX_PROMPT_INPUT_LENGTH / 2));
      g_string_append_printf (out, "\n[%zu characters not shown]\n",
                              utf16_length - CRIB_MAX_PROMPT_INPUT_LENGTH);
      input = crib_utf8_get_tail (input, CRIB_MAX_PROMPT_INPUT_LENGTH / 2);
    }
  crib_utf8_append_printable (out, input);
}

void
crib_approval_request (CribCall *call,
                       const CribRedactor *redactor,
                       CribApprovedFunc on_approved,
                       gpointer data)
{
  CribGrants *session_grants = crib_call_get_grants (call, CRIB_APPROVAL_SESSION);
  g_autoptr (GString) message = g_string_new (nullptr);
  Approval *approval = g_new (Approval, 1);

  *approval = (Approval){ call, on_approved, data, .link.data = approval };
  if (session_grants != nullptr)
    {
      approval->session_grants = g_rc_box_acquire (session_grants);
      move_approval (approval, &session_grants->approvals);
    }
  append_message (message, call, redactor);
  crib_call_set_cancel_handler (call, approval_free, approval);
  crib_call_prompt_user (call, message->str, CRIB_SPAN_NONE, on_response, approval);
}

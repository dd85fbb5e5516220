#include "frontend/mcp/elicitation.h"

#include "base/json-span.h"

#define METHOD "elicitation/create"

struct CribElicitationQueue
{
  GQueue elicitations;
  guint last_id;
  GHashTable *watchers; /* owner id to Watcher */
  guint change_idle;
};

typedef struct
{
  GDestroyNotify on_changed;
  gpointer data;
} Watcher;

typedef struct
{
  CribElicitationQueue *queue;
  GList link;
  char *owner_id;
  CribUserPrompt *prompt;
  char id[16];                               /* a JSON number */
  const CribElicitationRecipient *recipient; /* nullptr until it is sent as a request */
  char *key;                                 /* nullptr until it is written to `inputRequests` */
} Elicitation;

/* NOLINTBEGIN(bugprone-macro-parentheses): @item is a declarator */
#define FOR_EACH(item, queue)                                                                      \
  for (Elicitation *item = g_queue_peek_head (&(queue)->elicitations); item != nullptr;            \
       item = item->link.next != nullptr ? item->link.next->data : nullptr)
/* NOLINTEND(bugprone-macro-parentheses) */

CribElicitationQueue *
crib_elicitation_queue_new (void)
{
  CribElicitationQueue *queue = g_new0 (CribElicitationQueue, 1);

  queue->watchers = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  return queue;
}

void
crib_elicitation_queue_free (CribElicitationQueue *queue)
{
  g_assert (g_queue_is_empty (&queue->elicitations));

  g_clear_handle_id (&queue->change_idle, g_source_remove);
  g_hash_table_unref (queue->watchers);
  g_free (queue);
}

void
crib_elicitation_queue_watch (CribElicitationQueue *queue,
                              const char *owner_id,
                              GDestroyNotify on_changed,
                              gpointer data)
{
  Watcher watcher = { on_changed, data };

  if (!g_hash_table_contains (queue->watchers, owner_id))
    g_hash_table_insert (queue->watchers, g_strdup (owner_id),
                         g_memdup2 (&watcher, sizeof watcher));
}

gpointer
crib_elicitation_queue_get_watcher (CribElicitationQueue *queue, const char *owner_id)
{
  Watcher *watcher = g_hash_table_lookup (queue->watchers, owner_id);

  return watcher != nullptr ? watcher->data : nullptr;
}

void
crib_elicitation_queue_unwatch (CribElicitationQueue *queue, const char *owner_id, gpointer data)
{
  if (crib_elicitation_queue_get_watcher (queue, owner_id) == data)
    g_hash_table_remove (queue->watchers, owner_id);
}

static void
notify_watchers (gpointer data)
{
  CribElicitationQueue *queue = data;

  /* The keys are copied, because a callback may remove other watchers. */
  g_autofree gpointer *keys = g_hash_table_get_keys_as_array (queue->watchers, nullptr);
  g_auto (GStrv) owner_ids = g_strdupv ((GStrv) keys);

  queue->change_idle = 0;
  for (gsize i = 0; owner_ids[i] != nullptr; i++)
    {
      Watcher *watcher = g_hash_table_lookup (queue->watchers, owner_ids[i]);

      if (watcher != nullptr)
        watcher->on_changed (watcher->data);
    }
}

static void
schedule_notification (CribElicitationQueue *queue)
{
  if (queue->change_idle == 0)
    queue->change_idle = g_idle_add_once (notify_watchers, queue);
}

/* Cancels the request, if one was sent, so that the client closes its dialog. */
static void
send_cancellation (Elicitation *elicitation)
{
  const CribElicitationRecipient *recipient = g_steal_pointer (&elicitation->recipient);
  CribResponder *responder =
    recipient != nullptr ? recipient->find_responder (recipient->data) : nullptr;

  if (responder == nullptr)
    return;

  GString *out = crib_message_begin_request (CRIB_SPAN_NONE, "notifications/cancelled");
  crib_json_write_raw (out, "requestId", crib_span (elicitation->id));
  responder->send_message (responder, crib_message_end_request (out));
}

static void
elicitation_free (gpointer data)
{
  Elicitation *elicitation = data;

  send_cancellation (elicitation);
  g_queue_unlink (&elicitation->queue->elicitations, &elicitation->link);
  schedule_notification (elicitation->queue);
  g_free (elicitation->owner_id);
  g_free (elicitation->key);
  g_free (elicitation);
}

void
crib_elicitation_queue_add (CribElicitationQueue *queue,
                            const char *owner_id,
                            CribUserPrompt *prompt)
{
  Elicitation *elicitation = g_new (Elicitation, 1);

  *elicitation = (Elicitation){ queue, { elicitation }, g_strdup (owner_id), prompt };
  g_snprintf (elicitation->id, sizeof elicitation->id, "%u", ++queue->last_id);
  g_queue_push_tail_link (&queue->elicitations, &elicitation->link);
  crib_user_prompt_set_withdraw_handler (prompt, elicitation_free, elicitation);
  schedule_notification (queue);
}

static bool
has_action (CribSpan result, const char *action)
{
  return crib_json_span_equals_string (crib_json_span_get_member (result, "action"), action);
}

static bool
is_valid_result (CribSpan result)
{
  return has_action (result, "accept") || has_action (result, "decline")
         || has_action (result, "cancel");
}

static void
respond_to_prompt (CribUserPrompt *prompt, CribSpan result)
{
  CribSpan content = crib_json_span_get_member (result, "content");

  if (has_action (result, "accept"))
    crib_user_prompt_respond (
      prompt, CRIB_PROMPT_ACCEPTED,
      crib_json_span_get_type (content) == CRIB_JSON_OBJECT ? content : CRIB_SPAN_NONE);
  else
    crib_user_prompt_respond (
      prompt, has_action (result, "decline") ? CRIB_PROMPT_DECLINED : CRIB_PROMPT_UNANSWERED,
      CRIB_SPAN_NONE);
}

/* This may add or remove other elicitations, so an iteration must restart afterwards. */
static void
resolve_elicitation (Elicitation *elicitation, CribSpan result)
{
  CribUserPrompt *prompt = elicitation->prompt;

  elicitation_free (elicitation);
  respond_to_prompt (prompt, result);
}

static CribSpan
get_form_member (CribUserPrompt *prompt, const char *name)
{
  return crib_json_span_get_member (crib_user_prompt_get_form (prompt), name);
}

static bool
is_url_mode (const Elicitation *elicitation)
{
  return crib_json_span_equals_string (get_form_member (elicitation->prompt, "mode"), "url");
}

/* Finds an elicitation of @owner_id that requires one of @capabilities. */
static Elicitation *
find_by_capability (CribElicitationQueue *queue,
                    const char *owner_id,
                    CribClientCapabilities capabilities)
{
  FOR_EACH (item, queue)
  if (g_str_equal (item->owner_id, owner_id)
      && capabilities
           & (is_url_mode (item) ? CRIB_CAPABILITY_URL_ELICITATION
                                 : CRIB_CAPABILITY_FORM_ELICITATION))
    return item;
  return nullptr;
}

bool
crib_elicitation_queue_dismiss_unsupported (CribElicitationQueue *queue,
                                            const char *owner_id,
                                            CribClientCapabilities capabilities)
{
  for (Elicitation *item; (item = find_by_capability (queue, owner_id, ~capabilities)) != nullptr;)
    resolve_elicitation (item, CRIB_SPAN_NONE);
  return find_by_capability (queue, owner_id, capabilities) != nullptr;
}

static void
copy_form_member (GString *out, CribUserPrompt *prompt, const char *name, const char *default_json)
{
  CribSpan value = get_form_member (prompt, name);

  crib_json_write_raw (out, name, value.data != nullptr ? value : crib_span (default_json));
}

/* An approval is a form with one optional field, which the user accepts or declines. */
static void
write_approval_schema (GString *out, CribCall *call)
{
  crib_json_begin_object (out, "requestedSchema");
  crib_json_write_string (out, "type", "object");
  crib_json_begin_object (out, "properties");
  if (crib_call_offers_scope (call, CRIB_APPROVAL_SESSION))
    {
      crib_json_begin_object (out, "scope");
      crib_json_write_string (out, "type", "string");
      crib_json_write_string (out, "title", "Scope of the approval");
      crib_json_write_string (out, "default", crib_approval_scope_get_name (CRIB_APPROVAL_ONCE));
      crib_json_begin_array (out, "enum");
      for (CribApprovalScope scope = CRIB_APPROVAL_ONCE; scope <= CRIB_APPROVAL_SESSION; scope++)
        if (crib_call_offers_scope (call, scope))
          crib_json_write_string (out, nullptr, crib_approval_scope_get_name (scope));
      crib_json_end_object (crib_json_end_array (out));
    }
  crib_json_end_object (crib_json_end_object (out));
}

static void
write_params (GString *out, const Elicitation *elicitation, bool is_stateless)
{
  crib_json_write_string (out, "message", crib_user_prompt_get_message (elicitation->prompt));
  if (crib_user_prompt_get_form (elicitation->prompt).data == nullptr)
    write_approval_schema (out, crib_user_prompt_get_call (elicitation->prompt));
  else if (is_url_mode (elicitation))
    {
      crib_json_write_string (out, "mode", "url");
      copy_form_member (out, elicitation->prompt, "url", "\"\"");
      crib_json_write_string (out, "elicitationId", is_stateless ? nullptr : elicitation->id);
    }
  else
    copy_form_member (out, elicitation->prompt, "requestedSchema",
                      "{\"type\":\"object\",\"properties\":{}}");
}

void
crib_elicitation_queue_send_requests (CribElicitationQueue *queue,
                                      const char *owner_id,
                                      const CribElicitationRecipient *recipient,
                                      CribResponder *responder)
{
  FOR_EACH (item, queue)
  if (item->recipient != recipient && g_str_equal (item->owner_id, owner_id))
    {
      GString *out = crib_message_begin_request (crib_span (item->id), METHOD);

      send_cancellation (item);
      item->recipient = recipient;
      write_params (out, item, false);
      responder->send_message (responder, crib_message_end_request (out));
    }
}

void
crib_elicitation_queue_handle_response (CribElicitationQueue *queue,
                                        const CribElicitationRecipient *recipient,
                                        const CribRpcMessage *response)
{
  FOR_EACH (item, queue)
  if (item->recipient == recipient && crib_span_equals (response->id, item->id))
    {
      item->recipient = nullptr;
      resolve_elicitation (item,
                           response->kind == CRIB_RPC_RESULT ? response->result : CRIB_SPAN_NONE);
      return;
    }
}

void
crib_elicitation_queue_remove_recipient (CribElicitationQueue *queue,
                                         const CribElicitationRecipient *recipient)
{
  FOR_EACH (item, queue)
  if (item->recipient == recipient)
    item->recipient = nullptr;
}

static Elicitation *
find_by_key (CribElicitationQueue *queue, const char *owner_id, const char *key)
{
  FOR_EACH (item, queue)
  if (item->key != nullptr && g_strcmp0 (item->key, key) == 0
      && g_str_equal (item->owner_id, owner_id))
    return item;
  return nullptr;
}

/* Keeps the upstream's key if it is unique, so that a direct tool behaves as without toolcrib. */
static char *
generate_key (const Elicitation *elicitation)
{
  g_autofree char *upstream_key =
    crib_json_span_dup_string (get_form_member (elicitation->prompt, "inputKey"));
  GString *key = g_string_new (upstream_key != nullptr ? upstream_key : elicitation->id);

  while (find_by_key (elicitation->queue, elicitation->owner_id, key->str) != nullptr)
    g_string_append_printf (key, "-%s", elicitation->id);
  return g_string_free (key, false);
}

void
crib_elicitation_queue_write_input_requests (GString *out,
                                             CribElicitationQueue *queue,
                                             const char *owner_id)
{
  crib_json_begin_object (out, "inputRequests");
  FOR_EACH (item, queue)
  if (g_str_equal (item->owner_id, owner_id))
    {
      if (item->key == nullptr)
        item->key = generate_key (item);
      crib_json_begin_object (out, item->key);
      crib_json_write_string (out, "method", METHOD);
      crib_json_begin_object (out, "params");
      write_params (out, item, true);
      crib_message_end_request (out);
    }
  crib_json_end_object (out);
}

static void
apply_responses (CribElicitationQueue *queue,
                 const char *owner_id,
                 CribSpan responses,
                 bool is_accepted)
{
  CribJsonSpanIter iter = crib_json_span_iterate (responses);

  for (CribSpan name, result; crib_json_span_next (&iter, &name, &result);)
    {
      g_autofree char *key = crib_json_span_dup_string (name);
      Elicitation *elicitation = find_by_key (queue, owner_id, key);

      if (elicitation != nullptr && is_valid_result (result)
          && has_action (result, "accept") == is_accepted)
        resolve_elicitation (elicitation, result);
    }
}

/* Refusals come first: a grant would otherwise approve a call that the user has declined. */
void
crib_elicitation_queue_apply_input_responses (CribElicitationQueue *queue,
                                              const char *owner_id,
                                              CribSpan responses)
{
  apply_responses (queue, owner_id, responses, false);
  apply_responses (queue, owner_id, responses, true);
}

bool
crib_elicitation_apply_early_response (CribUserPrompt *prompt, CribSpan responses)
{
  g_autofree char *key = crib_json_span_dup_string (get_form_member (prompt, "inputKey"));
  CribSpan result = key != nullptr ? crib_json_span_get_member (responses, key) : CRIB_SPAN_NONE;

  if (!is_valid_result (result))
    return false;
  respond_to_prompt (prompt, result);
  return true;
}

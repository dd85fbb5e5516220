#include "mcp/client/elicitation.h"

#include "base/error.h"
#include "base/json-span.h"

constexpr guint MAX_ELICITATIONS = 64; /* open at the same time, or in one round */
constexpr guint MAX_ROUNDS = 64;
constexpr guint EMPTY_ROUND_DELAY_MS = 250;

struct CribMcpRouter
{
  CribMcpConnection *connection;
  GQueue recipients, elicitations;
  gint64 last_request_id;
  guint reroute_timer;
};

struct CribMcpRecipient
{
  GList node;
  CribMcpRouter *router;
  gconstpointer owner;
  CribMcpElicitationFunc on_elicitation;
  GDestroyNotify on_withdrawn;
  gpointer data;
  gint64 request_id;

  char *round;                     /* the last `input_required` result, or nullptr */
  CribJsonSpanIter input_requests; /* the undelivered ones, within round */
  GString *input_responses;        /* an open object; nullptr if the round has no requests */
  guint round_count, round_timer;
  GSourceOnceFunc on_round_complete;
  gpointer round_data;
};

struct CribMcpElicitation
{
  CribMcpRouter *router;
  CribMcpRecipient *recipient; /* nullptr while it waits for reroute_elicitations() */
  gconstpointer owner;
  char *params;
  char *key;             /* modern: its key in `inputRequests` */
  char *id;              /* legacy: the id of the server's request, as JSON */
  bool is_inferred;      /* the server did not identify the recipient */
  gint64 max_request_id; /* a request that was sent later cannot have caused it */
};

static bool
is_possible_cause (const CribMcpRecipient *recipient, const CribMcpElicitation *elicitation)
{
  return recipient->owner == elicitation->owner
         && recipient->request_id <= elicitation->max_request_id;
}

/* Pauses the timeout of each request that may be blocked on the user, and resumes the others. */
static void
update_timeouts (CribMcpRouter *router)
{
  for (GList *outer = router->recipients.head; outer != nullptr; outer = outer->next)
    {
      CribMcpRecipient *recipient = outer->data;
      bool is_paused = false;

      for (GList *node = router->elicitations.head; node != nullptr; node = node->next)
        {
          CribMcpElicitation *elicitation = node->data;

          is_paused |= elicitation->recipient == recipient
                       || (elicitation->is_inferred && is_possible_cause (recipient, elicitation));
        }
      if (recipient->request_id != 0)
        crib_mcp_connection_set_paused (router->connection, recipient->request_id, is_paused);
    }
}

static CribMcpElicitation *
elicitation_new (CribMcpRouter *router, CribSpan params)
{
  CribMcpElicitation *elicitation = g_new0 (CribMcpElicitation, 1);

  elicitation->router = router;
  elicitation->max_request_id = router->last_request_id;
  elicitation->params = params.data != nullptr ? crib_span_dup (params) : g_strdup ("{}");
  g_queue_push_tail (&router->elicitations, elicitation);
  return elicitation;
}

static void
deliver_elicitation (CribMcpElicitation *elicitation, CribMcpRecipient *recipient)
{
  elicitation->recipient = recipient;
  if (recipient == nullptr || recipient->on_elicitation == nullptr)
    {
      crib_mcp_elicitation_respond (elicitation, "cancel", CRIB_SPAN_NONE);
      return;
    }
  elicitation->owner = recipient->owner;
  update_timeouts (elicitation->router);
  recipient->on_elicitation (elicitation, elicitation->key, crib_span (elicitation->params),
                             recipient->data);
}

/* Returns the newest pending call, or nullptr if the pending calls have different owners. If
 * @orphan is set, only the calls that may have caused it are considered.
 */
static CribMcpRecipient *
infer_recipient (CribMcpRouter *router, const CribMcpElicitation *orphan)
{
  CribMcpRecipient *newest = nullptr;

  for (GList *node = router->recipients.head; node != nullptr; node = node->next)
    {
      CribMcpRecipient *recipient = node->data;

      if (recipient->request_id == 0 || recipient->on_elicitation == nullptr
          || (orphan != nullptr && !is_possible_cause (recipient, orphan)))
        continue;
      if (newest != nullptr && newest->owner != recipient->owner)
        return nullptr;
      newest = recipient;
    }
  return newest;
}

void
crib_mcp_router_handle_request (CribMcpRouter *router,
                                const CribRpcMessage *message,
                                gint64 stream_id)
{
  CribMcpElicitation *elicitation = elicitation_new (router, message->params);
  GList *node = stream_id != 0 ? router->recipients.head : nullptr;

  while (node != nullptr && ((CribMcpRecipient *) node->data)->request_id != stream_id)
    node = node->next;
  elicitation->id = crib_span_dup (message->id);
  elicitation->is_inferred = node == nullptr;

  CribMcpRecipient *recipient = node != nullptr ? node->data : infer_recipient (router, nullptr);
  deliver_elicitation (elicitation,
                       router->elicitations.length <= MAX_ELICITATIONS ? recipient : nullptr);
}

void
crib_mcp_router_handle_cancellation (CribMcpRouter *router, CribSpan params)
{
  CribSpan id = crib_json_span_get_member (params, "requestId");
  CribMcpRecipient *recipient = nullptr;

  for (GList *node = router->elicitations.head; node != nullptr; node = node->next)
    {
      CribMcpElicitation *elicitation = node->data;

      if (elicitation->id != nullptr && crib_span_equals (id, elicitation->id))
        {
          g_clear_pointer (&elicitation->id, g_free); /* a cancelled request gets no response */
          recipient = elicitation->recipient;
        }
    }
  if (recipient == nullptr || recipient->on_withdrawn == nullptr)
    return;
  recipient->on_withdrawn (recipient->data);
  for (GList *node = router->elicitations.head, *next; node != nullptr; node = next)
    {
      next = node->next;
      if (((CribMcpElicitation *) node->data)->recipient == recipient)
        crib_mcp_elicitation_respond (node->data, "cancel", CRIB_SPAN_NONE);
    }
}

static void
reroute_elicitations (gpointer data)
{
  CribMcpRouter *router = data;

  router->reroute_timer = 0;
  for (GList *node = router->elicitations.head; node != nullptr;)
    {
      CribMcpElicitation *elicitation = node->data;

      node = node->next;
      if (elicitation->recipient == nullptr)
        {
          bool is_withdrawn = elicitation->id == nullptr;

          deliver_elicitation (elicitation,
                               is_withdrawn ? nullptr : infer_recipient (router, elicitation));
          node = router->elicitations.head; /* the callback may have changed the list */
        }
    }
}

static bool
has_method (CribSpan request, const char *method)
{
  return crib_json_span_equals_string (crib_json_span_get_member (request, "method"), method);
}

static void
continue_round (gpointer data)
{
  CribMcpRecipient *recipient = data;
  const CribMcpOptions *options = crib_mcp_connection_get_options (recipient->router->connection);
  CribSpan key, request;

  recipient->round_timer = 0;
  if (!crib_json_span_next (&recipient->input_requests, &key, &request))
    {
      recipient->on_round_complete (recipient->round_data);
      return;
    }
  if (has_method (request, "roots/list"))
    {
      g_autofree char *roots = options->dup_roots (options->data);

      crib_json_copy_member (recipient->input_responses, key, crib_span (roots));
      recipient->round_timer = g_timeout_add_once (0, continue_round, recipient);
      return;
    }

  CribMcpElicitation *elicitation =
    elicitation_new (recipient->router, crib_json_span_get_member (request, "params"));
  elicitation->key = crib_json_span_dup_string (key);
  deliver_elicitation (elicitation, recipient);
}

void
crib_mcp_recipient_clear_round (CribMcpRecipient *recipient)
{
  g_clear_handle_id (&recipient->round_timer, g_source_remove);
  g_clear_pointer (&recipient->round, g_free);
  if (recipient->input_responses != nullptr)
    g_string_free (g_steal_pointer (&recipient->input_responses), true);
}

bool
crib_mcp_recipient_start_round (CribMcpRecipient *recipient,
                                CribSpan result,
                                GSourceOnceFunc on_complete,
                                gpointer data,
                                GError **error)
{
  const CribMcpOptions *options = crib_mcp_connection_get_options (recipient->router->connection);
  guint count = 0;

  crib_mcp_recipient_clear_round (recipient);
  recipient->round = crib_span_dup (result);
  recipient->input_requests = crib_json_span_iterate (
    crib_json_span_get_member (crib_span (recipient->round), "inputRequests"));

  CribJsonSpanIter iter = recipient->input_requests;
  for (CribSpan request; crib_json_span_next (&iter, nullptr, &request); count++)
    if (!iter.is_object
        || !((options->supports_elicitation && has_method (request, "elicitation/create"))
             || (options->dup_roots != nullptr && has_method (request, "roots/list"))))
      return crib_set_error_failed (
        error, "requested input that this client does not support, such as sampling");
  if (++recipient->round_count > MAX_ROUNDS || count > MAX_ELICITATIONS)
    return crib_set_error_failed (
      error,
      "exceeded the elicitation limit (%u requests in a round, maximum %u; %u rounds, maximum %u)",
      count, MAX_ELICITATIONS, recipient->round_count, MAX_ROUNDS);

  recipient->input_responses = count > 0 ? crib_json_new_object () : nullptr;
  recipient->on_round_complete = on_complete;
  recipient->round_data = data;
  recipient->round_timer =
    g_timeout_add_once (count > 0 ? 0 : EMPTY_ROUND_DELAY_MS, continue_round, recipient);
  return true;
}

void
crib_mcp_recipient_write_responses (CribMcpRecipient *recipient, GString *params)
{
  if (recipient->input_responses != nullptr)
    {
      crib_json_write_raw (params, "inputResponses", crib_span (recipient->input_responses->str));
      crib_json_end_object (params);
    }
  crib_json_write_raw (params, "requestState",
                       crib_json_span_get_member (crib_span (recipient->round), "requestState"));
}

/* Writes the members of @content, and the default of each field in @params that it omits. */
static void
write_content (GString *out, CribSpan content, CribSpan params)
{
  CribSpan schema = crib_json_span_get_member (params, "requestedSchema");
  CribJsonSpanIter fields =
    crib_json_span_iterate (crib_json_span_get_member (schema, "properties"));
  CribSpan key, value;

  crib_json_begin_object (out, "content");
  crib_json_copy_members (out, content, nullptr);
  while (fields.is_object && crib_json_span_next (&fields, &key, &value))
    {
      g_autofree char *name = crib_json_span_dup_string (key);

      if (crib_json_span_get_member (content, name).data == nullptr)
        crib_json_copy_member (out, key, crib_json_span_get_member (value, "default"));
    }
  crib_json_end_object (out);
}

void
crib_mcp_elicitation_respond (CribMcpElicitation *elicitation, const char *action, CribSpan content)
{
  g_autoptr (GString) object = crib_json_new_object ();
  CribMcpRecipient *recipient = elicitation->recipient;
  CribMcpRouter *router = elicitation->router;

  crib_json_write_string (object, "action", action);
  if (g_str_equal (action, "accept")
      && !crib_json_span_equals_string (
        crib_json_span_get_member (crib_span (elicitation->params), "mode"), "url"))
    write_content (object, content, crib_span (elicitation->params));

  CribSpan result = crib_span_from_gstring (crib_json_end_object (object));
  if (elicitation->key != nullptr)
    {
      crib_json_write_raw (recipient->input_responses, elicitation->key, result);
      recipient->round_timer = g_timeout_add_once (0, continue_round, recipient);
    }
  else if (elicitation->id != nullptr)
    crib_mcp_connection_send_response (router->connection, crib_span (elicitation->id), result);

  g_queue_remove (&router->elicitations, elicitation);
  update_timeouts (router);
  g_free (elicitation->params);
  g_free (elicitation->key);
  g_free (elicitation->id);
  g_free (elicitation);
}

CribMcpRecipient *
crib_mcp_recipient_new (CribMcpRouter *router,
                        gconstpointer owner,
                        CribMcpElicitationFunc on_elicitation,
                        GDestroyNotify on_withdrawn,
                        gpointer data)
{
  CribMcpRecipient *recipient = g_new (CribMcpRecipient, 1);

  *recipient =
    (CribMcpRecipient){ { recipient }, router, owner, on_elicitation, on_withdrawn, data };
  g_queue_push_tail_link (&router->recipients, &recipient->node);
  return recipient;
}

void
crib_mcp_recipient_set_request_id (CribMcpRecipient *recipient, gint64 id)
{
  recipient->request_id = id;
  recipient->router->last_request_id = MAX (recipient->router->last_request_id, id);
  if (recipient->router->elicitations.length > 0)
    update_timeouts (recipient->router);
}

void
crib_mcp_recipient_free (CribMcpRecipient *recipient)
{
  CribMcpRouter *router = recipient->router;

  g_queue_unlink (&router->recipients, &recipient->node);
  for (GList *node = router->elicitations.head; node != nullptr;)
    {
      CribMcpElicitation *elicitation = node->data;

      node = node->next;
      if (elicitation->recipient != recipient && elicitation->recipient != nullptr)
        continue;

      /* If the inference was wrong, one of the remaining calls is still blocked on the response. */
      if (!elicitation->is_inferred || infer_recipient (router, elicitation) == nullptr)
        crib_mcp_elicitation_respond (elicitation, "cancel", CRIB_SPAN_NONE);
      else
        {
          elicitation->recipient = nullptr;
          if (router->reroute_timer == 0)
            router->reroute_timer = g_timeout_add_once (0, reroute_elicitations, router);
        }
    }
  crib_mcp_recipient_clear_round (recipient);
  g_free (recipient);
}

void
crib_mcp_router_invalidate_ids (CribMcpRouter *router)
{
  for (GList *node = router->elicitations.head; node != nullptr; node = node->next)
    g_clear_pointer (&((CribMcpElicitation *) node->data)->id, g_free);
}

CribMcpRouter *
crib_mcp_router_new (CribMcpConnection *connection)
{
  return g_memdup2 (&(CribMcpRouter){ connection }, sizeof (CribMcpRouter));
}

void
crib_mcp_router_free (CribMcpRouter *router)
{
  g_assert (router->recipients.length == 0 && router->elicitations.length == 0);

  g_clear_handle_id (&router->reroute_timer, g_source_remove);
  g_free (router);
}

#include "session/cell-request.h"

#include "base/json-writer.h"

struct CribCellRequests
{
  const CribExecutionHost *host;
  CribCellQueries *queries;
  CribRecord *record;
  CribCell *cell;         /* nullptr during cancellation */
  CribCellRequests *root; /* those of the calling cell, for a saved script; else itself */
  CribGrants *grants;     /* only in the root */
  CribTool
    *lossy_tool;      /* only in the root: the last whose result may have lost bytes, or nullptr */
  GQueue nested;      /* only in the root: the CribCellRequests of its running saved scripts */
  GQueue outstanding; /* oldest first */
  GQueue throttled;   /* those that wait for an iteration of the main loop */
  guint idle_source;  /* which evaluates one of them in each iteration */
  CribScriptHost *script_host;
};

typedef struct
{
  CribCellRequests *owner;
  guint32 id;
  CribWorkerFrame type;
  GList link; /* in `outstanding` */

  /* For a call. */
  CribCall *call;
  CribCallEntry *entry;

  /* For a query. */
  char *name;
  CribValue input;
  CribDiscoveryWait *discovery_wait;
} Request;

CribCellRequests *
crib_cell_requests_new (const CribExecutionHost *host,
                        CribCellQueries *queries,
                        CribRecord *record,
                        CribCell *cell,
                        CribScriptHost *script_host)
{
  CribCellRequests *requests = g_new (CribCellRequests, 1);

  *requests = (CribCellRequests){
    host, queries, record, cell, requests, crib_grants_new (), .script_host = script_host
  };
  return requests;
}

CribCellRequests *
crib_cell_requests_new_nested (CribCellRequests *parent,
                               CribCell *cell,
                               CribScriptHost *script_host)
{
  CribCellRequests *requests = g_new (CribCellRequests, 1);

  *requests = (CribCellRequests){ parent->host, parent->queries, parent->record,
                                  cell,         parent->root,    .script_host = script_host };
  g_queue_push_tail (&parent->root->nested, requests);
  return requests;
}

/* Frees @request. @response is nullptr if it was cancelled. */
static void
complete_request (Request *request, const CribValue *response)
{
  CribCellRequests *requests = request->owner;

  if (request->entry != nullptr)
    {
      crib_record_end_call (requests->record, request->entry, response);
      crib_storage_enforce_limit (requests->host->storage);
    }
  if (response != nullptr && requests->cell != nullptr)
    {
      /* The details of a success are for the journal only. */
      GBytes *details = response->kind == CRIB_VALUE_ERROR ? response->details : nullptr;

      crib_cell_send_response (requests->cell, request->id,
                               &(CribValue){ response->kind, response->bytes, details });
    }
  g_queue_unlink (&requests->outstanding, &request->link);
  crib_value_clear (&request->input);
  g_free (request->name);
  g_free (request);
}

/* Newest first: otherwise a queued command would start in the slot of a cancelled one. */
void
crib_cell_requests_free (CribCellRequests *requests)
{
  requests->cell = nullptr;
  g_clear_handle_id (&requests->idle_source, g_source_remove);
  g_queue_clear (&requests->throttled);
  for (Request *request; (request = g_queue_peek_tail (&requests->outstanding)) != nullptr;)
    {
      g_clear_pointer (&request->call, crib_call_cancel);
      g_clear_pointer (&request->discovery_wait, crib_discovery_wait_cancel);
      complete_request (request, nullptr);
    }
  g_assert (g_queue_is_empty (&requests->nested));
  g_queue_remove (&requests->root->nested, requests);
  g_clear_pointer (&requests->grants, crib_grants_unref);
  g_clear_pointer (&requests->lossy_tool, crib_tool_unref);
  g_free (requests);
}

/* Whether @value contains U+FFFD, which a JSON text may have escaped. */
static bool
has_replacement_character (const CribValue *value)
{
  static const char *const encodings[] = { "\uFFFD", "\\ufffd", "\\uFFFD" };
  CribSpan text = crib_value_get_span (value);
  gsize count = value->kind == CRIB_VALUE_JSON ? G_N_ELEMENTS (encodings) : 1;

  for (gsize i = 0; i < count && text.length > 0; i++)
    {
      const char *end = text.data + text.length;
      gsize length = strlen (encodings[i]);

      for (const char *match = text.data;
           (match = memmem (match, (gsize) (end - match), encodings[i], length)) != nullptr;
           match += length)
        if (i == 0 || match == text.data || match[-1] != '\\')
          return true;
    }
  return false;
}

/* Only a command's result says whether a U+FFFD replaces a byte. For other tools that is assumed.
 */
static bool
is_lossy_result (CribCall *call, const CribValue *result)
{
  const CribTool *tool = crib_call_get_tool (call);

  return result->has_replaced_bytes
         || ((tool->returns_mcp_result || tool->decodes_lossily)
             && has_replacement_character (result)
             && !has_replacement_character (crib_call_get_input (call)));
}

static void
on_call_done (CribCall *call, const CribValue *result, gpointer request)
{
  CribCellRequests *root = ((Request *) request)->owner->root;

  if (is_lossy_result (call, result))
    {
      g_clear_pointer (&root->lossy_tool, crib_tool_unref);
      root->lossy_tool = crib_tool_ref (crib_call_get_tool (call));
    }
  complete_request (request, result);
}

static void
on_prompt (CribCall *call, CribUserPrompt *prompt, gpointer request)
{
  const CribExecutionHost *host = ((Request *) request)->owner->host;

  if (host->handler.on_prompt != nullptr)
    host->handler.on_prompt (crib_call_get_cell_id (call), prompt, host->data);
  else
    crib_user_prompt_respond (prompt, CRIB_PROMPT_UNANSWERED, CRIB_SPAN_NONE);
}

static CribTool *
find_model_method (const CribExecutionHost *host, const char *name)
{
  return host->handler.find_model_method != nullptr
           ? host->handler.find_model_method (name, host->data)
           : nullptr;
}

static void
start_call (Request *request, const char *name, const CribValue *input)
{
  static const CribCaller caller = { .on_done = on_call_done, .on_prompt = on_prompt };
  CribCellRequests *requests = request->owner;
  g_autoptr (GError) error = nullptr;
  CribTool *tool = find_model_method (requests->host, name)
                     ?: crib_cell_queries_find_callable (requests->queries, name, &error);

  if (tool == nullptr)
    {
      g_auto (CribValue) rejection = crib_value_new_error ("%s", error->message);

      complete_request (request, &rejection);
      return;
    }
  request->entry = crib_record_begin_call (requests->record, name, input);
  request->call = crib_call_new (tool, input, requests->record->id, &caller, request);
  if (requests->root->lossy_tool != nullptr && has_replacement_character (input))
    {
      crib_call_reject (
        request->call,
        "%s did not run: its input contains U+FFFD, which in the result of %s can "
        "stand for bytes that are not UTF-8, so writing it would lose them. Convert the "
        "data with `iconv` or `base64`. If U+FFFD is intended, store() the input and "
        "pass it from another cell.",
        tool->name, requests->root->lossy_tool->name);
      return;
    }
  crib_call_set_script_host (request->call, requests->script_host);
  crib_call_set_owner (request->call, requests->host);
  crib_call_set_grants (request->call, requests->root->grants, requests->host->grants);
  crib_instructions_add_tool (requests->host->instructions,
                              crib_source_get_call_target (request->call));
  crib_runtime_start_call (requests->host->runtime, request->call);
}

static void
evaluate_query (Request *request)
{
  g_auto (CribValue) response = crib_cell_queries_evaluate (request->owner->queries, request->type,
                                                            request->name, &request->input);

  complete_request (request, &response);
}

static gboolean
on_idle (gpointer data)
{
  CribCellRequests *requests = data;

  if (g_queue_is_empty (&requests->throttled))
    {
      requests->idle_source = 0;
      return G_SOURCE_REMOVE;
    }
  evaluate_query (g_queue_pop_head (&requests->throttled));
  return G_SOURCE_CONTINUE;
}

/* A script can start thousands of slow or large queries at once. Only one of those is evaluated in
 * each iteration of the main loop, so that the watchdog and other cells are not starved.
 */
static void
schedule_query (gpointer data)
{
  Request *request = data;
  CribCellRequests *requests = request->owner;
  bool is_expensive = request->type >= CRIB_WORKER_SEARCH && request->type <= CRIB_WORKER_RECALL;

  if (is_expensive && requests->idle_source != 0)
    {
      g_queue_push_tail (&requests->throttled, request);
      return;
    }
  if (is_expensive)
    requests->idle_source = g_idle_add_full (G_PRIORITY_DEFAULT, on_idle, requests, nullptr);
  evaluate_query (request);
}

/* Calls @on_ready when the server of @name, or every server, is discovered; possibly at once. */
static void
await_discovery (Request *request,
                 const char *name,
                 CribDiscoveryWaitMode mode,
                 GDestroyNotify on_ready)
{
  request->discovery_wait =
    crib_discovery_start_wait (crib_runtime_get_discovery (request->owner->host->runtime), name,
                               mode, &request->discovery_wait, on_ready, request);
  if (request->discovery_wait == nullptr)
    on_ready (request);
}

static void
await_catalog (gpointer data)
{
  Request *request = data;
  CribDiscoveryWaitMode search_mode = request->owner->host->handler.waits_for_embeddings
                                        ? CRIB_WAIT_FOR_EMBEDDINGS
                                        : CRIB_WAIT_FOR_SEARCH;

  switch (crib_cell_queries_get_scope (request->owner->queries, request->type, request->name,
                                       &request->input))
    {
    case CRIB_QUERY_SCOPE_NAME:
      schedule_query (request);
      break;
    case CRIB_QUERY_SCOPE_LIST:
      await_discovery (request, nullptr, CRIB_WAIT_WITH_DEADLINE, schedule_query);
      break;
    case CRIB_QUERY_SCOPE_SEARCH_ALL:
      await_discovery (request, nullptr, search_mode, schedule_query);
      break;
    default: /* No server provides the empty name, so this waits only for the index. */
      await_discovery (request, "", search_mode, schedule_query);
    }
}

/* A query that names a tool or a namespace waits for that server only. */
static void
start_query (Request *request)
{
  if (request->type == CRIB_WORKER_RECALL || request->name[0] == '\0'
      || crib_cell_queries_is_known_name (request->owner->queries, request->name))
    await_catalog (request);
  else
    await_discovery (request, request->name, CRIB_WAIT_UNTIL_COMPLETE, await_catalog);
}

void
crib_cell_requests_start (CribCellRequests *requests,
                          guint32 id,
                          CribWorkerFrame type,
                          const char *name,
                          const CribValue *input)
{
  Request *request = g_new (Request, 1);

  *request = (Request){ requests, id, type, .link.data = request };
  g_queue_push_tail_link (&requests->outstanding, &request->link);
  if (type == CRIB_WORKER_CALL)
    {
      start_call (request, name, input);
      return;
    }
  if (type == CRIB_WORKER_WARN)
    {
      crib_record_add_call_warning (requests->record, name);
      complete_request (request, &(CribValue){});
      return;
    }
  request->name = g_strdup (name);
  request->input = crib_value_copy (input);
  start_query (request);
}

void
crib_cell_requests_write_tools (GString *out, const char *key, CribCellRequests *requests)
{
  g_autoptr (GHashTable) written = g_hash_table_new (nullptr, nullptr);

  crib_json_begin_array (out, key);
  for (GList *link = requests->outstanding.head; link != nullptr; link = link->next)
    {
      const CribCallEntry *entry = ((Request *) link->data)->entry;

      if (entry != nullptr && g_hash_table_add (written, (gpointer) entry->tool))
        crib_json_write_string (out, nullptr, entry->tool);
    }
  crib_json_end_array (out);
}

static void
append_running_calls (gpointer data, gpointer calls)
{
  const CribCellRequests *requests = data;

  for (GList *link = requests->outstanding.head; link != nullptr; link = link->next)
    {
      const Request *request = link->data;

      if (request->call != nullptr)
        g_array_append_vals (calls, &(CribRunningCall){ request->entry, request->call }, 1);
    }
}

GArray *
crib_cell_requests_list_calls (CribCellRequests *requests)
{
  GArray *calls = g_array_new (false, false, sizeof (CribRunningCall));

  append_running_calls (requests, calls);
  g_queue_foreach (&requests->nested, append_running_calls, calls);
  return calls;
}

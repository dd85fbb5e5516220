#include "frontend/mcp/context.h"

#include "base/json-writer.h"
#include "frontend/mcp/peer.h"

struct CribContext
{
  CribTenant *tenant;
  const char *handle;
  CribSession *session;
  CribPeer *peer; /* may be nullptr */
  guint hold_count;
  bool has_stored_values;
  bool is_reuse_expected; /* a request has named it, or one of its cells has yielded */

  /* Of the last request. */
  CribClientCapabilities capabilities;
  bool is_stateless;
};

/* A pending call that observes the cell delivers the prompt. Otherwise it is sent on the peer's
 * notification stream if possible, or else with the next wait.
 */
static void
on_prompt (const char *cell_id, CribUserPrompt *prompt, gpointer data)
{
  CribContext *context = data;
  CribElicitationQueue *queue = crib_tenant_get_elicitations (context->tenant);

  crib_elicitation_queue_add (queue, cell_id, prompt);
  if (crib_elicitation_queue_get_watcher (queue, cell_id) == nullptr
      && crib_elicitation_queue_dismiss_unsupported (queue, cell_id, context->capabilities)
      && !context->is_stateless && context->peer != nullptr)
    crib_peer_send_elicitations (context->peer, cell_id, nullptr);
}

static void
on_stored (CribSpan values, CribSpan deleted_keys, gpointer data)
{
  CribContext *context = data;

  context->has_stored_values |= values.length > strlen ("{}");
}

static CribEvictionPriority
get_eviction_priority (gpointer data)
{
  CribContext *context = data;

  if (context->peer != nullptr || context->hold_count > 0
      || crib_session_count_live_cells (context->session) > 0)
    return CRIB_EVICT_NEVER;
  return context->is_reuse_expected || context->has_stored_values ? CRIB_EVICT_LAST
                                                                  : CRIB_EVICT_FIRST;
}

static void
context_free (gpointer data)
{
  CribContext *context = data;

  g_assert (context->peer == nullptr && context->hold_count == 0);

  crib_session_free (context->session);
  g_free (context);
}

static void
on_peer_detach (gpointer data)
{
  CribContext *context = data;

  context->peer = nullptr;
}

CribContext *
crib_context_get_default (CribServerRequest *request)
{
  static const CribHandleClass class = { context_free, get_eviction_priority };
  static const CribSessionHandler handler = { .on_prompt = on_prompt, .on_stored = on_stored };
  CribTenant *tenant = crib_server_request_get_tenant (request);
  CribPeer *peer = crib_server_request_get_peer (request);

  if (peer != nullptr && crib_peer_get_context (peer) != nullptr)
    return crib_peer_get_context (peer);

  CribContext *context = g_new (CribContext, 1);
  *context = (CribContext){ .tenant = tenant, .peer = peer };
  context->session = crib_tenant_create_session (tenant, &handler, context);
  context->handle =
    crib_handle_table_add (crib_tenant_get_table (tenant, CRIB_TABLE_CONTEXTS), &class, context);
  if (peer != nullptr)
    crib_peer_set_context (peer, context, on_peer_detach);
  return context;
}

CribContext *
crib_context_lookup (CribTenant *tenant, const char *handle)
{
  CribContext *context =
    crib_handle_table_lookup (crib_tenant_get_table (tenant, CRIB_TABLE_CONTEXTS), handle);

  if (context != nullptr)
    context->is_reuse_expected = true;
  return context;
}

static gboolean
has_cell (gconstpointer context, gconstpointer cell_id)
{
  return crib_session_has_cell (((const CribContext *) context)->session, cell_id);
}

CribContext *
crib_context_find_by_cell (CribTenant *tenant, const char *cell_id)
{
  return crib_handle_table_find (crib_tenant_get_table (tenant, CRIB_TABLE_CONTEXTS), has_cell,
                                 cell_id);
}

CribSession *
crib_context_get_session (CribContext *context)
{
  return context->session;
}

CribInstructions *
crib_context_get_instructions (CribServerRequest *request)
{
  if (crib_server_request_get_peer (request) == nullptr)
    return nullptr;
  return crib_session_get_instructions (crib_context_get_default (request)->session);
}

void
crib_context_hold (CribContext *context)
{
  context->hold_count++;
}

void
crib_context_release (CribContext *context)
{
  g_assert (context->hold_count > 0);
  context->hold_count--;
}

void
crib_context_set_last_request (CribContext *context, CribServerRequest *request)
{
  context->capabilities = crib_server_request_get_capabilities (request);
  context->is_stateless = crib_server_request_is_stateless (request);
}

/* There is no structuredContent, because Codex would show the model that instead of the text. */
void
crib_context_write_reply (GString *result,
                          CribContext *context,
                          const CribReply *reply,
                          bool is_stateless)
{
  g_autofree char *footer = g_strconcat ("context: ", context->handle,
                                         context->has_stored_values && context->peer == nullptr
                                           ? "\nPass it to exec, or load() finds nothing."
                                           : "",
                                         nullptr);
  g_autofree CribItem *items = g_new (CribItem, reply->item_count + 1);
  CribReply extended = *reply;

  context->is_reuse_expected |= reply->status == CRIB_STATUS_RUNNING;
  extended.items = memcpy (items, reply->items, reply->item_count * sizeof *items);
  if (is_stateless && crib_session_has_cell (context->session, reply->cell_id))
    items[extended.item_count++] =
      (CribItem){ .kind = CRIB_ITEM_TEXT, .content = crib_span (footer) };
  crib_runtime_count_reply (crib_service_get_runtime (crib_tenant_get_service (context->tenant)),
                            crib_reply_count_bytes (&extended));
  crib_json_write_key (result, "content");
  crib_reply_append_content (result, &extended);
  if (reply->status == CRIB_STATUS_FAILED)
    crib_json_write_boolean (result, "isError", true);
}

#include "frontend/mcp/peer.h"

#include "base/json-span.h"

struct CribPeer
{
  CribTenant *tenant;
  const char *session_id;
  char *revision;
  CribClientCapabilities capabilities;
  CribResponder *notification_stream; /* may be nullptr */
  CribElicitationRecipient recipient;
  GHook *list_watch;
  CribResourceWatches *resource_watches;
  bool provides_roots;
  guint roots_request_count;
  char roots_request_id[24]; /* of the last `roots/list`, as JSON */
  gpointer context;
  GDestroyNotify on_context_detach;
};

static CribServerRequest *
find_open_request (CribPeer *peer)
{
  return crib_server_request_find (peer->tenant, peer, CRIB_SPAN_NONE);
}

static CribResponder *
find_responder (gpointer data)
{
  CribPeer *peer = data;
  CribServerRequest *request = find_open_request (peer);

  return request != nullptr ? crib_server_request_get_responder (request)
                            : peer->notification_stream;
}

/* Takes @message, which is dropped if the client cannot receive it. */
static void
send_message (CribPeer *peer, GString *message)
{
  if (peer->revision != nullptr && peer->notification_stream != nullptr)
    peer->notification_stream->send_message (peer->notification_stream, message);
  else
    g_string_free (message, true);
}

static void
send_without_params (CribPeer *peer, CribSpan id, const char *method)
{
  GString *out = g_string_new (nullptr);

  crib_rpc_append_request (out, id, method, CRIB_SPAN_NONE);
  send_message (peer, out);
}

static void
on_list_changed (CribMcpListKind kind, gpointer peer)
{
  send_without_params (peer, CRIB_SPAN_NONE, crib_mcp_list_formats[kind].notification);
}

static void
on_resource_updated (const char *uri, gpointer data)
{
  CribPeer *peer = data;
  CribResponder *stream = peer->notification_stream;

  if (stream == nullptr || stream->is_congested (stream))
    return;

  GString *out = crib_message_begin_request (CRIB_SPAN_NONE, "notifications/resources/updated");
  crib_json_write_string (out, "uri", uri);
  send_message (peer, crib_message_end_request (out));
}

static CribRuntime *
get_runtime (CribPeer *peer)
{
  return crib_service_get_runtime (crib_tenant_get_service (peer->tenant));
}

static void
request_roots (CribPeer *peer)
{
  if (!peer->provides_roots || !(peer->capabilities & CRIB_CAPABILITY_ROOTS))
    return;
  g_snprintf (peer->roots_request_id, sizeof peer->roots_request_id, "\"roots-%u\"",
              ++peer->roots_request_count);
  send_without_params (peer, crib_span (peer->roots_request_id), "roots/list");
}

/* An error or an empty list leaves the servers with their default roots. */
static void
apply_roots (CribPeer *peer, CribSpan result)
{
  CribSpan roots = crib_json_span_get_member (result, "roots"), first;
  CribJsonSpanIter iter = crib_json_span_iterate (roots);
  bool has_roots = !iter.is_object && crib_json_span_next (&iter, nullptr, &first);

  crib_runtime_set_roots (get_runtime (peer), has_roots ? roots : CRIB_SPAN_NONE);
}

static void
peer_free (gpointer data)
{
  CribPeer *peer = data;

  crib_service_unwatch_lists (crib_tenant_get_service (peer->tenant), peer->list_watch);
  crib_resource_watches_free (peer->resource_watches);
  crib_elicitation_queue_remove_recipient (crib_tenant_get_elicitations (peer->tenant),
                                           &peer->recipient);
  for (CribServerRequest *request; (request = find_open_request (peer)) != nullptr;)
    crib_server_request_cancel (request);
  crib_peer_set_notification_stream (peer, nullptr);
  if (peer->context != nullptr)
    peer->on_context_detach (peer->context);
  g_free (peer->revision);
  g_free (peer);
}

static CribEvictionPriority
get_eviction_priority (gpointer data)
{
  CribPeer *peer = data;

  if (find_responder (peer) != nullptr)
    return CRIB_EVICT_NEVER;
  return peer->context != nullptr ? CRIB_EVICT_LAST : CRIB_EVICT_FIRST;
}

CribPeer *
crib_peer_new (CribTenant *tenant)
{
  static const CribHandleClass class = { peer_free, get_eviction_priority };
  CribPeer *peer = g_new (CribPeer, 1);

  *peer = (CribPeer){ .tenant = tenant, .recipient = { find_responder, peer } };
  peer->session_id =
    crib_handle_table_add (crib_tenant_get_table (tenant, CRIB_TABLE_PEERS), &class, peer);
  peer->list_watch =
    crib_service_watch_lists (crib_tenant_get_service (tenant), on_list_changed, peer);
  peer->resource_watches =
    crib_resource_watches_new (get_runtime (peer), on_resource_updated, peer);
  return peer;
}

void
crib_peer_enable_roots (CribPeer *peer)
{
  peer->provides_roots = true;
}

CribResourceWatches *
crib_peer_get_resource_watches (CribPeer *peer)
{
  return peer->resource_watches;
}

void
crib_peer_close (CribPeer *peer)
{
  crib_handle_table_steal (crib_tenant_get_table (peer->tenant, CRIB_TABLE_PEERS),
                           peer->session_id);
  peer_free (peer);
}

const char *
crib_peer_get_session_id (CribPeer *peer)
{
  return peer->session_id;
}

void
crib_peer_initialize (CribPeer *peer, const char *revision, CribClientCapabilities capabilities)
{
  g_free (peer->revision);
  peer->revision = g_strdup (revision);
  peer->capabilities = capabilities;
}

const char *
crib_peer_get_revision (CribPeer *peer)
{
  return peer->revision;
}

CribClientCapabilities
crib_peer_get_capabilities (CribPeer *peer)
{
  return peer->capabilities;
}

void
crib_peer_set_context (CribPeer *peer, gpointer context, GDestroyNotify on_detach)
{
  g_assert (peer->context == nullptr);

  peer->context = context;
  peer->on_context_detach = on_detach;
}

gpointer
crib_peer_get_context (CribPeer *peer)
{
  return peer->context;
}

static void
on_stream_disconnect (gpointer peer)
{
  crib_peer_set_notification_stream (peer, nullptr);
}

void
crib_peer_set_notification_stream (CribPeer *peer, CribResponder *stream)
{
  if (peer->notification_stream != nullptr)
    peer->notification_stream->send_response (peer->notification_stream, nullptr, 0);
  peer->notification_stream = stream;
  if (stream != nullptr)
    {
      stream->on_disconnect = on_stream_disconnect;
      stream->data = peer;
    }
}

void
crib_peer_send_elicitations (CribPeer *peer, const char *owner_id, CribResponder *responder)
{
  if (responder == nullptr)
    responder = peer->notification_stream;
  if (responder != nullptr)
    crib_elicitation_queue_send_requests (crib_tenant_get_elicitations (peer->tenant), owner_id,
                                          &peer->recipient, responder);
}

void
crib_peer_handle_message (CribPeer *peer, const CribMessage *message)
{
  CribSpan id = crib_json_span_get_member (message->rpc.params, "requestId");
  CribServerRequest *request =
    id.data != nullptr ? crib_server_request_find (peer->tenant, peer, id) : nullptr;

  if (crib_message_has_method (message, "notifications/initialized")
      || crib_message_has_method (message, "notifications/roots/list_changed"))
    request_roots (peer);
  else if (peer->roots_request_count > 0
           && crib_span_equals (message->rpc.id, peer->roots_request_id))
    apply_roots (peer, message->rpc.result);
  else if (message->rpc.kind != CRIB_RPC_NOTIFICATION)
    crib_elicitation_queue_handle_response (crib_tenant_get_elicitations (peer->tenant),
                                            &peer->recipient, &message->rpc);
  else if (request != nullptr && crib_message_has_method (message, "notifications/cancelled"))
    crib_server_request_cancel (request);
}

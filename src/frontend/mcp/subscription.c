#include "frontend/mcp/subscription.h"

#include "base/json-span.h"
#include "frontend/mcp/resource-watches.h"
#include "mcp/protocol/revision.h"

#define URIS_KEY "resourceSubscriptions"

typedef struct
{
  CribServerRequest *request;
  char *id; /* JSON */
  GHook *list_watch;
  CribResourceWatches *resource_watches;
  bool includes_list[CRIB_MCP_LIST_COUNT];
} Subscription;

static void
subscription_free (gpointer data)
{
  Subscription *subscription = data;

  crib_service_unwatch_lists (crib_server_request_get_service (subscription->request),
                              subscription->list_watch);
  crib_resource_watches_free (subscription->resource_watches);
  g_free (subscription->id);
  g_free (subscription);
}

static GString *
begin_notification (const Subscription *subscription, const char *method)
{
  GString *out = crib_message_begin_request (CRIB_SPAN_NONE, method);

  crib_json_begin_object (out, "_meta");
  crib_json_write_raw (out, CRIB_MCP_META_SUBSCRIPTION, crib_span (subscription->id));
  return crib_json_end_object (out);
}

static void
send_notification (const Subscription *subscription, GString *notification)
{
  CribResponder *responder = crib_server_request_get_responder (subscription->request);

  responder->send_message (responder, crib_message_end_request (notification));
}

static void
on_list_changed (CribMcpListKind kind, gpointer data)
{
  Subscription *subscription = data;

  if (subscription->includes_list[kind])
    send_notification (subscription,
                       begin_notification (subscription, crib_mcp_list_formats[kind].notification));
}

static void
on_resource_updated (const char *uri, gpointer data)
{
  Subscription *subscription = data;
  CribResponder *responder = crib_server_request_get_responder (subscription->request);

  if (responder->is_congested (responder))
    return;

  GString *out = begin_notification (subscription, "notifications/resources/updated");
  crib_json_write_string (out, "uri", uri);
  send_notification (subscription, out);
}

static void
on_shutdown (gpointer data)
{
  Subscription *subscription = data;
  CribServerRequest *request = subscription->request;
  GString *result =
    crib_server_result_new_with_meta (crib_server_request_get_service (request), "complete");

  crib_json_write_raw (result, CRIB_MCP_META_SUBSCRIPTION, crib_span (subscription->id));
  subscription_free (subscription);
  crib_server_request_reply (request, crib_json_end_object (result));
}

/* Writes the list-change notifications of @filter that the server accepts to @out. */
static void
accept_lists (GString *out, Subscription *subscription, CribSpan filter)
{
  CribService *service = crib_server_request_get_service (subscription->request);

  for (CribMcpListKind kind = 0; kind <= CRIB_MCP_LIST_RESOURCES; kind++)
    {
      const char *key = crib_mcp_list_formats[kind].filter_key;

      if (!crib_span_equals (crib_json_span_get_member (filter, key), "true")
          || !crib_service_announces_changes (service, kind))
        continue;
      subscription->includes_list[kind] = true;
      crib_json_write_boolean (out, key, true);
      if (kind != CRIB_MCP_LIST_TOOLS)
        crib_service_track_list (service, kind);
    }
}

static void
accept_resources (GString *out, Subscription *subscription, CribSpan filter)
{
  CribJsonSpanIter iter = crib_json_span_iterate (crib_json_span_get_member (filter, URIS_KEY));
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();
  CribSpan item;

  for (guint i = 0; i < CRIB_MAX_RESOURCE_WATCHES && crib_json_span_next (&iter, nullptr, &item);
       i++)
    {
      g_autofree char *uri = crib_json_span_dup_string (item);

      if (uri != nullptr
          && crib_resource_watches_add (subscription->resource_watches, uri, nullptr))
        g_strv_builder_add (builder, uri);
    }

  g_auto (GStrv) uris = g_strv_builder_end (builder);
  if (uris[0] != nullptr)
    crib_json_write_strings (out, URIS_KEY, (const char *const *) uris);
}

static CribSpan
get_filter (const CribMessage *message)
{
  return crib_json_span_get_member (message->rpc.params, "notifications");
}

static void
start_subscription (CribServerRequest *request, const CribMessage *message)
{
  static const CribDeferredResponse deferred = { subscription_free, on_shutdown };
  CribService *service = crib_server_request_get_service (request);
  CribRuntime *runtime = crib_service_get_runtime (service);
  Subscription *subscription = g_new (Subscription, 1);

  *subscription = (Subscription){
    .request = request,
    .id = crib_span_dup (message->rpc.id),
    .list_watch = crib_service_watch_lists (service, on_list_changed, subscription),
    .resource_watches = crib_resource_watches_new (runtime, on_resource_updated, subscription),
  };
  crib_server_request_defer (request, &deferred, subscription);
  crib_runtime_refresh (runtime);

  GString *out = begin_notification (subscription, "notifications/subscriptions/acknowledged");
  crib_json_begin_object (out, "notifications");
  accept_lists (out, subscription, get_filter (message));
  accept_resources (out, subscription, get_filter (message));
  send_notification (subscription, crib_json_end_object (out));
}

void
crib_handle_subscriptions_listen (CribServerRequest *request, const CribMessage *message)
{
  if (crib_json_span_get_member (get_filter (message), URIS_KEY).data != nullptr)
    crib_server_request_wait_for_discovery (request, message, CRIB_WAIT_WITH_DEADLINE,
                                            start_subscription);
  else
    start_subscription (request, message);
}

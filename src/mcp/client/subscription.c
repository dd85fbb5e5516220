#include "mcp/client/subscription.h"

#include "base/json-span.h"

/* A stream that ends is renewed after 1, 2, 4... seconds. After MAX_RENEWALS in a row the delay
 * stays constant, so that the stream outlasts an outage, unless the server has rejected it. A
 * stream that lasted STABLE_STREAM_US resets the count.
 */
constexpr guint MAX_RENEWALS = 6;
constexpr gint64 STABLE_STREAM_US = 30 * G_TIME_SPAN_SECOND;

struct CribMcpSubscription
{
  CribMcpConnection *connection;
  const CribMcpOptions *options;
  GHashTable *uris;
  bool is_started;
  bool announces_changes[CRIB_MCP_LIST_COUNT];

  gint64 request_id; /* of `subscriptions/listen`, or 0 */
  gint64 start_time;
  guint renewal_timer, renewal_count;
};

static void
report_list_change (const CribMcpSubscription *self, CribMcpListKind kind)
{
  const CribMcpOptions *options = self->options;

  if (kind == CRIB_MCP_LIST_TOOLS)
    options->on_tools_changed (options->data);
  else if (options->on_list_changed != nullptr)
    options->on_list_changed (kind, options->data);
}

static void open_stream (CribMcpSubscription *self);

static void
renew_stream (gpointer data)
{
  CribMcpSubscription *self = data;

  self->renewal_timer = 0;
  open_stream (self);
  for (CribMcpListKind kind = 0; kind < CRIB_MCP_LIST_COUNT; kind++)
    if (self->announces_changes[kind])
      report_list_change (self, kind); /* a notification may have been missed */
}

static void
on_stream_ended (const CribMcpResponse *response, gpointer data)
{
  CribMcpSubscription *self = data;
  bool is_rejected = response->code == CRIB_MCP_ERROR_REJECTED && response->http_status < 500;

  self->request_id = 0;
  if (g_get_monotonic_time () - self->start_time > STABLE_STREAM_US)
    self->renewal_count = 0;
  if (!self->is_started || self->renewal_timer != 0
      || crib_mcp_response_get_rpc_code (response) == CRIB_RPC_METHOD_NOT_FOUND
      || (is_rejected && self->renewal_count == MAX_RENEWALS))
    return;
  self->renewal_timer = g_timeout_add_once (1000U << self->renewal_count, renew_stream, self);
  self->renewal_count = MIN (self->renewal_count + 1, MAX_RENEWALS);
}

/* A stream's filter is fixed, so this replaces the stream. The two overlap to miss nothing. */
static void
open_stream (CribMcpSubscription *self)
{
  g_autoptr (GString) params = crib_json_new_object ();
  g_autofree gpointer *uris = g_hash_table_get_keys_as_array (self->uris, nullptr);
  CribMcpConnectionRequest request = { "subscriptions/listen", params,
                                       .on_response = on_stream_ended, .data = self };
  gint64 previous_id = self->request_id;

  crib_json_begin_object (params, "notifications");

  gsize empty_length = params->len;
  for (CribMcpListKind kind = 0; kind < CRIB_MCP_LIST_COUNT; kind++)
    if (self->announces_changes[kind] && crib_mcp_list_formats[kind].filter_key != nullptr)
      crib_json_write_boolean (params, crib_mcp_list_formats[kind].filter_key, true);
  if (uris[0] != nullptr)
    crib_json_write_strings (params, "resourceSubscriptions", (const char *const *) uris);

  bool is_empty = params->len == empty_length;
  crib_json_end_object (params);
  self->start_time = g_get_monotonic_time ();
  self->request_id = is_empty ? 0 : crib_mcp_connection_send_request (self->connection, &request);
  if (previous_id != 0)
    crib_mcp_connection_cancel_request (self->connection, previous_id);
}

static void
send_legacy_request (const CribMcpSubscription *self, const char *uri, bool is_subscribed)
{
  g_autoptr (GString) params = crib_json_new_object ();
  CribMcpConnectionRequest request = {
    .method = is_subscribed ? "resources/subscribe" : "resources/unsubscribe",
    .params = params,
    .timeout_ms = self->options->timeout_ms,
  };

  crib_json_write_string (params, "uri", uri);
  crib_mcp_connection_send_request (self->connection, &request);
}

void
crib_mcp_subscription_start (CribMcpSubscription *self, CribSpan capabilities)
{
  GHashTableIter iter;

  if (self->options->on_tools_changed == nullptr)
    return;
  self->is_started = true;
  self->renewal_count = 0;
  for (CribMcpListKind kind = 0; kind < CRIB_MCP_LIST_COUNT; kind++)
    self->announces_changes[kind] = crib_mcp_list_has_feature (kind, capabilities, "listChanged");
  if (crib_mcp_connection_is_modern (self->connection))
    {
      open_stream (self);
      return;
    }
  crib_mcp_connection_open_notification_stream (self->connection);
  g_hash_table_iter_init (&iter, self->uris);
  for (gpointer uri; g_hash_table_iter_next (&iter, &uri, nullptr);)
    send_legacy_request (self, uri, true);
}

void
crib_mcp_subscription_stop (CribMcpSubscription *self)
{
  self->is_started = false;
  g_clear_handle_id (&self->renewal_timer, g_source_remove);
}

void
crib_mcp_subscription_set_resource (CribMcpSubscription *self, const char *uri, bool is_subscribed)
{
  bool has_changed = is_subscribed ? g_hash_table_add (self->uris, g_strdup (uri))
                                   : g_hash_table_remove (self->uris, uri);

  if (!has_changed || !self->is_started)
    return;
  if (crib_mcp_connection_is_modern (self->connection))
    open_stream (self);
  else
    send_legacy_request (self, uri, is_subscribed);
}

void
crib_mcp_subscription_handle_notification (CribMcpSubscription *self, const CribRpcMessage *message)
{
  gint64 id;

  if (!self->is_started)
    return;
  for (CribMcpListKind kind = 0; kind < CRIB_MCP_LIST_COUNT; kind++)
    if (crib_json_span_equals_string (message->method, crib_mcp_list_formats[kind].notification))
      report_list_change (self, kind);
  if (crib_json_span_equals_string (message->method, "notifications/resources/updated")
      && self->options->on_resource_updated != nullptr)
    self->options->on_resource_updated (message->params, self->options->data);
  else if (crib_json_span_equals_string (message->method, "notifications/cancelled")
           && crib_json_span_get_integer (crib_json_span_get_member (message->params, "requestId"),
                                          &id)
           && id == self->request_id && id != 0)
    {
      crib_mcp_connection_cancel_request (self->connection, id);
      on_stream_ended (&(CribMcpResponse){ CRIB_MCP_OK }, self);
    }
}

CribMcpSubscription *
crib_mcp_subscription_new (CribMcpConnection *connection)
{
  CribMcpSubscription *self = g_new (CribMcpSubscription, 1);

  *self = (CribMcpSubscription){ connection, crib_mcp_connection_get_options (connection),
                                 g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr) };
  return self;
}

void
crib_mcp_subscription_free (CribMcpSubscription *self)
{
  crib_mcp_subscription_stop (self);
  g_hash_table_unref (self->uris);
  g_free (self);
}

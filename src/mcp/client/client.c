#include "mcp/client/client.h"

#include "base/json-span.h"
#include "mcp/client/handshake.h"
#include "mcp/client/subscription.h"
#include "mcp/client/task.h"
#include "mcp/protocol/header.h"
#include "mcp/protocol/revision.h"

/* A legacy server applies new roots asynchronously and does not acknowledge them. A call that
 * followed them at once would be checked against the previous ones, so requests wait this long.
 */
constexpr guint ROOTS_DELAY_MS = 200;

struct CribMcpClient
{
  CribMcpOptions options;
  CribMcpConnection *connection;
  CribMcpRouter *router;
  CribHandshake *handshake; /* nullptr unless one is in progress */
  guint startup_timer;      /* fails the requests that wait for a handshake, which continues */
  guint generation;         /* incremented by each handshake, and when its requests fail */
  bool is_connected;
  GQueue requests;
  CribMcpSubscription *subscription;

  bool has_new_roots; /* the server has not requested the current roots */
  guint roots_timer;
};

struct CribMcpRequest
{
  GList node;
  CribMcpClient *client;
  const CribMcpRequestHandler *handler;
  gpointer data;
  CribMcpRecipient *recipient;

  char *method;
  GString *params; /* an open object */
  GHashTable *headers;

  gint64 id; /* 0 unless it is pending on the connection */
  guint generation;
  bool is_queued; /* until the handshake or ROOTS_DELAY_MS ends */
  bool was_retried;
  bool requires_task;
  CribMcpTask *task; /* once the call has created one; `method` and `params` are then the task's */
};

static void send_request (gpointer data);

static void
send_queued_requests (CribMcpClient *client)
{
  for (GList *node = client->requests.head; node != nullptr; node = node->next)
    if (((CribMcpRequest *) node->data)->is_queued)
      send_request (node->data);
}

static void
on_roots_delay_ended (gpointer data)
{
  CribMcpClient *client = data;

  client->roots_timer = 0;
  send_queued_requests (client);
}

static void
send_roots (CribMcpClient *client, CribSpan id)
{
  g_autofree char *roots = client->options.dup_roots (client->options.data);

  crib_mcp_connection_send_response (client->connection, id, crib_span (roots));
  if (client->has_new_roots && client->roots_timer == 0)
    client->roots_timer = g_timeout_add_once (ROOTS_DELAY_MS, on_roots_delay_ended, client);
  client->has_new_roots = false;
}

void
crib_mcp_client_notify_roots_changed (CribMcpClient *client)
{
  /* A modern server requests the roots with each call that needs them. */
  if (!client->is_connected || crib_mcp_connection_is_modern (client->connection))
    return;
  client->has_new_roots = true;
  crib_mcp_connection_send_notification (client->connection, "notifications/roots/list_changed",
                                         CRIB_SPAN_NONE);
}

void
crib_mcp_client_set_subscribed (CribMcpClient *client, const char *uri, bool is_subscribed)
{
  crib_mcp_subscription_set_resource (client->subscription, uri, is_subscribed);
}

static void
on_message (const CribRpcMessage *message, gint64 stream_id, gpointer data)
{
  CribMcpClient *client = data;

  if (crib_json_span_equals_string (message->method, "notifications/cancelled"))
    crib_mcp_router_handle_cancellation (client->router, message->params);
  if (message->kind == CRIB_RPC_NOTIFICATION)
    crib_mcp_subscription_handle_notification (client->subscription, message);
  else if (crib_json_span_equals_string (message->method, "roots/list")
           && client->options.dup_roots != nullptr)
    send_roots (client, message->id);
  else if (crib_json_span_equals_string (message->method, "ping"))
    crib_mcp_connection_send_response (client->connection, message->id, crib_span ("{}"));
  else if (crib_json_span_equals_string (message->method, "elicitation/create")
           && client->options.supports_elicitation)
    crib_mcp_router_handle_request (client->router, message, stream_id);
  else
    crib_mcp_connection_send_response (client->connection, message->id, CRIB_SPAN_NONE);
}

static void
on_closed (gpointer data)
{
  CribMcpClient *client = data;

  client->is_connected = false;
  crib_mcp_subscription_stop (client->subscription);
  crib_mcp_router_invalidate_ids (client->router);
}

/* Frees @request. A nullptr @response skips the callback. */
static void
end_request (CribMcpRequest *request, const CribMcpResponse *response)
{
  CribMcpClient *client = request->client;

  if (request->task != nullptr && client->is_connected && request->generation == client->generation)
    crib_mcp_task_cancel (request->task);
  g_clear_pointer (&request->task, crib_mcp_task_free);
  g_queue_unlink (&client->requests, &request->node);
  crib_mcp_recipient_free (request->recipient);
  if (response != nullptr)
    request->handler->on_response (response, request->data);
  g_free (request->method);
  g_string_free (request->params, true);
  g_clear_pointer (&request->headers, g_hash_table_unref);
  g_free (request);
}

void
crib_mcp_request_cancel (CribMcpRequest *request)
{
  if (request->id != 0)
    crib_mcp_connection_cancel_request (request->client->connection, request->id);
  end_request (request, nullptr);
}

/* A request that a callback starts belongs to the next generation, and stays queued. */
static void
fail_queued_requests (CribMcpClient *client, CribMcpResponse failure)
{
  guint generation = client->generation++;

  if (failure.code != CRIB_MCP_ERROR_UNAUTHORIZED)
    failure.code = CRIB_MCP_ERROR_NOT_SENT;
  for (GList *node = client->requests.head; node != nullptr;)
    {
      CribMcpRequest *request = node->data;

      node = node->next;
      if (request->is_queued && request->generation == generation)
        {
          if (request->task != nullptr)
            crib_mcp_task_handle_response (request->task, &failure);
          else
            end_request (request, &failure);
          node = client->requests.head;
        }
    }
}

static guint
get_startup_timeout_ms (const CribMcpClient *client)
{
  return client->options.startup_timeout_ms ?: client->options.timeout_ms;
}

static void
on_startup_timeout (gpointer data)
{
  CribMcpClient *client = data;
  g_autofree char *message = g_strdup_printf (
    "timed out: no response within %g s. It is still starting: try again later, or raise its \"timeout\"",
    get_startup_timeout_ms (client) / 1000.0);

  client->startup_timer = 0;
  fail_queued_requests (client, (CribMcpResponse){ .message = message });
}

static void
on_handshake_ended (const CribMcpResponse *response, gpointer data)
{
  CribMcpClient *client = data;

  client->handshake = nullptr;
  g_clear_handle_id (&client->startup_timer, g_source_remove);
  if (response->code != CRIB_MCP_OK)
    {
      crib_mcp_connection_reset (client->connection);
      crib_mcp_router_invalidate_ids (client->router);
      fail_queued_requests (client, *response);
      return;
    }

  CribSpan meta = crib_json_span_get_member (response->result, "_meta");
  CribSpan server_info = crib_json_span_get_member (meta, CRIB_MCP_META_SERVER);
  if (server_info.data == nullptr)
    server_info = crib_json_span_get_member (response->result, "serverInfo");
  client->is_connected = true;
  crib_mcp_subscription_start (client->subscription,
                               crib_json_span_get_member (response->result, "capabilities"));
  if (client->options.on_connected != nullptr)
    client->options.on_connected (server_info, response->result, client->options.data);
  send_queued_requests (client);
}

static void
on_progress (CribSpan params, gpointer data)
{
  CribMcpRequest *request = data;

  if (request->handler->on_progress != nullptr)
    request->handler->on_progress (params, request->data);
}

/* Replaces the method and parameters of the request @data, and sends it. */
static void
send_method (const char *method, CribSpan params, gpointer data)
{
  CribMcpRequest *request = data;

  g_free (request->method);
  request->method = g_strdup (method);
  crib_json_copy_members (g_string_assign (request->params, "{"), params, nullptr);
  g_clear_pointer (&request->headers, g_hash_table_unref);
  request->headers = crib_mcp_header_new_name_table (method, params);
  send_request (request);
}

static void
on_task_ended (const CribMcpResponse *response, gpointer request)
{
  end_request (request, response);
}

/* Returns false unless the JSON @object has a `taskId`. */
static bool
follow_task (CribMcpRequest *request, CribSpan object)
{
  static const CribMcpTaskHandler handler = { send_method, on_progress, on_task_ended };

  request->requires_task = false;
  request->task =
    crib_mcp_task_new (object, request->client->connection, request->recipient, &handler, request);
  if (request->task != nullptr)
    crib_mcp_task_start (request->task);
  return request->task != nullptr;
}

static void
handle_modern_response (CribMcpRequest *request, const CribMcpResponse *response)
{
  bool is_call = g_str_equal (request->method, "tools/call");
  g_autofree char *type =
    crib_json_span_dup_string (crib_json_span_get_member (response->result, "resultType"));
  g_autoptr (GError) error = nullptr;
  CribMcpResponse classified = *response;

  /* With status 200, the error comes from the tool's handler, which has run. */
  if (is_call && crib_mcp_response_get_rpc_code (response) == CRIB_MCP_HEADER_MISMATCH
      && response->http_status == 400)
    classified.code = CRIB_MCP_ERROR_HEADER_MISMATCH;

  if (type == nullptr || g_str_equal (type, "complete"))
    end_request (request, &classified);
  else if (g_str_equal (type, "task") && is_call)
    {
      if (!follow_task (request, response->result))
        end_request (request, &(CribMcpResponse){ CRIB_MCP_ERROR_INTERRUPTED,
                                                  .message = "sent a task without a taskId" });
    }
  else if (!g_str_equal (type, "input_required"))
    {
      g_autofree char *message =
        g_strdup_printf ("sent a result with the unknown resultType \"%s\"", type);

      end_request (request, &(CribMcpResponse){ CRIB_MCP_ERROR_INTERRUPTED, .message = message });
    }
  else if (!crib_mcp_recipient_start_round (request->recipient, response->result, send_request,
                                            request, &error))
    end_request (request, &(CribMcpResponse){ CRIB_MCP_ERROR_REJECTED, .message = error->message });
}

static void
on_response (const CribMcpResponse *response, gpointer data)
{
  CribMcpRequest *request = data;
  CribMcpClient *client = request->client;
  bool has_expired = response->code == CRIB_MCP_ERROR_SESSION_EXPIRED;

  request->id = 0;
  crib_mcp_recipient_set_request_id (request->recipient, 0);
  if (has_expired && request->generation == client->generation)
    {
      on_closed (client);
      crib_mcp_connection_reset (client->connection);
    }

  if (request->task != nullptr)
    crib_mcp_task_handle_response (request->task, response);
  else if (has_expired && !request->was_retried)
    {
      request->was_retried = true;
      send_request (request);
    }
  else if (crib_mcp_connection_is_modern (client->connection))
    handle_modern_response (request, response);
  else if (!request->requires_task
           || !follow_task (request, crib_json_span_get_member (response->result, "task")))
    end_request (request, response);
}

/* Sends the request @data, or queues it until a handshake ends. */
static void
send_request (gpointer data)
{
  CribMcpRequest *request = data;
  CribMcpClient *client = request->client;

  if (!client->is_connected && client->handshake == nullptr)
    {
      client->generation++;
      client->has_new_roots = true;
      client->handshake = crib_handshake_start (client->connection, on_handshake_ended, client);
    }
  if (client->handshake != nullptr && client->startup_timer == 0
      && !crib_mcp_connection_has_request_streams (client->connection))
    client->startup_timer =
      g_timeout_add_once (get_startup_timeout_ms (client), on_startup_timeout, client);
  request->generation = client->generation;
  request->is_queued =
    !client->is_connected || (client->roots_timer != 0 && request->task == nullptr);
  if (request->is_queued)
    return;

  /* A polled task reports its own progress. */
  bool reports_progress =
    request->handler->on_progress != nullptr
    && (request->task == nullptr || !crib_mcp_connection_is_modern (client->connection));
  CribMcpConnectionRequest outgoing = {
    .method = request->method,
    .params = request->params,
    .headers = request->headers,
    .timeout_ms = g_str_equal (request->method, CRIB_MCP_TASK_RESULT_METHOD)
                    ? crib_mcp_get_max_timeout_ms (client->options.timeout_ms)
                    : client->options.timeout_ms,
    .on_response = on_response,
    .on_progress = reports_progress ? on_progress : nullptr,
    .data = request,
  };
  gsize original_length = request->params->len;
  if (request->requires_task && !crib_mcp_connection_is_modern (client->connection))
    crib_json_write_raw (request->params, "task", crib_span ("{}"));
  crib_mcp_recipient_write_responses (request->recipient, request->params);
  request->id = crib_mcp_connection_send_request (client->connection, &outgoing);
  crib_mcp_recipient_set_request_id (request->recipient, request->id);
  g_string_truncate (request->params, original_length); /* the responses apply to one round */
}

static CribMcpRequest *
request_new (CribMcpClient *client,
             gconstpointer owner,
             const CribMcpRequestHandler *handler,
             gpointer data)
{
  CribMcpRequest *request = g_new (CribMcpRequest, 1);

  g_assert (handler->on_response != nullptr);
  *request = (CribMcpRequest){ { request }, client, handler, data };
  request->recipient = crib_mcp_recipient_new (client->router, owner, handler->on_elicitation,
                                               handler->on_elicitations_withdrawn, data);
  request->params = crib_json_new_object ();
  g_queue_push_tail_link (&client->requests, &request->node);
  return request;
}

CribMcpRequest *
crib_mcp_client_send_request (CribMcpClient *client,
                              const char *method,
                              CribSpan params,
                              const CribMcpRequestHandler *handler,
                              gpointer data)
{
  return crib_mcp_client_send_owned_request (client, method, params, nullptr, handler, data);
}

CribMcpRequest *
crib_mcp_client_send_owned_request (CribMcpClient *client,
                                    const char *method,
                                    CribSpan params,
                                    gconstpointer owner,
                                    const CribMcpRequestHandler *handler,
                                    gpointer data)
{
  CribMcpRequest *request = request_new (client, owner, handler, data);

  /* A holder forwards this for a session, and cancels the task if that session ends. */
  if (!g_str_equal (method, CRIB_MCP_TASK_RESULT_METHOD) || !follow_task (request, params))
    send_method (method, params, request);
  return request;
}

CribMcpRequest *
crib_mcp_client_call_tool (CribMcpClient *client,
                           const CribMcpCall *call,
                           const CribMcpRequestHandler *handler,
                           gpointer data)
{
  CribMcpRequest *request = request_new (client, call->owner, handler, data);

  request->method = g_strdup ("tools/call");
  request->requires_task = call->requires_task;
  crib_json_write_string (request->params, "name", call->name);
  crib_json_write_raw (request->params, "arguments", call->arguments);
  if (crib_mcp_connection_has_request_streams (client->connection))
    request->headers = crib_mcp_header_get_params (call->schema, call->arguments, nullptr);
  if (request->headers != nullptr)
    g_hash_table_insert (request->headers, g_strdup (CRIB_MCP_HEADER_NAME),
                         crib_mcp_header_encode (crib_span (call->name)));
  send_request (request);
  return request;
}

CribMcpClient *
crib_mcp_client_new (CribTransport *transport, const CribMcpOptions *options)
{
  static const CribMcpConnectionHandler handler = { on_message, on_closed };
  CribMcpClient *client = g_new0 (CribMcpClient, 1);

  client->options = *options;
  client->connection = crib_mcp_connection_new (transport, &client->options, &handler, client);
  client->router = crib_mcp_router_new (client->connection);
  client->subscription = crib_mcp_subscription_new (client->connection);
  return client;
}

bool
crib_mcp_client_is_connecting (const CribMcpClient *client)
{
  return client->handshake != nullptr;
}

const CribMcpOptions *
crib_mcp_client_get_options (CribMcpClient *client)
{
  return &client->options;
}

void
crib_mcp_client_free (CribMcpClient *client)
{
  g_clear_pointer (&client->handshake, crib_handshake_cancel);
  g_clear_handle_id (&client->startup_timer, g_source_remove);
  g_clear_handle_id (&client->roots_timer, g_source_remove);
  crib_mcp_subscription_free (client->subscription);
  crib_mcp_router_free (client->router);
  crib_mcp_connection_free (client->connection);
  g_free (client);
}

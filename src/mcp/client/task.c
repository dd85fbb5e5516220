#include "mcp/client/task.h"

#include "base/json-span.h"
#include "mcp/protocol/header.h"

constexpr gint64 DEFAULT_POLL_INTERVAL_MS = 1000;
constexpr gint64 MIN_POLL_INTERVAL_MS = 50;

struct CribMcpTask
{
  CribMcpConnection *connection;
  CribMcpRecipient *recipient;
  const CribMcpTaskHandler *handler;
  gpointer data;

  char *params; /* of each request: a JSON object with the `taskId` */
  bool is_polled, has_ended;
  bool is_updating;       /* the pending request is `tasks/update` */
  GHashTable *input_keys; /* of the delivered input requests, which a later poll may repeat */
  guint poll_count, poll_timer;
  gint64 deadline;
};

static guint
get_timeout_ms (const CribMcpTask *task)
{
  return crib_mcp_connection_get_options (task->connection)->timeout_ms;
}

static void
restart_deadline (CribMcpTask *task)
{
  task->deadline = g_get_monotonic_time ()
                   + crib_mcp_get_max_timeout_ms (get_timeout_ms (task)) * G_TIME_SPAN_MILLISECOND;
}

/* The call has run, whatever @failure says about the last request. Only the codes that select a
 * remedy are kept.
 */
static void
fail_task (CribMcpTask *task, CribMcpResponse failure)
{
  g_autofree char *message = g_strconcat ("started a task, and then ", failure.message, nullptr);

  if (failure.code < CRIB_MCP_ERROR_TOO_LARGE && failure.code != CRIB_MCP_ERROR_UNAUTHORIZED)
    failure.code = CRIB_MCP_ERROR_INTERRUPTED;
  failure.message = message;
  task->handler->on_end (&failure, task->data);
}

static void
send_poll (gpointer data)
{
  CribMcpTask *task = data;

  task->poll_timer = 0;
  task->is_updating = false;
  crib_mcp_recipient_clear_round (task->recipient);
  task->handler->send_request (task->is_polled ? "tasks/get" : CRIB_MCP_TASK_RESULT_METHOD,
                               crib_span (task->params), task->data);
}

static void
send_update (gpointer data)
{
  CribMcpTask *task = data;

  restart_deadline (task); /* the user's response time does not count */
  task->is_updating = true;
  task->handler->send_request ("tasks/update", crib_span (task->params), task->data);
}

/* Returns false if @state has no input request that is new. Otherwise @task may have been freed. */
static bool
start_input_round (CribMcpTask *task, CribSpan state)
{
  CribJsonSpanIter iter =
    crib_json_span_iterate (crib_json_span_get_member (state, "inputRequests"));
  guint previous_count = g_hash_table_size (task->input_keys);
  g_autoptr (GString) round = crib_json_new_object ();
  g_autoptr (GError) error = nullptr;

  crib_json_begin_object (round, "inputRequests");
  for (CribSpan key, request; iter.is_object && crib_json_span_next (&iter, &key, &request);)
    if (g_hash_table_add (task->input_keys, crib_span_dup (key)))
      crib_json_copy_member (round, key, request);
  crib_json_end_object (crib_json_end_object (round));
  if (g_hash_table_size (task->input_keys) == previous_count)
    return false;
  if (!crib_mcp_recipient_start_round (task->recipient, crib_span_from_gstring (round), send_update,
                                       task, &error))
    fail_task (task, (CribMcpResponse){ CRIB_MCP_ERROR_REJECTED, .message = error->message });
  return true;
}

static void
schedule_poll (CribMcpTask *task, CribSpan state)
{
  gint64 interval_ms;
  g_autoptr (GString) progress = crib_json_new_object ();

  if (g_get_monotonic_time () >= task->deadline)
    {
      g_autofree char *message =
        g_strdup_printf ("timed out: no result within %g s",
                         crib_mcp_get_max_timeout_ms (get_timeout_ms (task)) / 1000.0);

      fail_task (task, (CribMcpResponse){ CRIB_MCP_ERROR_TIMEOUT, .message = message });
      return;
    }

  /* A shared server's session needs progress within each timeout, so that bounds the interval. */
  if (!crib_json_span_get_integer (crib_json_span_get_member (state, "pollIntervalMs"),
                                   &interval_ms))
    interval_ms = DEFAULT_POLL_INTERVAL_MS;
  interval_ms = MAX (MIN (interval_ms, get_timeout_ms (task) / 2), MIN_POLL_INTERVAL_MS);
  task->poll_timer = g_timeout_add_once ((guint) interval_ms, send_poll, task);

  crib_json_write_integer (progress, "progress", ++task->poll_count);
  crib_json_write_raw (progress, "message", crib_json_span_get_member (state, "statusMessage"));
  task->handler->on_progress (crib_span_from_gstring (crib_json_end_object (progress)), task->data);
}

/* @state has a terminal or unknown @status. */
static void
report_outcome (CribMcpTask *task, const char *status, CribSpan state)
{
  CribSpan result = crib_json_span_get_member (state, "result");
  CribSpan rpc_error = crib_json_span_get_member (state, "error");
  g_autofree char *reason =
    crib_json_span_dup_string (crib_json_span_get_member (state, "statusMessage"));
  g_autofree char *message = nullptr;

  task->has_ended =
    g_strv_contains ((const char *[]){ "completed", "failed", "cancelled", nullptr }, status);
  if (g_str_equal (status, "completed") && crib_json_span_get_type (result) == CRIB_JSON_OBJECT)
    {
      task->handler->on_end (&(CribMcpResponse){ .result = result }, task->data);
      return;
    }
  if (crib_json_span_get_type (rpc_error) == CRIB_JSON_OBJECT)
    message = crib_mcp_describe_error (rpc_error);
  else
    message = g_strdup_printf ("reported the status \"%s\" without a result%s%s", status,
                               reason != nullptr ? ": " : "", reason ?: "");
  fail_task (
    task, (CribMcpResponse){ CRIB_MCP_ERROR_REJECTED, .message = message, .rpc_error = rpc_error });
}

static void
handle_state (CribMcpTask *task, CribSpan state)
{
  g_autofree char *status = crib_json_span_dup_string (crib_json_span_get_member (state, "status"));

  if (g_strcmp0 (status, "working") != 0 && g_strcmp0 (status, "input_required") != 0)
    report_outcome (task, status ?: "", state);
  else if (!start_input_round (task, state))
    schedule_poll (task, state);
}

void
crib_mcp_task_handle_response (CribMcpTask *task, const CribMcpResponse *response)
{
  /* `tasks/result` responds as the call itself would have. */
  task->has_ended =
    !task->is_polled
    && (response->code == CRIB_MCP_OK
        || (response->code == CRIB_MCP_ERROR_REJECTED && response->http_status == 0));
  if (task->has_ended)
    task->handler->on_end (response, task->data);
  else if (response->code != CRIB_MCP_OK)
    fail_task (task, *response);
  else if (task->is_updating)
    send_poll (task);
  else
    handle_state (task, response->result);
}

CribMcpTask *
crib_mcp_task_new (CribSpan object,
                   CribMcpConnection *connection,
                   CribMcpRecipient *recipient,
                   const CribMcpTaskHandler *handler,
                   gpointer data)
{
  CribSpan id = crib_json_span_get_member (object, "taskId");

  if (crib_json_span_get_type (id) != CRIB_JSON_STRING)
    return nullptr;

  GString *params = crib_json_new_object ();
  CribMcpTask *task = g_new (CribMcpTask, 1);

  crib_json_write_raw (params, "taskId", id);
  *task = (CribMcpTask){ connection, recipient, handler, data };
  task->is_polled = crib_mcp_connection_is_modern (connection);
  task->params = g_string_free (crib_json_end_object (params), false);
  task->input_keys = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr);
  return task;
}

void
crib_mcp_task_start (CribMcpTask *task)
{
  restart_deadline (task);
  send_poll (task);
}

void
crib_mcp_task_cancel (CribMcpTask *task)
{
  if (task->has_ended)
    return;

  g_autoptr (GString) params = crib_json_new_object ();
  g_autoptr (GHashTable) headers =
    crib_mcp_header_new_name_table ("tasks/cancel", crib_span (task->params));

  crib_json_copy_members (params, crib_span (task->params), nullptr);
  crib_mcp_connection_send_request (
    task->connection, &(CribMcpConnectionRequest){ "tasks/cancel", params, headers,
                                                   get_timeout_ms (task), .is_control = true });
}

void
crib_mcp_task_free (CribMcpTask *task)
{
  g_clear_handle_id (&task->poll_timer, g_source_remove);
  g_hash_table_unref (task->input_keys);
  g_free (task->params);
  g_free (task);
}

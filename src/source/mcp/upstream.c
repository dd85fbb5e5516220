#include "source/mcp/upstream.h"

#include "base/json-span.h"
#include "mcp/client/pagination.h"
#include "source/mcp/idle-timer.h"
#include "source/mcp/server-tools.h"
#include "source/mcp/value-commands.h"
#include "source/mcp/workspace.h"

/* Delays before a failed discovery is retried, for a named tool or a search. A call has none. */
constexpr GTimeSpan LOOKUP_RETRY_DELAY = 1 * G_TIME_SPAN_SECOND;
constexpr GTimeSpan SEARCH_RETRY_DELAY = 30 * G_TIME_SPAN_SECOND;

/* The rate limit for `tools/list` requests that the server's notifications cause. */
constexpr guint MAX_RELISTS_PER_PERIOD = 20;
constexpr guint RELIST_PERIOD_MS = 5000;

typedef enum : guint8
{
  STATE_NONE,       /* marks an invalid transition */
  STATE_UNRESOLVED, /* any `!command` values must be run (again) before the next listing */
  STATE_RESOLVING,  /* a `!command` is running */
  STATE_RESOLVED,   /* there is a connection, which has not been used */
  STATE_LISTING,    /* the tools are being listed, and calls wait */
  STATE_READY,      /* the tool list is live, and calls are forwarded */
  STATE_RELISTING,  /* the same, while the tools are listed again */
  STATE_UNUSABLE,   /* final: the entry is disabled or invalid, or needs an unset variable */
} State;

typedef enum : guint8
{
  EVENT_COMMAND_STARTED,
  EVENT_RESOLVED,
  EVENT_CONFIG_REJECTED,
  EVENT_LIST_STARTED,
  EVENT_LISTED,
  EVENT_FAILED,
  EVENT_UNAUTHORIZED,
  EVENT_STOPPED,
  EVENT_COUNT,
} Event;

/* clang-format off */
static const State transitions[STATE_UNUSABLE + 1][EVENT_COUNT] = {
  [STATE_UNRESOLVED] = { [EVENT_COMMAND_STARTED] = STATE_RESOLVING, [EVENT_RESOLVED] = STATE_RESOLVED,
                         [EVENT_CONFIG_REJECTED] = STATE_UNUSABLE, [EVENT_LIST_STARTED] = STATE_LISTING,
                         [EVENT_LISTED] = STATE_READY, [EVENT_UNAUTHORIZED] = STATE_UNRESOLVED,
                         [EVENT_STOPPED] = STATE_UNRESOLVED },
  [STATE_RESOLVING]  = { [EVENT_RESOLVED] = STATE_RESOLVED, [EVENT_CONFIG_REJECTED] = STATE_UNUSABLE,
                         [EVENT_FAILED] = STATE_UNRESOLVED },
  [STATE_RESOLVED]   = { [EVENT_LIST_STARTED] = STATE_LISTING },
  [STATE_LISTING]    = { [EVENT_LISTED] = STATE_READY, [EVENT_FAILED] = STATE_UNRESOLVED },
  [STATE_READY]      = { [EVENT_LIST_STARTED] = STATE_RELISTING, [EVENT_LISTED] = STATE_READY,
                         [EVENT_UNAUTHORIZED] = STATE_UNRESOLVED, [EVENT_STOPPED] = STATE_RESOLVED },
  [STATE_RELISTING]  = { [EVENT_LISTED] = STATE_READY, [EVENT_FAILED] = STATE_READY },
};
/* clang-format on */

struct CribUpstream
{
  State state; /* only apply_event() changes it */
  CribServerConfig *config;
  const char *name;
  const CribGatewayContext *context;

  CribValueCommands *commands;  /* in STATE_RESOLVING */
  CribResolvedConfig *resolved; /* with the next two, from the first EVENT_RESOLVED */
  CribServerConnection *connection;
  CribIdleTimer *idle_timer;
  CribMcpPagination *pagination; /* in STATE_LISTING and STATE_RELISTING */

  CribServerContents *contents;
  CribServerTools *tools;
  bool requires_live; /* for the running discovery */
  char *error_message;
  gint64 error_time;
  GQueue waiting_calls;

  bool needs_relist; /* the server has announced a change since the last listing started */
  guint relist_count, relist_timer;
  guint awaited_listing_count; /* after a header mismatch, calls wait for this many listings */
};

/* What happens to a call once the tool list is live. */
typedef enum : guint8
{
  ACTION_SEND,
  ACTION_RESEND,  /* after a header mismatch */
  ACTION_RECHECK, /* it returns to the dispatcher, which has not allowed it */
} Action;

typedef struct
{
  GList link;
  CribUpstream *upstream;
  CribCall *call;
  Action action;
} WaitingCall;

static bool
accepts_event (const CribUpstream *upstream, Event event)
{
  return transitions[upstream->state][event] != STATE_NONE;
}

static void
apply_event (CribUpstream *upstream, Event event)
{
  g_assert (accepts_event (upstream, event));
  upstream->state = transitions[upstream->state][event];
}

static bool
is_live (const CribUpstream *upstream)
{
  return upstream->state == STATE_READY || upstream->state == STATE_RELISTING;
}

static bool
is_discovering (const CribUpstream *upstream)
{
  return upstream->state == STATE_RESOLVING || upstream->state == STATE_LISTING
         || upstream->state == STATE_RELISTING;
}

/* Takes ownership of @message, which is nullptr to clear the error. */
static void
set_error (CribUpstream *upstream, char *message)
{
  CribSource *source = upstream->context->source;

  g_free (upstream->error_message);
  upstream->error_message = message;
  upstream->error_time = g_get_monotonic_time ();
  if (message != nullptr)
    source->on_warning (message, source->data);
}

static void
cancel_waiting_call (gpointer data)
{
  g_autofree WaitingCall *waiting = data;

  g_queue_unlink (&waiting->upstream->waiting_calls, &waiting->link);
}

static void retry_call (CribCall *call, gpointer data);

/* Forwards, queues or fails @call, according to the state. If it was checked against an outdated
 * definition, such as a cached one, it returns to the dispatcher first.
 */
static void
dispatch_call (CribUpstream *upstream, CribCall *call, Action action)
{
  const CribTool *requested = crib_call_get_tool (call);
  CribTool *tool = g_hash_table_lookup (crib_upstream_get_tools (upstream), requested->name);

  if (is_live (upstream) && action != ACTION_RECHECK)
    crib_idle_timer_record_call (upstream->idle_timer);
  crib_server_tools_record_call (upstream->tools);
  if ((!is_live (upstream) || upstream->awaited_listing_count > 0) && is_discovering (upstream))
    {
      WaitingCall *waiting = g_new (WaitingCall, 1);

      *waiting = (WaitingCall){ { .data = waiting }, upstream, call, action };
      g_queue_push_tail_link (&upstream->waiting_calls, &waiting->link);
      crib_call_set_cancel_handler (call, cancel_waiting_call, waiting);
    }
  else if (!is_live (upstream))
    crib_call_reject (call, "%s The call did not run.", upstream->error_message);
  else if (crib_server_contents_is_operation (requested))
    crib_server_contents_start_call (upstream->contents, call);
  else if (tool == nullptr || !g_str_equal (tool->original_name, requested->original_name))
    crib_call_reject (call, "MCP server \"%s\" no longer offers %s. Search for its tools again.",
                      upstream->name, requested->name);
  else if (action == ACTION_RECHECK || (tool != requested && !crib_call_has_replaced_tool (call)))
    crib_call_replace_tool (call, tool);
  else
    crib_server_connection_call_tool (upstream->connection, call, tool,
                                      action == ACTION_RESEND ? nullptr : retry_call);
}

/* Takes ownership of @error_message, which is nullptr on success. */
static void
finish_discovery (CribUpstream *upstream, char *error_message)
{
  CribSource *source = upstream->context->source;
  GQueue *queue = &upstream->waiting_calls;
  g_autofree char *failure = g_strdup (error_message);

  /* A call that one of the callbacks below makes waits for a new discovery. */
  guint call_count = queue->length;

  upstream->requires_live = false;
  upstream->awaited_listing_count -= upstream->awaited_listing_count > 0;
  set_error (upstream, error_message);
  source->on_changed (source->data);
  for (; call_count > 0 && queue->length > 0; call_count--)
    {
      g_autofree WaitingCall *waiting = g_queue_pop_head_link (queue)->data;

      if (failure != nullptr)
        crib_call_reject (waiting->call, "%s The call did not run.", failure);
      else
        dispatch_call (upstream, waiting->call, waiting->action);
    }
}

static void
on_contents_listed (gpointer data)
{
  CribUpstream *upstream = data;
  CribSource *source = upstream->context->source;

  crib_server_tools_store (upstream->tools, upstream->resolved);
  source->on_changed (source->data);
}

static void on_tools_changed (gpointer data);

static void
on_listed (const CribMcpResponse *response, gpointer data)
{
  CribUpstream *upstream = data;

  upstream->pagination = nullptr;
  crib_server_tools_update (upstream->tools, response);
  apply_event (upstream, response->code == CRIB_MCP_OK ? EVENT_LISTED : EVENT_FAILED);
  if (response->code != CRIB_MCP_OK)
    {
      finish_discovery (upstream,
                        crib_server_connection_handle_error (upstream->connection, response));
      return;
    }

  crib_server_tools_store (upstream->tools, upstream->resolved);
  if (upstream->needs_relist)
    on_tools_changed (upstream);
  finish_discovery (upstream, nullptr);

  /* After the waiting calls, since some servers handle one request at a time. */
  crib_server_contents_start_listing (upstream->contents);
}

static void
start_listing (CribUpstream *upstream)
{
  CribMcpClient *client = crib_server_connection_get_client (upstream->connection);

  apply_event (upstream, EVENT_LIST_STARTED);
  upstream->needs_relist = false;
  crib_idle_timer_start (upstream->idle_timer);
  upstream->pagination =
    crib_mcp_pagination_start (client, CRIB_MCP_LIST_TOOLS, on_listed, upstream);
}

static void
on_relist_period_ended (gpointer data)
{
  CribUpstream *upstream = data;

  upstream->relist_timer = upstream->relist_count = 0;
  if (upstream->needs_relist)
    on_tools_changed (upstream);
}

static void
on_tools_changed (gpointer data)
{
  CribUpstream *upstream = data;

  upstream->needs_relist = true;
  if (!accepts_event (upstream, EVENT_LIST_STARTED)
      || upstream->relist_count == MAX_RELISTS_PER_PERIOD)
    return;
  if (upstream->relist_count++ == 0)
    upstream->relist_timer =
      g_timeout_add_once (RELIST_PERIOD_MS, on_relist_period_ended, upstream);
  start_listing (upstream);
}

/* The server has rejected the headers of @call. A listing that is already running may be outdated
 * too.
 */
static void
retry_call (CribCall *call, gpointer data)
{
  CribUpstream *upstream = data;

  upstream->awaited_listing_count = is_discovering (upstream) ? 2 : 1;
  on_tools_changed (upstream);
  dispatch_call (upstream, call, ACTION_RESEND);
}

static void
on_connected (CribSpan server_info, CribSpan result, gpointer data)
{
  CribUpstream *upstream = data;
  CribSpan gateway_id = crib_json_span_get_member (server_info, "gateway");
  bool is_same_gateway = crib_json_span_equals_string (gateway_id, upstream->context->gateway_id);

  crib_server_contents_attach (upstream->contents, upstream->connection, server_info,
                               is_same_gateway ? CRIB_SPAN_NONE : result);
  if (is_same_gateway && accepts_event (upstream, EVENT_LISTED))
    {
      /* The server is a gateway for the same file, so its tools would be duplicates. */
      g_clear_pointer (&upstream->pagination, crib_mcp_pagination_cancel);
      on_listed (&(CribMcpResponse){ .result = crib_span ("[]") }, upstream);
    }
  else if (upstream->pagination == nullptr)
    on_tools_changed (upstream); /* the server has restarted, possibly as a newer version */
}

static void
on_list_changed (CribMcpListKind kind, gpointer data)
{
  crib_server_contents_invalidate_list (((CribUpstream *) data)->contents, kind);
}

static void
on_resource_updated (CribSpan params, gpointer data)
{
  crib_server_contents_report_update (((CribUpstream *) data)->contents, params);
}

static char *
dup_roots (gpointer data)
{
  CribUpstream *upstream = data;

  return crib_workspace_dup_roots (upstream->resolved, upstream->context);
}

static void
close_connection (CribUpstream *upstream)
{
  crib_server_contents_detach (upstream->contents);
  crib_server_tools_detach (upstream->tools);
  g_clear_pointer (&upstream->pagination, crib_mcp_pagination_cancel);
  g_clear_pointer (&upstream->connection, crib_server_connection_free);
  g_clear_pointer (&upstream->idle_timer, crib_idle_timer_free);
}

/* A handshake may outlast its requests, as while a program installs itself. */
static bool
is_busy (gpointer data)
{
  CribUpstream *upstream = data;

  return !accepts_event (upstream, EVENT_STOPPED) || !crib_upstream_is_idle (upstream)
         || crib_server_contents_is_busy (upstream->contents)
         || crib_mcp_client_is_connecting (
           crib_server_connection_get_client (upstream->connection));
}

static gint64
get_last_call_time (gpointer data)
{
  return crib_server_connection_get_last_call_time (((CribUpstream *) data)->connection);
}

static void stop_server (gpointer data);

static void
open_connection (CribUpstream *upstream)
{
  static const CribIdleTimerHandler idle_handler = { is_busy, get_last_call_time, stop_server };

  upstream->idle_timer = crib_idle_timer_new (crib_server_config_get_endpoint (upstream->config),
                                              &idle_handler, upstream);
  upstream->connection =
    crib_server_connection_new (upstream->config, upstream->resolved, upstream->context,
                                (CribMcpOptions){ .on_connected = on_connected,
                                                  .on_tools_changed = on_tools_changed,
                                                  .on_list_changed = on_list_changed,
                                                  .on_resource_updated = on_resource_updated,
                                                  .dup_roots = dup_roots,
                                                  .data = upstream });
}

/* Retains the server's lists. The next call starts it again. */
static void
stop_server (gpointer data)
{
  CribUpstream *upstream = data;

  if (crib_server_connection_take_auth_error (upstream->connection))
    apply_event (upstream, EVENT_UNAUTHORIZED);
  apply_event (upstream, EVENT_STOPPED);
  close_connection (upstream);
  open_connection (upstream);
}

/* Replaces the connection, given the @outputs of all commands. Returns an error message or nullptr.
 */
static char *
resolve_config (CribUpstream *upstream, GHashTable *outputs)
{
  g_autoptr (GError) error = nullptr;

  close_connection (upstream);
  g_clear_pointer (&upstream->resolved, crib_resolved_config_free);
  upstream->resolved =
    crib_resolved_config_new (upstream->config, outputs, upstream->context, &error);
  apply_event (upstream, error == nullptr ? EVENT_RESOLVED : EVENT_CONFIG_REJECTED);
  if (error != nullptr)
    return g_strdup_printf ("MCP server \"%s\" %s. Correct that, or change the entry in %s.",
                            upstream->name, error->message,
                            crib_server_config_get_path (upstream->config));

  open_connection (upstream);
  crib_server_tools_load (upstream->tools, upstream->resolved);
  return nullptr;
}

static void
on_commands_ended (GHashTable *outputs, const char *command_error, gpointer data)
{
  CribUpstream *upstream = data;
  char *error_message =
    outputs != nullptr ? resolve_config (upstream, outputs) : g_strdup (command_error);

  upstream->commands = nullptr;
  if (outputs == nullptr)
    apply_event (upstream, EVENT_FAILED);
  if (error_message == nullptr
      && (upstream->requires_live || !crib_server_tools_are_known (upstream->tools)))
    start_listing (upstream);
  else
    finish_discovery (upstream, error_message);
}

/* Does nothing if the tool list already satisfies @requires_live. Never calls on_changed(). */
static void
start_discovery (CribUpstream *upstream, bool requires_live)
{
  /* A token that a command printed may have expired, so run the commands again. */
  if (requires_live && accepts_event (upstream, EVENT_UNAUTHORIZED)
      && upstream->connection != nullptr
      && crib_server_connection_take_auth_error (upstream->connection))
    apply_event (upstream, EVENT_UNAUTHORIZED);
  if (upstream->state == STATE_UNUSABLE
      || (requires_live ? is_live (upstream) : crib_server_tools_are_known (upstream->tools)))
    return;
  upstream->requires_live |= requires_live;
  if (is_discovering (upstream))
    return;
  if (upstream->state == STATE_UNRESOLVED && crib_value_commands_are_needed (upstream->config))
    {
      apply_event (upstream, EVENT_COMMAND_STARTED);
      upstream->commands = crib_value_commands_start (upstream->config, upstream->context,
                                                      on_commands_ended, upstream);
    }
  else
    start_listing (upstream);
}

bool
crib_upstream_discover_tools (CribUpstream *upstream, bool requires_live)
{
  GTimeSpan retry_delay = requires_live ? LOOKUP_RETRY_DELAY : SEARCH_RETRY_DELAY;

  if (upstream->state == STATE_READY && crib_server_tools_have_expired (upstream->tools))
    on_tools_changed (upstream);
  if (upstream->error_message != nullptr && upstream->connection != nullptr
      && crib_server_connection_take_new_login (upstream->connection))
    set_error (upstream, nullptr);
  if (upstream->error_message == nullptr
      || g_get_monotonic_time () - upstream->error_time > retry_delay)
    start_discovery (upstream, requires_live);
  if (requires_live)
    return is_discovering (upstream);
  return upstream->error_message == nullptr
         && (is_discovering (upstream) || crib_server_contents_is_pending (upstream->contents));
}

void
crib_upstream_refresh_list (CribUpstream *upstream, CribMcpListKind kind)
{
  bool needs_live_list = kind == CRIB_MCP_LIST_TOOLS
                           ? crib_server_tools_have_expired_in_cache (upstream->tools)
                               && crib_server_config_get_endpoint (upstream->config)->url != nullptr
                           : !crib_server_contents_refresh_list (upstream->contents, kind);

  if (needs_live_list)
    crib_upstream_discover_tools (upstream, true);
}

void
crib_upstream_notify_roots_changed (CribUpstream *upstream)
{
  if (upstream->connection != nullptr)
    crib_mcp_client_notify_roots_changed (crib_server_connection_get_client (upstream->connection));
}

const CribServer *
crib_upstream_get_server (CribUpstream *upstream)
{
  return upstream->state != STATE_UNUSABLE ? crib_server_contents_get_server (upstream->contents)
                                           : nullptr;
}

bool
crib_upstream_refresh_tool (CribUpstream *upstream, CribCall *call)
{
  if (is_live (upstream))
    return false;
  start_discovery (upstream, true);
  dispatch_call (upstream, call, ACTION_RECHECK);
  return true;
}

void
crib_upstream_call_tool (CribUpstream *upstream, CribCall *call)
{
  g_assert (crib_server_config_get_endpoint (upstream->config) != nullptr);
  start_discovery (upstream, true);
  dispatch_call (upstream, call, ACTION_SEND);
}

CribUpstream *
crib_upstream_new (CribServerConfig *config, const CribGatewayContext *context)
{
  CribUpstream *upstream = g_new (CribUpstream, 1);
  g_autoptr (GHashTable) no_outputs = g_hash_table_new (g_str_hash, g_str_equal);

  *upstream = (CribUpstream){
    .state = STATE_UNRESOLVED,
    .config = crib_server_config_ref (config),
    .name = crib_server_config_get_name (config),
    .context = context,
    .contents = crib_server_contents_new (config, context, on_contents_listed, upstream),
  };
  upstream->tools = crib_server_tools_new (config, context, upstream->contents);
  if (crib_server_config_get_endpoint (config) == nullptr)
    {
      apply_event (upstream, EVENT_CONFIG_REJECTED);
      set_error (upstream, g_strdup (crib_server_config_get_error (config)));
    }
  else if (!crib_value_commands_are_needed (config))
    set_error (upstream, resolve_config (upstream, no_outputs));
  return upstream;
}

void
crib_upstream_free (CribUpstream *upstream)
{
  g_assert (crib_upstream_is_idle (upstream));
  close_connection (upstream);
  g_clear_pointer (&upstream->resolved, crib_resolved_config_free);
  g_clear_pointer (&upstream->commands, crib_value_commands_cancel);
  g_clear_handle_id (&upstream->relist_timer, g_source_remove);
  crib_server_tools_free (upstream->tools);
  crib_server_contents_free (upstream->contents);
  g_free (upstream->error_message);
  crib_server_config_unref (upstream->config);
  g_free (upstream);
}

bool
crib_upstream_is_idle (CribUpstream *upstream)
{
  return upstream->waiting_calls.length == 0
         && (upstream->connection == nullptr
             || crib_server_connection_is_idle (upstream->connection));
}

const CribServerConfig *
crib_upstream_get_config (CribUpstream *upstream)
{
  return upstream->config;
}

const CribResolvedConfig *
crib_upstream_get_resolved_config (CribUpstream *upstream)
{
  return upstream->resolved;
}

GHashTable *
crib_upstream_get_tools (CribUpstream *upstream)
{
  return crib_server_tools_get_table (upstream->tools);
}

const char *
crib_upstream_get_error (CribUpstream *upstream)
{
  return upstream->error_message;
}

#include "source/mcp/server-contents.h"

#include "base/json-span.h"
#include "base/redact.h"
#include "base/utf8.h"
#include "mcp/client/pagination.h"

/* Limits the rate of the listings that the server's notifications cause. */
constexpr guint RELIST_DELAY_MS = 250;

/* A server is reported as pending for a list only this long, since one may page through a whole
 * drive. The listing continues, and its end is announced as a change.
 */
constexpr guint MAX_WAIT_MS = 5000;

typedef struct
{
  const char *name, *method;
} Operation;

static const Operation operations[CRIB_OPERATION_COUNT] = {
  [CRIB_OPERATION_LIST_RESOURCES] = { CRIB_LIST_RESOURCES_TOOL, "resources/list" },
  [CRIB_OPERATION_LIST_TEMPLATES] = { CRIB_LIST_TEMPLATES_TOOL, "resources/templates/list" },
  [CRIB_OPERATION_READ_RESOURCE] = { CRIB_READ_RESOURCE_TOOL, "resources/read" },
  [CRIB_OPERATION_GET_PROMPT] = { "get_mcp_prompt", "prompts/get" },
  [CRIB_OPERATION_COMPLETE] = { "complete_mcp_argument", "completion/complete" },
  [CRIB_OPERATION_SUBSCRIBE] = { "subscribe_mcp_resource" },
};

typedef struct
{
  CribServerContents *contents;
  CribMcpListKind kind;
  CribMcpPagination *pagination;
  bool is_stale;    /* it may have changed since its last listing started */
  guint wait_timer; /* runs while the server is pending for this list */
} Listing;

struct CribServerContents
{
  CribServer server;
  const CribServerConfig *config;
  const CribGatewayContext *context;
  GDestroyNotify on_listed;
  gpointer data;

  char *capabilities, *own_description;
  GRefString *instructions;

  CribServerConnection *connection; /* nullptr while detached */
  Listing listings[CRIB_MCP_LIST_COUNT];
  guint relist_timer;
  GQueue subscriptions;
};

typedef struct
{
  GList link;
  CribServerContents *contents;
  CribCall *call;
  char *uri;
} Subscription;

/* The lists after the tools. */
constexpr CribMcpListKind FIRST_KIND = CRIB_MCP_LIST_PROMPTS;

static void
create_operations (CribServerContents *contents)
{
  for (gsize i = 0; i < CRIB_OPERATION_COUNT; i++)
    {
      CribTool *tool = crib_tool_new (operations[i].name);

      tool->original_name = g_strdup (tool->name);
      tool->group = g_strdup (contents->server.group);
      if (contents->instructions != nullptr)
        tool->group_instructions = g_ref_string_acquire (contents->instructions);
      tool->source = contents->context->source;
      tool->data = (gpointer) &operations[i];
      g_clear_pointer (&contents->server.operations[i], crib_tool_unref);
      contents->server.operations[i] = tool;
    }
}

bool
crib_server_contents_is_operation (const CribTool *tool)
{
  return !tool->returns_mcp_result;
}

/* Returns the JSON string @json, trimmed and redacted, or nullptr if it is absent or blank. */
static char *
dup_redacted_text (const CribServerContents *contents, CribSpan json)
{
  g_autofree char *text = crib_json_span_dup_string (json);

  if (text == nullptr || g_strstrip (text)[0] == '\0')
    return nullptr;
  return crib_redact_string (contents->context->redactor, text, CRIB_SECRET_LIKELY);
}

static GBytes *
dup_redacted_json (const CribServerContents *contents, CribSpan json)
{
  GString *redacted = g_string_new (nullptr);

  crib_redact_append_json (redacted, contents->context->redactor, json, CRIB_SECRET_LIKELY);

  g_autoptr (GBytes) bytes = g_string_free_to_bytes (redacted);
  return crib_utf8_make_valid (bytes);
}

/* Reads the `capabilities` and `instructions` of @object. @description is JSON or absent. */
static void
read_identity (CribServerContents *contents, CribSpan object, CribSpan description)
{
  CribSpan capabilities = crib_json_span_get_member (object, "capabilities");
  g_autofree char *instructions =
    dup_redacted_text (contents, crib_json_span_get_member (object, "instructions"));

  g_free (contents->capabilities);
  contents->capabilities = crib_json_span_get_type (capabilities) == CRIB_JSON_OBJECT
                             ? g_utf8_make_valid (capabilities.data, (gssize) capabilities.length)
                             : g_strdup ("{}");
  contents->server.capabilities = crib_span (contents->capabilities);

  g_free (contents->own_description);
  contents->own_description = dup_redacted_text (contents, description);
  contents->server.description =
    crib_server_config_get_description (contents->config) ?: contents->own_description;

  g_clear_pointer (&contents->instructions, g_ref_string_release);
  if (instructions != nullptr)
    contents->instructions = g_ref_string_new_intern (instructions);
  create_operations (contents);
}

static void
set_list (CribServerContents *contents, CribMcpListKind kind, CribSpan items)
{
  g_clear_pointer (&contents->server.lists[kind], g_bytes_unref);
  if (items.data != nullptr)
    contents->server.lists[kind] = g_bytes_new (items.data, items.length);
}

void
crib_server_contents_load (CribServerContents *contents, CribSpan cached)
{
  read_identity (contents, cached, crib_json_span_get_member (cached, "description"));
  for (CribMcpListKind kind = FIRST_KIND; kind < CRIB_MCP_LIST_COUNT; kind++)
    set_list (contents, kind,
              crib_json_span_get_member (cached, crib_mcp_list_formats[kind].items_key));
}

void
crib_server_contents_write (GString *out, CribServerContents *contents)
{
  crib_json_write_raw (out, "capabilities", contents->server.capabilities);
  crib_json_write_string (out, "description", contents->own_description);
  crib_json_write_string (out, "instructions", contents->instructions);
  for (CribMcpListKind kind = FIRST_KIND; kind < CRIB_MCP_LIST_COUNT; kind++)
    if (contents->server.lists[kind] != nullptr)
      crib_json_write_raw (out, crib_mcp_list_formats[kind].items_key,
                           crib_span_from_bytes (contents->server.lists[kind]));
}

static CribMcpClient *
get_client (const CribServerContents *contents)
{
  return crib_server_connection_get_client (contents->connection);
}

static void
report_list_error (const Listing *listing, const char *message)
{
  CribSource *source = listing->contents->context->source;
  g_autofree char *details = crib_server_message_sanitize (message, source->redactor);
  g_autofree char *warning = g_strdup_printf (
    "The %s list of MCP server \"%s\" may be incomplete: it %s",
    crib_mcp_list_formats[listing->kind].noun, listing->contents->server.name, details);

  source->on_warning (warning, source->data);
}

/* A list that fails keeps its items, or is empty, so that it does not restart the server. */
static void
on_list_response (const CribMcpResponse *response, gpointer data)
{
  Listing *listing = data;
  CribServerContents *contents = listing->contents;
  GBytes **list = &contents->server.lists[listing->kind];

  listing->pagination = nullptr;
  g_clear_handle_id (&listing->wait_timer, g_source_remove);
  if (response->message != nullptr)
    report_list_error (listing, response->message);
  if (response->code == CRIB_MCP_OK)
    {
      g_clear_pointer (list, g_bytes_unref);
      *list = dup_redacted_json (contents, response->result);
    }
  else if (*list == nullptr)
    set_list (contents, listing->kind, crib_span ("[]"));
  if (listing->is_stale)
    crib_server_contents_invalidate_list (contents, listing->kind);
  contents->on_listed (contents->data);
}

static void
on_wait_expired (gpointer data)
{
  Listing *listing = data;
  CribSource *source = listing->contents->context->source;

  listing->wait_timer = 0;
  source->on_changed (source->data);
}

static void
start_wait (Listing *listing)
{
  if (listing->pagination != nullptr && listing->wait_timer == 0)
    listing->wait_timer = g_timeout_add_once (MAX_WAIT_MS, on_wait_expired, listing);
}

void
crib_server_contents_start_listing (CribServerContents *contents)
{
  for (CribMcpListKind kind = FIRST_KIND; kind < CRIB_MCP_LIST_COUNT; kind++)
    {
      Listing *listing = &contents->listings[kind];

      if (contents->connection == nullptr || !listing->is_stale || listing->pagination != nullptr)
        continue;
      listing->is_stale = false;
      listing->pagination =
        crib_mcp_pagination_start (get_client (contents), kind, on_list_response, listing);
      if (contents->server.lists[kind] == nullptr)
        start_wait (listing);
    }
}

static void
on_relist_due (gpointer data)
{
  CribServerContents *contents = data;

  contents->relist_timer = 0;
  crib_server_contents_start_listing (contents);
}

void
crib_server_contents_invalidate_list (CribServerContents *contents, CribMcpListKind kind)
{
  if (!crib_mcp_list_is_offered (kind, contents->server.capabilities))
    return;
  contents->listings[kind].is_stale = true;
  if (contents->relist_timer == 0)
    contents->relist_timer = g_timeout_add_once (RELIST_DELAY_MS, on_relist_due, contents);
}

bool
crib_server_contents_refresh_list (CribServerContents *contents, CribMcpListKind kind)
{
  Listing *listing = &contents->listings[kind];
  CribSpan capabilities = contents->server.capabilities;

  if (contents->connection == nullptr)
    return contents->server.lists[kind] != nullptr || capabilities.data == nullptr;

  /* A server that announces no changes is asked each time, as the client would ask it. */
  listing->is_stale |= listing->pagination == nullptr
                       && crib_mcp_list_is_offered (kind, capabilities)
                       && !crib_mcp_list_has_feature (kind, capabilities, "listChanged");
  if (listing->is_stale)
    g_clear_pointer (&listing->pagination, crib_mcp_pagination_cancel);
  crib_server_contents_start_listing (contents);
  start_wait (listing);
  return true;
}

bool
crib_server_contents_is_pending (CribServerContents *contents)
{
  for (CribMcpListKind kind = FIRST_KIND; kind < CRIB_MCP_LIST_COUNT; kind++)
    if (contents->listings[kind].wait_timer != 0)
      return true;
  return false;
}

bool
crib_server_contents_is_busy (const CribServerContents *contents)
{
  for (CribMcpListKind kind = FIRST_KIND; kind < CRIB_MCP_LIST_COUNT; kind++)
    if (contents->listings[kind].pagination != nullptr)
      return true;
  return contents->subscriptions.length > 0;
}

void
crib_server_contents_attach (CribServerContents *contents,
                             CribServerConnection *connection,
                             CribSpan server_info,
                             CribSpan handshake)
{
  contents->connection = connection;
  read_identity (contents, handshake, crib_json_span_get_member (server_info, "description"));
  for (CribMcpListKind kind = FIRST_KIND; kind < CRIB_MCP_LIST_COUNT; kind++)
    {
      contents->listings[kind].is_stale =
        crib_mcp_list_is_offered (kind, contents->server.capabilities);
      if (!contents->listings[kind].is_stale)
        set_list (contents, kind, crib_span ("[]"));
    }
  for (GList *link = contents->subscriptions.head; link != nullptr; link = link->next)
    crib_mcp_client_set_subscribed (get_client (contents), ((Subscription *) link->data)->uri,
                                    true);
}

void
crib_server_contents_detach (CribServerContents *contents)
{
  contents->connection = nullptr;
  g_clear_handle_id (&contents->relist_timer, g_source_remove);
  for (CribMcpListKind kind = FIRST_KIND; kind < CRIB_MCP_LIST_COUNT; kind++)
    {
      g_clear_pointer (&contents->listings[kind].pagination, crib_mcp_pagination_cancel);
      g_clear_handle_id (&contents->listings[kind].wait_timer, g_source_remove);
    }
}

static int
compare_uri (gconstpointer subscription, gconstpointer uri)
{
  return strcmp (((const Subscription *) subscription)->uri, uri);
}

static void
subscription_free (gpointer data)
{
  Subscription *subscription = data;
  CribServerContents *contents = subscription->contents;

  g_queue_unlink (&contents->subscriptions, &subscription->link);
  if (contents->connection != nullptr
      && g_queue_find_custom (&contents->subscriptions, subscription->uri, compare_uri) == nullptr)
    crib_mcp_client_set_subscribed (get_client (contents), subscription->uri, false);
  g_free (subscription->uri);
  g_free (subscription);
}

static void
start_subscription (CribServerContents *contents, CribCall *call)
{
  CribSpan params = crib_value_get_span (crib_call_get_input (call));
  Subscription *subscription = g_new (Subscription, 1);

  *subscription =
    (Subscription){ { subscription },
                    contents,
                    call,
                    crib_json_span_dup_string (crib_json_span_get_member (params, "uri")) };
  g_assert (subscription->uri != nullptr);
  g_queue_push_tail_link (&contents->subscriptions, &subscription->link);
  crib_call_set_cancel_handler (call, subscription_free, subscription);
  crib_mcp_client_set_subscribed (get_client (contents), subscription->uri, true);
}

/* The specification allows the update to name a sub-resource of the subscribed URI. */
void
crib_server_contents_report_update (CribServerContents *contents, CribSpan params)
{
  g_autofree char *uri = crib_json_span_dup_string (crib_json_span_get_member (params, "uri"));
  g_autoptr (GString) update = crib_json_new_object ();

  crib_redact_append_member (update, contents->context->redactor, "uri", uri);
  crib_json_end_object (update);
  for (GList *link = contents->subscriptions.head; link != nullptr && uri != nullptr;
       link = link->next)
    {
      Subscription *subscription = link->data;
      gsize length = strlen (subscription->uri);

      if (g_str_has_prefix (uri, subscription->uri)
          && (!g_ascii_isalnum (uri[length]) || g_str_has_suffix (subscription->uri, "/")))
        crib_call_report_progress (subscription->call, crib_span_from_gstring (update));
    }
}

void
crib_server_contents_start_call (CribServerContents *contents, CribCall *call)
{
  const Operation *operation = crib_call_get_tool (call)->data;

  g_assert (contents->connection != nullptr);
  if (operation->method != nullptr)
    crib_server_connection_send_request (contents->connection, call, operation->method);
  else
    start_subscription (contents, call);
}

const CribServer *
crib_server_contents_get_server (CribServerContents *contents)
{
  return &contents->server;
}

GRefString *
crib_server_contents_get_instructions (CribServerContents *contents)
{
  return contents->instructions;
}

CribServerContents *
crib_server_contents_new (const CribServerConfig *config,
                          const CribGatewayContext *context,
                          GDestroyNotify on_listed,
                          gpointer data)
{
  CribServerContents *contents = g_new (CribServerContents, 1);
  const char *group = crib_server_config_get_group (config);
  CribServer server = { crib_server_config_get_name (config), group, group + strlen ("mcp__"),
                        crib_server_config_get_description (config) };

  *contents = (CribServerContents){ server, config, context, on_listed, data };
  for (CribMcpListKind kind = FIRST_KIND; kind < CRIB_MCP_LIST_COUNT; kind++)
    contents->listings[kind] = (Listing){ contents, kind };
  create_operations (contents);
  return contents;
}

void
crib_server_contents_free (CribServerContents *contents)
{
  g_assert (contents->connection == nullptr);

  for (Subscription *subscription;
       (subscription = g_queue_peek_head (&contents->subscriptions)) != nullptr;)
    {
      CribCall *call = subscription->call;

      subscription_free (subscription);
      crib_call_fail (call, "The entry of MCP server \"%s\" has changed.", contents->server.name);
    }
  for (CribMcpListKind kind = FIRST_KIND; kind < CRIB_MCP_LIST_COUNT; kind++)
    set_list (contents, kind, CRIB_SPAN_NONE);
  for (gsize i = 0; i < CRIB_OPERATION_COUNT; i++)
    crib_tool_unref (contents->server.operations[i]);
  g_clear_pointer (&contents->instructions, g_ref_string_release);
  g_free (contents->capabilities);
  g_free (contents->own_description);
  g_free (contents);
}

#include "runtime/resource-tools.h"

#include "base/argument.h"
#include "base/error.h"
#include "base/json-span.h"
#include "runtime/policy.h"

static const char list_schema[] = {
#embed "resource-tools/list.schema.json" suffix(, 0)
};
static const char read_schema[] = {
#embed "resource-tools/read.schema.json" suffix(, 0)
};
static const char resources_schema[] = {
#embed "resource-tools/resources.schema.json" suffix(, 0)
};
static const char templates_schema[] = {
#embed "resource-tools/templates.schema.json" suffix(, 0)
};
static const char contents_schema[] = {
#embed "resource-tools/contents.schema.json" suffix(, 0)
};

typedef struct
{
  const char *name, *description, *parameters, *output_schema;
  const char *keys[3]; /* `server`, and the parameter that is forwarded */
  CribOperation operation;
  CribMcpListKind kind; /* of the list that it returns */
} Definition;

static const Definition definitions[] = {
  { CRIB_LIST_RESOURCES_TOOL,
    "Lists the resources of MCP servers, such as files, documents and database schemas.",
    list_schema,
    resources_schema,
    { "server", "cursor" },
    CRIB_OPERATION_LIST_RESOURCES,
    CRIB_MCP_LIST_RESOURCES },
  { CRIB_LIST_TEMPLATES_TOOL,
    "Lists the URI templates of the resources that MCP servers do not list individually.",
    list_schema,
    templates_schema,
    { "server", "cursor" },
    CRIB_OPERATION_LIST_TEMPLATES,
    CRIB_MCP_LIST_TEMPLATES },
  { CRIB_READ_RESOURCE_TOOL,
    "Reads a resource of an MCP server by its URI, such as a resource_link in a tool's result.",
    read_schema,
    contents_schema,
    { "server", "uri" },
    CRIB_OPERATION_READ_RESOURCE },
};

typedef struct
{
  CribSource base;
  CribSourceRegistry *registry;
  CribDiscovery *discovery;
  const CribSettings *settings;
  GPtrArray *tools;
} ResourceTools;

/* A call either waits for the lists of all servers, or is forwarded to one. */
typedef struct
{
  ResourceTools *owner;
  const Definition *definition;
  CribCall *call;
  CribDiscoveryWait *wait;
  CribCall *forwarded;
  char *server_name;
} RunningCall;

/* Returns the servers that are known to offer resources. */
static GPtrArray *
list_resource_servers (const ResourceTools *self)
{
  GPtrArray *servers = crib_source_registry_list_servers (self->registry);

  for (guint i = servers->len; i-- > 0;)
    if (!crib_mcp_list_is_offered (CRIB_MCP_LIST_RESOURCES,
                                   ((const CribServer *) servers->pdata[i])->capabilities))
      g_ptr_array_remove_index (servers, i);
  return servers;
}

static bool
is_denied (const ResourceTools *self, const CribServer *server, CribOperation operation)
{
  return crib_policy_evaluate (self->settings, server->operations[operation]) == CRIB_POLICY_DENY;
}

static CribSpan
get_argument (CribCall *call, const char *name)
{
  return crib_json_span_get_member (crib_value_get_span (crib_call_get_input (call)), name);
}

/* A model may know a server only by its tools' names, so its namespace identifies it too. */
static const CribServer *
find_server (const ResourceTools *self, CribCall *call)
{
  g_autoptr (GPtrArray) servers = crib_source_registry_list_servers (self->registry);
  g_autofree char *name = crib_json_span_dup_string (get_argument (call, "server"));

  for (guint i = 0; name != nullptr && i < servers->len; i++)
    {
      const CribServer *server = servers->pdata[i];

      if (g_str_equal (name, server->name) || g_str_equal (name, server->group)
          || g_str_equal (name, server->identifier))
        return server;
    }
  return nullptr;
}

static CribTool *
find_target (CribSource *source, CribCall *call)
{
  const Definition *definition = crib_call_get_tool (call)->data;
  const CribServer *server = find_server ((ResourceTools *) source, call);

  return server != nullptr ? server->operations[definition->operation] : nullptr;
}

static void
running_call_free (gpointer data)
{
  RunningCall *running = data;

  g_clear_pointer (&running->wait, crib_discovery_wait_cancel);
  g_clear_pointer (&running->forwarded, crib_call_cancel);
  g_free (running->server_name);
  g_free (running);
}

/* Takes ownership of @result, an unterminated JSON object. */
static void
finish_call (RunningCall *running, GString *result)
{
  g_auto (CribValue) value = crib_value_new_take (CRIB_VALUE_JSON, crib_json_end_object (result));

  crib_call_finish (running->call, &value);
  running_call_free (running);
}

/* Writes each element of @items with its server. Icons are often large data URIs, and are omitted.
 */
static void
write_items (GString *out, const char *server_name, CribSpan items)
{
  CribJsonSpanIter iter = crib_json_span_iterate (items);

  for (CribSpan item; crib_json_span_next (&iter, nullptr, &item);)
    {

      crib_json_begin_object (out, nullptr);
      crib_json_write_string (out, "server", server_name);
      crib_json_copy_members (out, item, (const char *[]){ "icons", "server", nullptr });
      crib_json_end_object (out);
    }
}

static void
on_lists_ready (gpointer data)
{
  RunningCall *running = data;
  const Definition *definition = running->definition;
  ResourceTools *self = running->owner;
  g_autoptr (GPtrArray) servers = list_resource_servers (self);
  g_autofree char *pending = crib_discovery_describe_pending (self->discovery);
  g_autoptr (GString) warning = g_string_new (pending);
  GString *result = crib_json_new_object ();

  crib_json_begin_array (result, crib_mcp_list_formats[definition->kind].items_key);
  for (guint i = 0; i < servers->len; i++)
    {
      const CribServer *server = servers->pdata[i];

      if (!is_denied (self, server, definition->operation))
        write_items (result, server->name, crib_span_from_bytes (server->lists[definition->kind]));
    }
  crib_json_end_array (result);
  crib_source_registry_append_errors (self->registry, warning);

  g_autofree char *text = g_strchug (g_utf8_make_valid (warning->str, -1));
  crib_json_write_string (result, "warning", text[0] != '\0' ? text : nullptr);
  finish_call (running, result);
}

static void
on_forwarded_done (CribCall *forwarded, const CribValue *value, gpointer data)
{
  RunningCall *running = data;
  const char *items_key = crib_mcp_list_formats[running->definition->kind].items_key;
  CribSpan json = crib_value_get_span (value);

  running->forwarded = nullptr;
  if (value->kind == CRIB_VALUE_ERROR)
    {
      crib_call_finish (running->call, value);
      running_call_free (running);
      return;
    }

  GString *result = crib_json_new_object ();
  crib_json_write_string (result, "server", running->server_name);
  if (running->definition->operation == CRIB_OPERATION_READ_RESOURCE)
    {
      crib_json_write_raw (result, "uri", get_argument (running->call, "uri"));
      crib_json_write_raw (result, "contents", crib_json_span_get_member (json, "contents"));
    }
  else
    {
      crib_json_begin_array (result, items_key);
      write_items (result, running->server_name, crib_json_span_get_member (json, items_key));
      crib_json_end_array (result);
      crib_json_write_raw (result, "nextCursor", crib_json_span_get_member (json, "nextCursor"));
    }
  finish_call (running, result);
}

static void
on_prompt_response (CribPromptResponse response, CribSpan content, gpointer prompt)
{
  crib_user_prompt_respond (prompt, response, content);
}

static void
on_forwarded_prompt (CribCall *forwarded, CribUserPrompt *prompt, gpointer data)
{
  crib_call_prompt_user (((RunningCall *) data)->call, crib_user_prompt_get_message (prompt),
                         crib_user_prompt_get_form (prompt), on_prompt_response, prompt);
}

/* The dispatcher has applied the policy to the operation, as the target of the call. */
static void
forward_call (RunningCall *running, const CribServer *server)
{
  static const CribCaller caller = { on_forwarded_done, .on_prompt = on_forwarded_prompt };
  const char *key = running->definition->keys[1];
  CribTool *operation = server->operations[running->definition->operation];
  GString *params = crib_json_new_object ();

  if (!crib_argument_is_omitted (get_argument (running->call, key)))
    crib_json_write_raw (params, key, get_argument (running->call, key));

  g_auto (CribValue) input = crib_value_new_take (CRIB_VALUE_JSON, crib_json_end_object (params));
  running->server_name = g_strdup (server->name);
  running->forwarded =
    crib_call_new (operation, &input, crib_call_get_cell_id (running->call), &caller, running);
  crib_call_set_owner (running->forwarded, crib_call_get_owner (running->call));
  operation->source->class->call (operation->source, running->forwarded);
}

static bool
fail_with_servers (const ResourceTools *self, const Definition *definition, GError **error)
{
  g_autoptr (GPtrArray) servers = list_resource_servers (self);
  g_autoptr (GString) names = g_string_new (nullptr);

  for (guint i = 0; i < servers->len; i++)
    if (!is_denied (self, servers->pdata[i], definition->operation))
      g_string_append_printf (names, "%s%s", names->len > 0 ? ", " : "",
                              ((const CribServer *) servers->pdata[i])->name);
  return crib_set_error_invalid (error, "%s needs `server`, one of those with resources: %s.",
                                 definition->name, names->len > 0 ? names->str : "none");
}

static bool
check_arguments (const ResourceTools *self, CribCall *call, GError **error)
{
  const Definition *definition = crib_call_get_tool (call)->data;
  const CribServer *server = find_server (self, call);
  CribSpan input = crib_value_get_span (crib_call_get_input (call));
  CribSpan forwarded = get_argument (call, definition->keys[1]);
  bool needs_parameter =
    definition->operation == CRIB_OPERATION_READ_RESOURCE || !crib_argument_is_omitted (forwarded);

  if (!crib_argument_is_omitted (input) && input.length > 0
      && (crib_json_span_get_type (input) != CRIB_JSON_OBJECT || !crib_json_span_is_valid (input)))
    return crib_set_error_invalid (error, "%s takes one object: {server, %s}.", definition->name,
                                   definition->keys[1]);
  if (!crib_argument_check_keys (input, definition->name, definition->keys, error))
    return false;
  if (needs_parameter
      && (crib_json_span_get_type (forwarded) != CRIB_JSON_STRING
          || crib_argument_is_omitted (forwarded)))
    return crib_set_error_invalid (error, "%s needs `%s` as a string.", definition->name,
                                   definition->keys[1]);
  if (server == nullptr
      && (needs_parameter || !crib_argument_is_omitted (get_argument (call, "server"))))
    return fail_with_servers (self, definition, error);
  return true;
}

static void
start_call (CribSource *source, CribCall *call)
{
  ResourceTools *self = (ResourceTools *) source;
  const CribServer *server = find_server (self, call);
  g_autoptr (GError) error = nullptr;

  if (!check_arguments (self, call, &error))
    {
      crib_call_fail (call, "%s", error->message);
      return;
    }

  RunningCall *running = g_new (RunningCall, 1);
  *running = (RunningCall){ self, crib_call_get_tool (call)->data, call };
  crib_call_set_cancel_handler (call, running_call_free, running);
  if (server != nullptr)
    {
      forward_call (running, server);
      return;
    }
  crib_source_registry_refresh_list (self->registry, running->definition->kind);
  running->wait = crib_discovery_start_wait (self->discovery, nullptr, CRIB_WAIT_WITH_DEADLINE,
                                             &running->wait, on_lists_ready, running);
  if (running->wait == nullptr)
    on_lists_ready (running);
}

static bool
is_offered (const ResourceTools *self)
{
  g_autoptr (GPtrArray) servers = list_resource_servers (self);

  return servers->len > 0;
}

static void
list_tools (CribSource *source, GPtrArray *tools)
{
  ResourceTools *self = (ResourceTools *) source;

  for (guint i = 0, count = is_offered (self) ? self->tools->len : 0; i < count; i++)
    g_ptr_array_add (tools, crib_tool_ref (self->tools->pdata[i]));
}

static bool
is_resource_tool (const char *name)
{
  for (gsize i = 0; i < G_N_ELEMENTS (definitions); i++)
    if (g_strcmp0 (name, definitions[i].name) == 0)
      return true;
  return false;
}

/* Any server that is not discovered yet could offer resources. */
static void
list_pending (CribSource *source, const char *name, GPtrArray *groups)
{
  ResourceTools *self = (ResourceTools *) source;

  if (!is_resource_tool (name) || is_offered (self))
    return;

  g_autoptr (GPtrArray) pending = crib_source_registry_list_pending (self->registry, nullptr);
  for (guint i = 0; i < pending->len; i++)
    g_ptr_array_add (groups, pending->pdata[i]);
}

static char *
explain_missing (CribSource *source, const char *name)
{
  if (!is_resource_tool (name))
    return nullptr;

  GString *reason = g_string_new ("No MCP server offers resources.");
  crib_source_registry_append_errors (((ResourceTools *) source)->registry, reason);
  return g_string_free (reason, false);
}

static void
free_source (CribSource *source)
{
  g_ptr_array_unref (((ResourceTools *) source)->tools);
  g_free (source);
}

CribSource *
crib_resource_tools_new (CribSourceRegistry *registry,
                         CribDiscovery *discovery,
                         const CribSettings *settings)
{
  static const CribSourceClass class = {
    .name = "resources",
    .list = list_tools,
    .list_pending = list_pending,
    .explain_missing = explain_missing,
    .find_target = find_target,
    .call = start_call,
    .free = free_source,
  };
  ResourceTools *self = g_new (ResourceTools, 1);

  *self = (ResourceTools){ { &class }, registry, discovery, settings, crib_tool_array_new () };
  for (gsize i = 0; i < G_N_ELEMENTS (definitions); i++)
    {
      CribTool *tool = crib_tool_new (definitions[i].name);

      tool->description = g_strdup (definitions[i].description);
      tool->parameters = g_strdup (definitions[i].parameters);
      tool->output_schema = g_strdup (definitions[i].output_schema);
      tool->data = (gpointer) &definitions[i];
      g_ptr_array_add (self->tools, tool);
    }
  return &self->base;
}

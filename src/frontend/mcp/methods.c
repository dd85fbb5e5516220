#include "frontend/mcp/methods.h"

#include "base/json-span.h"
#include "frontend/mcp/content-handlers.h"
#include "frontend/mcp/context.h"
#include "frontend/mcp/merged-list.h"
#include "frontend/mcp/peer.h"
#include "frontend/mcp/subscription.h"
#include "frontend/mcp/tool-handlers.h"
#include "mcp/protocol/revision.h"

static const char *const revisions[] = { CRIB_MCP_REVISIONS, nullptr };

/* Some clients add tools to the prompt for a server with resources, so only what an upstream server
 * may offer is declared.
 */
static void
write_capabilities (GString *out, CribService *service)
{
  CribRuntime *runtime = crib_service_get_runtime (service);
  bool has_completions = false;

  crib_runtime_refresh (runtime);
  crib_json_begin_object (out, "capabilities");
  for (CribMcpListKind kind = 0; kind <= CRIB_MCP_LIST_RESOURCES; kind++)
    {
      bool announces_changes = crib_service_announces_changes (service, kind);

      if (kind != CRIB_MCP_LIST_TOOLS && !announces_changes)
        continue;
      has_completions |= kind != CRIB_MCP_LIST_TOOLS;
      crib_json_begin_object (out, crib_mcp_list_formats[kind].capability);
      if (announces_changes)
        crib_json_write_boolean (out, "listChanged", true);
      if (kind == CRIB_MCP_LIST_RESOURCES
          && crib_merged_list_may_exist (runtime, kind, "subscribe"))
        crib_json_write_boolean (out, "subscribe", true);
      crib_json_end_object (out);
    }
  if (has_completions)
    crib_json_write_raw (out, "completions", crib_span ("{}"));
  crib_json_end_object (out);
}

/* The model can call a direct tool without a search, so it needs those instructions first. */
static void
write_instructions (GString *out, CribServerRequest *request)
{
  CribService *service = crib_server_request_get_service (request);
  g_autoptr (CribInstructions) instructions =
    crib_instructions_new (crib_service_get_runtime (service));

  crib_tool_list_queue_instructions (crib_service_get_tool_list (service), instructions);

  g_autofree char *text = crib_instructions_take_text (instructions);
  crib_json_write_string (out, "instructions", text);
  if (text == nullptr || crib_server_request_get_peer (request) == nullptr)
    return;

  /* The peer's context must not repeat them. */
  CribInstructions *delivered = crib_context_get_instructions (request);
  crib_tool_list_queue_instructions (crib_service_get_tool_list (service), delivered);
  g_free (crib_instructions_take_text (delivered));
}

static void
handle_initialize (CribServerRequest *request, const CribMessage *message)
{
  CribService *service = crib_server_request_get_service (request);
  CribSpan params = message->rpc.params;
  g_autofree char *requested =
    crib_json_span_dup_string (crib_json_span_get_member (params, "protocolVersion"));
  const char *revision =
    crib_mcp_get_era (requested) == CRIB_MCP_ERA_LEGACY ? requested : CRIB_MCP_LEGACY;
  GString *result = crib_server_result_new (service, false);

  crib_peer_initialize (
    crib_server_request_get_peer (request), revision,
    crib_client_capabilities_read (crib_json_span_get_member (params, "capabilities")));
  crib_service_write_info (result, "serverInfo", service);
  crib_json_write_string (result, "protocolVersion", revision);
  write_capabilities (result, service);
  write_instructions (result, request);
  crib_server_request_reply (request, result);
}

static void
handle_discover (CribServerRequest *request, const CribMessage *message)
{
  CribService *service = crib_server_request_get_service (request);
  GString *result = crib_server_result_new (service, true);

  crib_json_write_strings (result, "supportedVersions", revisions);
  write_capabilities (result, service);
  write_instructions (result, request);
  crib_server_result_write_cache_hints (result);
  crib_server_request_reply (request, result);
}

static void
handle_ping (CribServerRequest *request, const CribMessage *message)
{
  crib_server_request_reply (request, crib_json_new_object ());
}

typedef struct
{
  const char *name;
  CribHandlerFunc handler;
  CribMcpEra era; /* CRIB_MCP_ERA_UNKNOWN for both eras */
  bool is_allowed_before_initialize;
} Method;

static const Method methods[] = {
  { "tools/call", crib_handle_tools_call },
  { "tools/list", crib_handle_tools_list },
  { "prompts/list", crib_handle_content_list },
  { "resources/list", crib_handle_content_list },
  { "resources/templates/list", crib_handle_content_list },
  { "prompts/get", crib_handle_content_request },
  { "resources/read", crib_handle_content_request },
  { "completion/complete", crib_handle_content_request },
  { "resources/subscribe", crib_handle_resource_subscription, CRIB_MCP_ERA_LEGACY },
  { "resources/unsubscribe", crib_handle_resource_subscription, CRIB_MCP_ERA_LEGACY },
  { "initialize", handle_initialize, CRIB_MCP_ERA_LEGACY, true },
  { "ping", handle_ping, CRIB_MCP_ERA_LEGACY, true },
  { "server/discover", handle_discover, CRIB_MCP_ERA_MODERN },
  { "subscriptions/listen", crib_handle_subscriptions_listen, CRIB_MCP_ERA_MODERN },
};

static const Method *
find_method (const CribMessage *message, CribMcpEra era)
{
  for (gsize i = 0; i < G_N_ELEMENTS (methods); i++)
    if ((methods[i].era == era || methods[i].era == CRIB_MCP_ERA_UNKNOWN)
        && crib_message_has_method (message, methods[i].name))
      return &methods[i];
  return nullptr;
}

static void
reject_revision (CribServerRequest *request, CribSpan requested)
{
  g_autoptr (GString) data = crib_json_new_object ();

  crib_json_write_raw (data, "requested", requested);
  crib_json_write_strings (data, "supported", revisions);
  crib_server_request_reject (request, CRIB_MCP_UNSUPPORTED_REVISION,
                              "Unsupported protocol version.",
                              crib_span_from_gstring (crib_json_end_object (data)));
}

void
crib_handle_request (CribServerRequest *request, const CribMessage *message)
{
  bool is_stateless = crib_server_request_is_stateless (request);
  bool is_modern = crib_json_span_equals_string (message->revision, CRIB_MCP_MODERN);
  const Method *method =
    find_method (message, is_stateless ? CRIB_MCP_ERA_MODERN : CRIB_MCP_ERA_LEGACY);
  bool is_negotiated =
    is_stateless ? is_modern && crib_json_span_get_type (message->capabilities) == CRIB_JSON_OBJECT
                 : crib_peer_get_revision (crib_server_request_get_peer (request)) != nullptr
                     || (method != nullptr && method->is_allowed_before_initialize);

  if (!is_modern && crib_message_is_stateless (message))
    reject_revision (request, message->revision);
  else if (!is_negotiated)
    crib_server_request_reject (request, CRIB_RPC_INVALID_PARAMS,
                                "A request needs " CRIB_MCP_META_REVISION
                                " and " CRIB_MCP_META_CAPABILITIES
                                " in `_meta`. In a revision before " CRIB_MCP_MODERN
                                ", send `initialize` first, and over HTTP repeat the "
                                "Mcp-Session-Id of its reply.",
                                CRIB_SPAN_NONE);
  else if (method == nullptr)
    crib_server_request_reject (request, CRIB_RPC_METHOD_NOT_FOUND, "Method not found.",
                                CRIB_SPAN_NONE);
  else
    method->handler (request, message);
}

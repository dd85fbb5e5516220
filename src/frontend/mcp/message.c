#include "frontend/mcp/message.h"

#include "base/json-span.h"
#include "base/utf8.h"
#include "mcp/protocol/header.h"
#include "mcp/protocol/revision.h"

CribMessage
crib_message_read (CribSpan text)
{
  static const char *const param_names[] = {
    "name", "arguments", "requestState", "inputResponses", "_meta", nullptr,
  };
  static const char *const meta_names[] = {
    CRIB_MCP_META_REVISION,
    CRIB_MCP_META_CAPABILITIES,
    "progressToken",
    nullptr,
  };
  CribSpan params[G_N_ELEMENTS (param_names)], meta[G_N_ELEMENTS (meta_names)];
  CribRpcMessage rpc = crib_rpc_read (text);

  /* The error response includes the id, so that the client does not wait for its timeout. */
  if (!crib_utf8_is_valid (text))
    rpc =
      (CribRpcMessage){ CRIB_RPC_NOT_JSON, crib_utf8_is_valid (rpc.id) ? rpc.id : CRIB_SPAN_NONE };

  crib_json_span_get_members (rpc.params, param_names, params);
  crib_json_span_get_members (params[4], meta_names, meta);
  return (CribMessage){
    .text = text,
    .rpc = rpc,
    .name = params[0],
    .arguments = crib_span_equals (params[1], "null") ? CRIB_SPAN_NONE : params[1],
    .request_state = params[2],
    .input_responses = params[3],
    .revision = meta[0],
    .capabilities = meta[1],
    .progress_token = meta[2],
  };
}

bool
crib_message_has_method (const CribMessage *message, const char *method)
{
  return crib_json_span_equals_string (message->rpc.method, method);
}

CribSpan
crib_message_get_subject (const CribMessage *message)
{
  g_autofree char *method = crib_json_span_dup_string (message->rpc.method);

  return crib_mcp_header_get_name_param (method, message->rpc.params);
}

bool
crib_message_is_stateless (const CribMessage *message)
{
  g_autofree char *revision = crib_json_span_dup_string (message->revision);

  return revision != nullptr && crib_mcp_get_era (revision) != CRIB_MCP_ERA_LEGACY;
}

CribClientCapabilities
crib_client_capabilities_read (CribSpan capabilities)
{
  CribSpan elicitation = crib_json_span_get_member (capabilities, "elicitation");
  bool has_form =
    crib_json_span_get_type (crib_json_span_get_member (elicitation, "form")) == CRIB_JSON_OBJECT;
  bool has_url =
    crib_json_span_get_type (crib_json_span_get_member (elicitation, "url")) == CRIB_JSON_OBJECT;
  CribClientCapabilities roots =
    crib_json_span_get_type (crib_json_span_get_member (capabilities, "roots")) == CRIB_JSON_OBJECT
      ? CRIB_CAPABILITY_ROOTS
      : CRIB_CAPABILITY_NONE;

  if (crib_json_span_get_type (elicitation) != CRIB_JSON_OBJECT)
    return roots;

  /* An empty object means form mode, the only mode of earlier revisions. */
  return roots | (has_form || !has_url ? CRIB_CAPABILITY_FORM_ELICITATION : 0)
         | (has_url ? CRIB_CAPABILITY_URL_ELICITATION : 0);
}

GString *
crib_message_begin_request (CribSpan id, const char *method)
{
  GString *message = g_string_new (nullptr);

  crib_rpc_open_request (message, id, method);
  crib_json_begin_object (message, nullptr);
  return message;
}

GString *
crib_message_end_request (GString *message)
{
  return crib_json_end_object (crib_json_end_object (message));
}

GString *
crib_message_new_error (CribSpan id, int code, const char *text, CribSpan data)
{
  GString *message = g_string_new (nullptr);

  crib_rpc_append_error (message, id, code, text, data);
  return message;
}

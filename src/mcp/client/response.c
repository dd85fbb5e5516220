#include "mcp/client/response.h"

#include "base/json-span.h"
#include "mcp/protocol/revision.h"

static gint64
get_error_code (CribSpan rpc_error)
{
  gint64 code = 0;

  crib_json_span_get_integer (crib_json_span_get_member (rpc_error, "code"), &code);
  return code;
}

char *
crib_mcp_describe_error (CribSpan rpc_error)
{
  g_autofree char *message =
    crib_json_span_dup_string (crib_json_span_get_member (rpc_error, "message"));
  CribJsonSpanIter elicitations = crib_json_span_iterate (
    crib_json_span_get_member (crib_json_span_get_member (rpc_error, "data"), "elicitations"));
  GString *out = g_string_new (nullptr);

  g_string_printf (out, "responded with error %" G_GINT64_FORMAT ": %s", get_error_code (rpc_error),
                   message != nullptr ? message : "(no message)");
  for (CribSpan elicitation; get_error_code (rpc_error) == CRIB_MCP_URL_ELICITATION_REQUIRED
                             && crib_json_span_next (&elicitations, nullptr, &elicitation);)
    {
      g_autofree char *url =
        crib_json_span_dup_string (crib_json_span_get_member (elicitation, "url"));

      if (url != nullptr)
        g_string_append_printf (out, " (the user must first open %s )", url);
    }
  return g_string_free (out, false);
}

gint64
crib_mcp_response_get_rpc_code (const CribMcpResponse *response)
{
  return get_error_code (response->rpc_error);
}

#include "mcp/client/oauth/request.h"

#include "base/json-span.h"

constexpr guint TIMEOUT_MS = 30'000;

CribHttpRequest
crib_oauth_prepare_request (const char *url, const char *const *headers, GBytes *body)
{
  return (CribHttpRequest){
    .url = url, .headers = headers, .body = body, .timeout_ms = TIMEOUT_MS, .is_same_origin = true
  };
}

char *
crib_oauth_dup_member (CribSpan object, const char *name)
{
  CribSpan value = crib_json_span_get_member (object, name);

  return crib_span_equals (value, "\"\"") ? nullptr : crib_json_span_dup_string (value);
}

char *
crib_oauth_describe_response (guint status, CribSpan body)
{
  g_autofree char *code = crib_oauth_dup_member (body, "error");
  g_autofree char *description = crib_oauth_dup_member (body, "error_description");
  GString *out = g_string_new (nullptr);

  g_string_printf (out, "responded with HTTP %u", status);
  if (status >= 300 && status < 400)
    g_string_append (out, ", a redirect to another origin or method, which is refused");
  else if (code != nullptr)
    g_string_append_printf (out, ": %s", code);
  if (description != nullptr)
    g_string_append_printf (out, " (%s)", description);
  return g_string_free (out, false);
}

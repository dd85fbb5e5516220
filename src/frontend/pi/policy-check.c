#include "frontend/pi/policy-check.h"

#include "base/json-writer.h"
#include "base/redact.h"
#include "runtime/policy.h"

static constexpr char NO_CELL_ID[] = "";

static void
return_rejection (CribHostRequest *request, CribSpan reason)
{
  GString *json = g_string_new (nullptr);

  crib_json_write_text (json, nullptr, reason);
  crib_host_return (request, json);
}

static void
on_done (CribCall *, const CribValue *result, gpointer request)
{
  if (result->kind == CRIB_VALUE_ERROR)
    return_rejection (request, crib_value_get_span (result));
  else
    crib_host_return (request, nullptr);
}

static void
on_prompt (CribCall *, CribUserPrompt *prompt, gpointer request)
{
  crib_host_show_prompt (NO_CELL_ID, prompt, crib_host_request_get_host (request));
}

static void
on_cancel (CribHostRequest *request, gpointer call)
{
  crib_call_cancel (call);
  return_rejection (request, crib_span ("Aborted before the user had answered."));
}

void
crib_pi_authorize_call (CribHostRequest *request, CribTool *tool, GBytes *arguments)
{
  static const CribCaller caller = { .on_done = on_done, .on_prompt = on_prompt };
  CribRuntime *runtime = crib_host_get_runtime (crib_host_request_get_host (request));
  const CribSettings *settings = crib_runtime_get_settings (runtime);

  /* A call to which no rule applies is not traced. */
  crib_runtime_refresh (runtime);
  if (settings->error == nullptr && crib_policy_evaluate (settings, tool) == CRIB_POLICY_ALLOW
      && !crib_redact_contains_mark (crib_span_from_bytes (arguments)))
    {
      crib_host_return (request, nullptr);
      return;
    }

  CribValue input = { CRIB_VALUE_JSON, arguments };
  CribCall *call = crib_call_new (tool, &input, NO_CELL_ID, &caller, request);

  crib_call_set_grants (
    call, nullptr,
    crib_session_get_grants (crib_host_get_session (crib_host_request_get_host (request))));
  crib_host_set_cancel (request, on_cancel, call);
  crib_runtime_authorize_call (runtime, call);
}

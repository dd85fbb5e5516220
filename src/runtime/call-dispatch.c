#include "runtime/call-dispatch.h"

#include "base/json-writer.h"
#include "base/redact.h"
#include "catalog/argument-check.h"
#include "catalog/declaration.h"
#include "runtime/approval.h"
#include "runtime/policy.h"
#include "source/result.h"
#include "source/source.h"

/* A changed policy applies to a running cell within this time. */
constexpr gint64 SETTINGS_MAX_AGE_US = 20 * G_TIME_SPAN_MILLISECOND;

constexpr gsize MAX_SIGNATURE_BYTES = 1200;

struct CribDispatcher
{
  CribDispatcherOptions options;
  gint64 refresh_time;
};

CribDispatcher *
crib_dispatcher_new (const CribDispatcherOptions *options)
{
  return g_memdup2 (&(CribDispatcher){ *options }, sizeof (CribDispatcher));
}

void
crib_dispatcher_free (CribDispatcher *dispatcher)
{
  g_free (dispatcher);
}

/* Returns the errors in the arguments of @call and its tool's signature, or nullptr if it has none.
 */
static char *
explain_invalid_arguments (CribCall *call, CribCoercion coercion, const CribRedactor *redactor)
{
  CribTool *tool = crib_call_get_tool (call);
  g_autofree char *errors = crib_argument_check_input (tool, crib_call_get_input (call), coercion);

  if (errors == nullptr)
    return nullptr;

  g_autofree char *redacted = crib_redact_string (redactor, errors, CRIB_SECRET_CERTAIN);
  g_autofree char *signature =
    crib_declaration_format_compact (tool, nullptr, MAX_SIGNATURE_BYTES, redactor);
  return g_strdup_printf ("%s\n%s", redacted, signature);
}

/* Appends the mismatches that passed the check as coercible, which may have caused @failure. */
static void
append_argument_errors (CribValue *failure, CribCall *call, const CribRedactor *redactor)
{
  g_autofree char *explanation = explain_invalid_arguments (call, CRIB_COERCION_NONE, redactor);

  if (explanation == nullptr)
    return;

  GString *message = g_string_new (nullptr);
  crib_span_append (message, crib_value_get_span (failure));
  g_string_append_printf (message, "\nBy the tool's schema, %s", explanation);
  g_bytes_unref (failure->bytes);
  failure->bytes = g_string_free_to_bytes (message);
}

/* Most tools discard an unknown key without an error, and so do something else than was meant. */
static void
add_undeclared_key_warning (CribValue *success, CribCall *call, const CribRedactor *redactor)
{
  CribTool *tool = crib_call_get_tool (call);
  g_autofree char *keys = crib_argument_check_list_undeclared (tool, crib_call_get_input (call));

  if (keys == nullptr)
    return;

  g_autofree char *redacted = crib_redact_string (redactor, keys, CRIB_SECRET_CERTAIN);
  g_autofree char *warning = g_strdup_printf (
    "%s ran, but has no parameter for %s, which it probably ignored. Check the effect.", tool->name,
    redacted);
  GString *details = crib_json_new_object ();

  crib_json_write_string (details, "warning", warning);
  success->details = g_string_free_to_bytes (crib_json_end_object (details));
}

static void
on_call_completed (CribCall *call, CribValue *result, gpointer data)
{
  const CribDispatcherOptions *options = &((CribDispatcher *) data)->options;
  const CribTool *tool = crib_call_get_tool (call);
  gint64 limit_mb = options->settings->limits.tool_result_mb;

  if (result != nullptr && crib_value_get_span (result).length > CRIB_MB (limit_mb))
    {
      crib_value_clear (result);
      *result =
        crib_value_new_error ("%s ran, but returned more than %" G_GINT64_FORMAT " MB (limit "
                              "tool_result_mb). Ask it for less.",
                              tool->name, limit_mb);
    }
  if (result != nullptr)
    crib_result_convert_error (result, tool->name);
  if (result != nullptr && result->kind == CRIB_VALUE_ERROR)
    append_argument_errors (result, call, options->redactor);
  else if (result != nullptr && result->details == nullptr && !options->is_dry_run)
    add_undeclared_key_warning (result, call, options->redactor);
  if (result != nullptr && result->kind != CRIB_VALUE_ERROR && !options->is_dry_run
      && !tool->takes_text && tool->output_schema == nullptr)
    crib_result_schemas_observe (options->result_schemas, tool->name, result);
  crib_trace_log_call (options->trace, call, result, false);
  if (!options->is_dry_run)
    crib_usage_log_add_call (options->usage_log, call, result);
}

static void
on_call_rejected (CribCall *call, CribValue *result, gpointer data)
{
  const CribDispatcherOptions *options = &((CribDispatcher *) data)->options;

  crib_trace_log_call (options->trace, call, result, true);
  crib_usage_log_add_call (options->usage_log, call, result);
}

/* A cached schema may reject what the current one accepts. Returns whether the source took @call.
 */
static bool
refresh_tool (CribCall *call)
{
  CribSource *source = crib_call_get_tool (call)->source;

  return source->class->refresh_tool != nullptr && !crib_call_has_replaced_tool (call)
         && source->class->refresh_tool (source, call);
}

static void on_approved (CribCall *call, gpointer dispatcher);
static void on_tool_changed (CribCall *call, gpointer dispatcher);

static void
authorize_call (CribDispatcher *dispatcher, CribCall *call, bool is_approved)
{
  const CribDispatcherOptions *options = &dispatcher->options;
  const CribTool *tool = crib_call_get_tool (call);
  gint64 now = g_get_monotonic_time ();

  crib_call_set_completion_hook (call, on_call_rejected, dispatcher);
  crib_call_set_tool_change_handler (call, is_approved ? on_approved : on_tool_changed, dispatcher);
  if (now - dispatcher->refresh_time > SETTINGS_MAX_AGE_US)
    {
      dispatcher->refresh_time = now;
      options->refresh_settings (options->data);
    }

  CribPolicyDecision decision =
    crib_policy_evaluate (options->settings, crib_source_get_call_target (call));
  g_autofree char *argument_errors =
    options->is_dry_run ? nullptr
                        : explain_invalid_arguments (call, tool->coercion, options->redactor);

  if (options->settings->error != nullptr)
    crib_call_reject (call, "%s did not run: no tool runs until the user fixes toolcrib.toml. %s",
                      tool->name, options->settings->error);
  else if (decision == CRIB_POLICY_DENY)
    {
      g_autofree char *explanation =
        crib_policy_explain_denial (options->settings, crib_source_get_call_target (call));

      crib_call_reject (call, "%s %s", tool->name, explanation);
    }
  else if (crib_redact_contains_mark (crib_value_get_span (crib_call_get_input (call))))
    crib_call_reject (call,
                      "%s did not run: its input contains \"" CRIB_REDACTION_MARK
                      "\", which stands "
                      "for a secret and could overwrite it. Leave that part out, or read the value "
                      "and pass it on within a cell, which sees the true text.",
                      tool->name);
  else if (argument_errors != nullptr)
    {
      if (!refresh_tool (call))
        crib_call_reject (call, "%s did not run: %s", tool->name, argument_errors);
    }
  else if (decision == CRIB_POLICY_ASK && !is_approved && !crib_approval_is_granted (call))
    crib_approval_request (call, options->redactor, on_approved, dispatcher);
  else
    {
      crib_call_set_completion_hook (call, on_call_completed, dispatcher);
      if (options->is_dry_run)
        crib_call_finish (call, &(CribValue){});
      else
        tool->source->class->call (tool->source, call);
    }
}

/* The policy is evaluated again, because it may have changed during the prompt. */
static void
on_approved (CribCall *call, gpointer dispatcher)
{
  authorize_call (dispatcher, call, true);
}

static void
on_tool_changed (CribCall *call, gpointer dispatcher)
{
  authorize_call (dispatcher, call, false);
}

void
crib_dispatcher_start_call (CribDispatcher *dispatcher, CribCall *call)
{
  authorize_call (dispatcher, call, false);
}

/* sites, sites_publish and sites_documentation: ChatGPT Sites, through its private API.
 *
 * The definition's `args` select the mode. The model controls only standard input, so it cannot
 * change `call` to `publish`, which toolcrib runs only after the user approves. An error is printed
 * as {ok: false, error} with exit status 0.
 */
#include "base/approval.h"
#include "base/json-span.h"
#include "base/utf8.h"
#include "call.h"
#include "common/input.h"
#include "common/result.h"
#include "common/tool.h"
#include "documentation.h"
#include "error.h"

constexpr gsize MIN_STRING_LENGTH = 512; /* a truncated id, URL or cursor is unusable */

/* The approval prompt elides the middle of a longer input, and approval must not cover text that
 * the user has not seen.
 */
#define MAX_APPROVED_INPUT_LENGTH CRIB_MAX_PROMPT_INPUT_LENGTH

static json_object *
parse_request (const char *text, GError **error)
{
  json_object *request = input_parse (text, error);

  if (request == nullptr)
    sites_error_set_code (error, crib_json_span_is_valid (crib_span (text))
                                   ? SITES_ERROR_INVALID_REQUEST
                                   : SITES_ERROR_INVALID_JSON);
  return request;
}

/* Sets the operation and parameters of @call. The parameters are owned by @request. */
static bool
bind_request (json_object *request, Call *call, GError **error)
{
  const char *resource = nullptr, *action = nullptr;
  const InputField fields[] = {
    { "params", .object = &call->params },
    { "resource", .text = &resource, .required = true },
    { "action", .text = &action, .required = true },
    { nullptr },
  };

  if (!input_bind_known (request, fields + 1, error))
    return sites_error_set_code (error, SITES_ERROR_INVALID_OPERATION);
  crib_json_set_string (call->error_fields, "topic", operation_get_topic (resource));
  if ((call->operation = operation_find (resource, action)) == nullptr)
    return sites_error_set (error, SITES_ERROR_UNKNOWN_OPERATION,
                            "there is no operation %s.%s; read sites_documentation(\"%s\")",
                            resource, action, operation_get_topic (resource));
  if (!input_bind_known (request, fields, error))
    return sites_error_set_code (error, SITES_ERROR_INVALID_PARAMS);
  if (!input_bind (request, fields, error))
    return sites_error_set_code (error, SITES_ERROR_INVALID_REQUEST);
  if (call->params == nullptr)
    call->params = result_add_object (request, "params");
  return true;
}

static void
print_envelope (GString *output, json_object *envelope)
{
  if (result_truncate (envelope, crib_json_print, MIN_STRING_LENGTH))
    {
      if (!result_is_within_limit (crib_json_print (envelope)))
        json_object_object_del (envelope, "result");
      crib_json_set_string (
        envelope, "truncated",
        "Strings and arrays were truncated; request less, for example with a smaller limit.");
    }
  g_string_append (output, crib_json_print (envelope));
}

static bool
run_operation (const char *text, Call *call, GString *output, GError **error)
{
  if (call->approved && crib_utf8_count_utf16 (crib_span (text)) > MAX_APPROVED_INPUT_LENGTH)
    return sites_error_set (
      error, SITES_ERROR_INVALID_REQUEST,
      "the user can only approve up to %d characters at once; split the change",
      MAX_APPROVED_INPUT_LENGTH);

  g_autoptr (json_object) request = parse_request (text, error);
  json_object *result =
    request != nullptr && bind_request (request, call, error) ? call_run (call, error) : nullptr;

  if (result == nullptr)
    return false;

  g_autoptr (json_object) envelope = json_object_new_object ();
  g_autofree char *name =
    g_strconcat (call->operation->resource, ".", call->operation->action, nullptr);
  result_set_boolean (envelope, "ok", true);
  crib_json_set_string (envelope, "operation", name);
  json_object_object_add (envelope, "result", result);
  print_envelope (output, envelope);
  return true;
}

static void
print_error (GString *output, const GError *error, const Call *call)
{
  static const char *const error_fields[] = { "topic", "terms_url", "status", "details" };
  g_autoptr (json_object) envelope = json_object_new_object ();
  g_autofree char *message = g_utf8_make_valid (error->message, -1);

  result_set_boolean (envelope, "ok", false);

  json_object *error_object = result_add_object (envelope, "error");
  crib_json_set_string (error_object, "code", sites_error_get_code (error));
  crib_json_set_string (error_object, "message", message);
  for (gsize i = 0; i < G_N_ELEMENTS (error_fields); i++)
    result_copy_member (error_object, call->error_fields, error_fields[i]);
  secrets_redact_known (call->secrets, error_object);
  print_envelope (output, envelope);
}

static bool
run_sites (char **argv, GString *output, GError **error)
{
  static const char *const modes[] = { "call", "publish", "documentation", nullptr };

  if (g_strv_length (argv) != 2 || !g_strv_contains (modes, argv[1]))
    return crib_set_error_invalid (error,
                                   "the only argument must be call, publish or documentation");

  g_autoptr (Secrets) secrets = secrets_new ();
  g_autoptr (json_object) error_fields = json_object_new_object ();
  g_autoptr (GError) operation_error = nullptr;
  g_autofree char *text = input_read_text (&operation_error);
  Call call = { .approved = g_str_equal (argv[1], "publish"),
                .secrets = secrets,
                .error_fields = error_fields };

  crib_json_set_string (error_fields, "topic", "index");
  if (text == nullptr)
    sites_error_set_code (&operation_error, SITES_ERROR_INVALID_REQUEST);
  else if (g_str_equal (argv[1], "documentation"))
    documentation_append (output, text, secrets, &operation_error);
  else
    run_operation (text, &call, output, &operation_error);
  if (operation_error != nullptr)
    print_error (output, operation_error, &call);
  return true;
}

int
main (int argc, char **argv)
{
  return tool_main ("sites", run_sites, argv);
}

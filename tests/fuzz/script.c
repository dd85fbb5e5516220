/* Any source is parsed or rejected, and the report of any error in it is valid UTF-8.
 * The input is a source, then optionally a NUL and the error's message, which is also its stack. */
#include "script/script.h"
#include "base/utf8.h"
#include "script/error-report.h"

#include <stdint.h>

static const char *const messages[] = {
  "SyntaxError: Unexpected token ')'",
  "ReferenceError: Cannot access uninitialized variable.",
  "TypeError: a.b is not a function",
  "ReferenceError: Can't find variable: a",
  "TypeError: Attempted to assign to readonly property.",
};

static void
check_report (CribSpan code, const CribScriptError *script_error)
{
  g_autofree char *text = crib_error_report_format (code, script_error);

  g_assert (g_utf8_validate (text, -1, nullptr));
  g_assert (strlen (text) < 2 * strlen (script_error->message) + 8192);
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autoptr (GBytes) input = g_bytes_new (data, size);
  g_autoptr (GBytes) source = crib_utf8_make_valid (input);
  g_autoptr (CribScript) script = crib_script_new (source, nullptr);

  if (script == nullptr)
    return 0;

  CribSpan code = crib_span_from_bytes (script->code);
  const char *nul = memchr (code.data, '\0', code.length);
  g_autofree char *custom_message =
    nul != nullptr ? g_strndup (nul + 1, (gsize) (code.data + code.length - nul - 1)) : nullptr;
  const char *message =
    custom_message != nullptr ? custom_message : messages[size % G_N_ELEMENTS (messages)];

  check_report (code, &(CribScriptError){ message, "", 1 + size % 3 });
  check_report (
    code,
    &(CribScriptError){
      message, custom_message != nullptr ? custom_message : "f@cell.js:2:9\n@cell.js:1:40", 0 });
  return 0;
}

/* The first line is a schema, and the rest are arguments. Their errors are one bounded line. */
#include "catalog/argument-check.h"

#include <stdint.h>

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autofree char *text = g_utf8_make_valid (size > 0 ? (const char *) data : "", (gssize) size);
  const char *arguments = text + strcspn (text, "\n");
  g_autoptr (CribTool) tool = crib_tool_new ("t");
  g_auto (CribValue) input =
    crib_value_new (size % 4 == 0 ? CRIB_VALUE_TEXT : CRIB_VALUE_JSON, crib_span (arguments));

  tool->parameters = g_strndup (text, (gsize) (arguments - text));
  for (CribCoercion coercion = CRIB_COERCION_NONE; coercion <= CRIB_COERCION_ANY; coercion++)
    {
      g_autofree char *errors = crib_argument_check_input (tool, &input, coercion);

      g_assert (errors == nullptr || g_utf8_validate (errors, -1, nullptr));
      g_assert (errors == nullptr
                || (strlen (errors) < 1 << 18 && strchr (errors, '\n') == nullptr));
    }
  return 0;
}

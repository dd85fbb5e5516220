/* Any text, as a schema, a description or a result, gives a bounded declaration in valid text. */
#include "catalog/declaration.h"

#include <stdint.h>

/* Takes ownership of @declaration. */
static void
check_text (char *declaration, gsize max_bytes)
{
  g_autofree char *text = declaration;

  g_assert (g_utf8_validate (text, -1, nullptr));
  g_assert (strlen (text) <= max_bytes);
  g_assert (strpbrk (text, "\r\033") == nullptr && strstr (text, "\u2028") == nullptr);
}

static void
check_declaration (const CribTool *tool, const CribInferredSchema *inferred)
{
  check_text (crib_declaration_format (tool, inferred), 1 << 20);
  check_text (crib_declaration_format_compact (tool, inferred, 400, nullptr), 400);
  if (tool->parameters != nullptr)
    check_text (crib_declaration_format_call (tool, 400, nullptr) ?: g_strdup (""), 400);
  check_text (crib_declaration_format_line (tool, 100, nullptr), 100 + strlen (tool->name));
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autofree char *text = g_utf8_make_valid (size > 0 ? (const char *) data : "", (gssize) size);
  g_autoptr (CribTool) tool = crib_tool_new ("t");
  tool->returns_mcp_result = size % 2;
  g_autoptr (CribInferredSchema) inferred = crib_inferred_schema_new ();
  g_auto (CribValue) json = crib_value_new (CRIB_VALUE_JSON, crib_span (text));
  g_auto (CribValue) string = crib_value_new (CRIB_VALUE_TEXT, crib_span (text));

  crib_inferred_schema_observe (inferred, &json);
  crib_inferred_schema_observe (inferred, &string);
  check_declaration (tool, inferred);

  /* The input is also a cache file, which anything may have overwritten. */
  g_autoptr (CribInferredSchema) restored = crib_inferred_schema_deserialize (crib_span (text));
  crib_inferred_schema_observe (restored, &json);
  check_declaration (tool, restored);

  tool->description = g_strdup (text);
  tool->parameters = g_strdup (text);
  tool->output_schema = g_strdup (text);
  check_declaration (tool, nullptr);
  return 0;
}

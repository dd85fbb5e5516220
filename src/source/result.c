#include "source/result.h"

#include "base/json-span.h"
#include "base/json-writer.h"
#include "base/utf8.h"

/* Appends the text items of the @content array, separated by newlines. */
static void
append_text_items (GString *message, CribSpan content)
{
  CribJsonSpanIter iter = crib_json_span_iterate (content);

  for (CribSpan item; crib_json_span_next (&iter, nullptr, &item);)
    {
      g_autoptr (GBytes) text = crib_json_span_unquote (crib_json_span_get_member (item, "text"));

      if (text == nullptr)
        continue;
      if (message->len > 0)
        g_string_append_c (message, '\n');
      crib_span_append (message, crib_span_from_bytes (text));
    }
}

void
crib_result_convert_error (CribValue *result, const char *tool_name)
{
  static const char *const names[] = { "isError", "content", "structuredContent", nullptr };
  CribSpan json = crib_value_get_span (result), members[G_N_ELEMENTS (names)];

  if (result->kind != CRIB_VALUE_JSON)
    return;

  crib_json_span_get_members (json, names, members);
  CribSpan is_error = members[0], content = members[1], structured_content = members[2];
  if (!(crib_span_equals (is_error, "true") || crib_json_span_equals_string (is_error, "true"))
      || crib_json_span_get_type (content) != CRIB_JSON_ARRAY)
    return;

  GString *message = g_string_new (nullptr);
  append_text_items (message, content);
  if (crib_utf8_trim (crib_span_from_gstring (message)).length == 0)
    {
      g_string_printf (message, "%s failed", tool_name);
      if (structured_content.data != nullptr)
        crib_span_append (g_string_append (message, ": "), structured_content);
    }

  GString *details = crib_json_new_object ();
  crib_json_write_raw (details, "result", json);
  crib_value_clear (result);
  *result = crib_value_new_take (CRIB_VALUE_ERROR, message);
  result->details = g_string_free_to_bytes (crib_json_end_object (details));
}

CribSpan
crib_result_get_original (const CribValue *result)
{
  return crib_json_span_get_member (crib_span_from_bytes (result->details), "result");
}

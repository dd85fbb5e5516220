#include "base/tool-value.h"

#include "base/json-span.h"
#include "base/utf8.h"

CribValue
crib_value_copy (const CribValue *value)
{
  return (CribValue){
    .kind = value->kind,
    .bytes = value->bytes != nullptr ? g_bytes_ref (value->bytes) : nullptr,
    .details = value->details != nullptr ? g_bytes_ref (value->details) : nullptr,
    .has_replaced_bytes = value->has_replaced_bytes,
    .is_rejection = value->is_rejection,
  };
}

CribValue
crib_value_new (CribValueKind kind, CribSpan content)
{
  return (CribValue){ .kind = kind, .bytes = g_bytes_new (content.data, content.length) };
}

CribValue
crib_value_new_take (CribValueKind kind, GString *content)
{
  return (CribValue){ .kind = kind, .bytes = g_string_free_to_bytes (content) };
}

CribValue
crib_value_new_error (const char *format, ...)
{
  GString *message = g_string_new (nullptr);
  va_list args;

  va_start (args, format);
  g_string_vprintf (message, format, args);
  va_end (args);

  /* A message may quote a path or a program's output, which need not be UTF-8. */
  g_autoptr (GBytes) bytes = g_string_free_to_bytes (message);
  return (CribValue){ .kind = CRIB_VALUE_ERROR, .bytes = crib_utf8_make_valid (bytes) };
}

void
crib_value_clear (CribValue *value)
{
  g_clear_pointer (&value->bytes, g_bytes_unref);
  g_clear_pointer (&value->details, g_bytes_unref);
  value->kind = CRIB_VALUE_NONE;
}

void
crib_value_append_json (GString *out, const CribValue *value)
{
  if (value->kind == CRIB_VALUE_JSON)
    crib_json_write_raw (out, nullptr, crib_value_get_span (value));
  else
    crib_json_write_text (
      out, nullptr, value->kind != CRIB_VALUE_NONE ? crib_value_get_span (value) : CRIB_SPAN_NONE);
}

char *
crib_value_dup_warning (const CribValue *value)
{
  return crib_json_span_dup_string (
    crib_json_span_get_member (crib_span_from_bytes (value->details), "warning"));
}

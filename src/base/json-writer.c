#include "base/json-writer.h"

#include "base/json-span.h"

#include <math.h>

static void
append_separator (GString *out)
{
  if (out->len > 0 && strchr ("{[:,\n", out->str[out->len - 1]) == nullptr)
    g_string_append_c (out, ',');
}

void
crib_json_append_quoted (GString *out, CribSpan text)
{
  static constexpr char special[] = "\"\\\b\f\n\r\t";
  static constexpr char letters[] = "\"\\bfnrt";
  const char *end = text.data + text.length;

  g_string_append_c (out, '"');
  for (const char *cursor = text.data; cursor < end;)
    {
      const char *stop = crib_json_skip_unescaped (cursor, end);

      g_string_append_len (out, cursor, stop - cursor);
      if (stop == end)
        break;

      const char *match = memchr (special, *stop, sizeof special - 1);
      if (match != nullptr)
        {
          g_string_append_c (out, '\\');
          g_string_append_c (out, letters[match - special]);
        }
      else
        g_string_append_printf (out, "\\u%04x", (guint) *stop);
      cursor = stop + 1;
    }
  g_string_append_c (out, '"');
}

void
crib_json_write_key (GString *out, const char *key)
{
  append_separator (out);
  if (key == nullptr)
    return;
  crib_json_append_quoted (out, crib_span (key));
  g_string_append_c (out, ':');
}

void
crib_json_write_raw (GString *out, const char *key, CribSpan json)
{
  if (json.data == nullptr && key != nullptr)
    return;

  /* append_separator() reads the last byte, which must not be a line break. */
  while (json.length > 0 && g_ascii_isspace (json.data[json.length - 1]))
    json.length--;
  crib_json_write_key (out, key);
  crib_span_append (out, json.data != nullptr ? json : crib_span ("null"));
}

void
crib_json_copy_member (GString *out, CribSpan quoted_key, CribSpan json)
{
  if (json.data == nullptr)
    return;
  crib_json_write_raw (out, nullptr, quoted_key);
  g_string_append_c (out, ':');
  crib_json_write_raw (out, nullptr, json);
}

void
crib_json_write_text (GString *out, const char *key, CribSpan value)
{
  if (value.data == nullptr)
    {
      crib_json_write_raw (out, key, value);
      return;
    }
  crib_json_write_key (out, key);
  crib_json_append_quoted (out, value);
}

void
crib_json_write_string (GString *out, const char *key, const char *value)
{
  crib_json_write_text (out, key, crib_span (value));
}

void
crib_json_write_strings (GString *out, const char *key, const char *const *values)
{
  crib_json_begin_array (out, key);
  for (; *values != nullptr; values++)
    crib_json_write_string (out, nullptr, *values);
  crib_json_end_array (out);
}

void
crib_json_write_integer (GString *out, const char *key, gint64 value)
{
  char digits[24];

  g_snprintf (digits, sizeof digits, "%" G_GINT64_FORMAT, value);
  crib_json_write_raw (out, key, crib_span (digits));
}

void
crib_json_write_number (GString *out, const char *key, double value, int decimal_count)
{
  g_assert (isfinite (value));

  /* The decimal point is a period, since toolcrib never sets LC_NUMERIC. */
  crib_json_write_key (out, key);
  g_string_append_printf (out, "%.*f", decimal_count, value);
}

void
crib_json_write_boolean (GString *out, const char *key, bool value)
{
  crib_json_write_raw (out, key, crib_span (value ? "true" : "false"));
}

GString *
crib_json_new_object (void)
{
  return g_string_new ("{");
}

GString *
crib_json_new_array (void)
{
  return g_string_new ("[");
}

void
crib_json_begin_object (GString *out, const char *key)
{
  crib_json_write_raw (out, key, crib_span ("{"));
}

void
crib_json_begin_array (GString *out, const char *key)
{
  crib_json_write_raw (out, key, crib_span ("["));
}

GString *
crib_json_end_object (GString *out)
{
  return g_string_append_c (out, '}');
}

GString *
crib_json_end_array (GString *out)
{
  return g_string_append_c (out, ']');
}

void
crib_json_copy_members (GString *out, CribSpan object, const char *const *omitted)
{
  CribJsonSpanIter iter = crib_json_span_iterate (object);

  for (CribSpan key, value; iter.is_object && crib_json_span_next (&iter, &key, &value);)
    if (omitted == nullptr || !crib_json_span_equals_any (key, omitted))
      crib_json_copy_member (out, key, value);
}

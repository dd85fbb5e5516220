/* The JSON scanner and the text functions under it. */
#include "base/json-span.h"

#include "base/json-comments.h"
#include "base/utf8.h"

static void
check_string (CribSpan json)
{
  g_autoptr (GBytes) text = crib_json_span_unquote (json);
  g_autoptr (GString) quoted = g_string_new (nullptr);

  if (text == nullptr)
    return;

  CribSpan whole = crib_span_from_bytes (text);
  gsize half = crib_utf8_count_utf16 (whole) / 2;
  g_assert_true (crib_utf8_is_valid (whole));
  g_assert_true (crib_utf8_is_valid (crib_utf8_get_head (whole, half)));
  g_assert_cmpuint (crib_utf8_count_utf16 (crib_utf8_get_tail (whole, half)), <=, half);

  crib_json_append_quoted (quoted, whole);
  g_autoptr (GBytes) again = crib_json_span_unquote (crib_span_from_gstring (quoted));
  g_assert_true (g_bytes_equal (text, again));
}

static void
check_value (CribSpan json, int depth)
{
  CribJsonSpanIter iter = crib_json_span_iterate (json);
  gint64 number;

  check_string (json);
  crib_json_span_get_integer (json, &number);
  crib_json_span_get_member (json, "id");
  for (CribSpan key, value; depth < 4 && crib_json_span_next (&iter, &key, &value);)
    {
      g_assert_true (crib_json_span_is_valid (value));
      check_string (key);
      check_value (value, depth + 1);
    }
}

int
LLVMFuzzerTestOneInput (const guint8 *data, size_t size)
{
  CribSpan json = { (const char *) data, size };
  g_autoptr (GString) blanked = g_string_new_len (json.data, (gssize) size);

  /* Valid JSON has no comment and no trailing comma. */
  crib_json_blank_comments (blanked);
  if (crib_json_span_is_valid (json))
    g_assert (memcmp (blanked->str, data, size) == 0);
  check_value (json, 0);
  return 0;
}

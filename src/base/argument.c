#include "base/argument.h"

#include "base/error.h"
#include "base/json-span.h"
#include "base/utf8.h"

static constexpr gsize KEY_PREVIEW_UNITS = 80;

bool
crib_argument_is_omitted (CribSpan json)
{
  return crib_json_span_get_type (json) <= CRIB_JSON_NULL
         || crib_json_span_equals_string (json, "");
}

/* The content of a string, without the white space around it; any other value as it is. */
static CribSpan
strip_quotes (CribSpan json)
{
  if (crib_json_span_get_type (json) != CRIB_JSON_STRING || json.length < 2)
    return json;
  return crib_utf8_trim ((CribSpan){ json.data + 1, json.length - 2 });
}

bool
crib_argument_read_number (CribSpan json, double *value)
{
  CribSpan literal = strip_quotes (json);

  if (crib_argument_is_omitted (json))
    return true;
  if (crib_json_span_get_type (literal) != CRIB_JSON_NUMBER || !crib_json_span_is_valid (literal))
    return false;

  g_autofree char *digits = crib_span_dup (literal);
  *value = g_ascii_strtod (digits, nullptr);
  return true;
}

bool
crib_argument_read_integer (CribSpan json, gint64 minimum, gint64 *value)
{
  return crib_argument_is_omitted (json)
         || (crib_json_span_get_integer (strip_quotes (json), value) && *value >= minimum);
}

bool
crib_argument_read_boolean (CribSpan json, bool *value)
{
  if (crib_argument_is_omitted (json))
    return true;

  CribSpan literal = strip_quotes (json);
  g_autofree char *word = g_ascii_strdown (literal.data, (gssize) literal.length);
  *value = g_str_equal (word, "true") || g_str_equal (word, "1");
  return *value || g_str_equal (word, "false") || g_str_equal (word, "0");
}

bool
crib_argument_check_keys (CribSpan arguments,
                          const char *function,
                          const char *const *names,
                          GError **error)
{
  CribJsonSpanIter iter = crib_json_span_iterate (arguments);

  for (CribSpan key, value; iter.is_object && crib_json_span_next (&iter, &key, &value);)
    {
      g_autofree char *name = crib_json_span_dup_string (key);

      if (name == nullptr || g_strv_contains (names, name) || crib_argument_is_omitted (value))
        continue;

      g_autoptr (GString) preview = g_string_new (nullptr);
      g_autofree char *expected = g_strjoinv (", ", (char **) names);
      crib_utf8_append_preview (preview, crib_span (name), KEY_PREVIEW_UNITS);
      return crib_set_error_invalid (error, "%s has no parameter \"%s\". Its parameters are: %s.",
                                     function, preview->str, expected);
    }
  return true;
}

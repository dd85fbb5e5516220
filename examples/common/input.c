#include "common/input.h"

#include "base/json-span.h"
#include "common/text-utils.h"
#include "common/tool.h"

#include <math.h>
#include <stdio.h>

constexpr int MAX_INPUT_MB = 8;

char *
input_read_text (GError **error)
{
  g_autoptr (GString) text = g_string_new (nullptr);
  const gsize limit = (gsize) MAX_INPUT_MB << 20;
  char buffer[16384];

  while (text->len <= limit && !feof (stdin) && !ferror (stdin))
    g_string_append_len (text, buffer, (gssize) fread (buffer, 1, sizeof buffer, stdin));

  if (ferror (stdin))
    tool_fail_errno (error, "standard input");
  else if (text->len > limit)
    crib_set_error_invalid (error, "input must be at most %d MB", MAX_INPUT_MB);
  else if (!g_utf8_validate_len (text->str, text->len, nullptr))
    crib_set_error_invalid (error, "input must be UTF-8 text");
  else
    return g_string_free (g_steal_pointer (&text), false);
  return nullptr;
}

/* Whether any object in @json has a duplicate key. The parser keeps the last value, whereas a user
 * who approves the call would read the first.
 */
static bool
has_duplicate_key (CribSpan json)
{
  g_autoptr (GHashTable) keys = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr);
  CribJsonSpanIter iter = crib_json_span_iterate (json);
  CribSpan key, value;

  while (crib_json_span_next (&iter, &key, &value))
    if ((iter.is_object && !g_hash_table_add (keys, crib_json_span_dup_string (key)))
        || has_duplicate_key (value))
      return true;
  return false;
}

json_object *
input_parse (const char *text, GError **error)
{
  CribSpan json = crib_span (text);
  bool is_json = crib_json_span_is_valid (json);

  if (is_json && crib_json_span_get_type (json) != CRIB_JSON_OBJECT)
    {
      crib_set_error_invalid (error, "input must be a JSON object");
      return nullptr;
    }

  g_autoptr (json_object) input = crib_json_parse (json, error);
  if (input == nullptr)
    g_prefix_error (error, "input must be valid JSON: ");
  else if (!is_json)
    crib_set_error_invalid (error, "input must be valid JSON: build it with JSON.stringify");
  else if (has_duplicate_key (json))
    crib_set_error_invalid (error, "input must not contain a duplicate key");
  else
    return g_steal_pointer (&input);
  return nullptr;
}

static bool G_GNUC_PRINTF (3, 4)
  set_type_error (const InputField *field, GError **error, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  g_autofree char *expectation = g_strdup_vprintf (format, args);
  va_end (args);
  return crib_set_error_invalid (error, "%s must be %s%s", field->name, expectation,
                                 field->required ? "" : " when provided");
}

static bool
bind_text (const InputField *field, json_object *value, GError **error)
{
  bool is_string = json_object_is_type (value, json_type_string);
  g_autofree char *text = g_utf8_make_valid (is_string ? json_object_get_string (value) : "", -1);

  if (is_string
      && strlen (json_object_get_string (value)) < (gsize) json_object_get_string_len (value))
    return set_type_error (field, error, "free of NUL characters");

  text_normalize (text);
  if (field->choices != nullptr && !g_strv_contains (field->choices, text))
    {
      g_autofree char *choices = g_strjoinv ("\" or \"", (GStrv) field->choices);
      return set_type_error (field, error, "\"%s\"", choices);
    }
  if (!is_string || (*text == '\0' && !field->may_be_empty))
    return set_type_error (field, error, field->may_be_empty ? "a string" : "a non-empty string");

  /* json-c 0.16 leaks a string's buffer when it is set to "". */
  if (*text != '\0')
    json_object_set_string (value, text);
  *field->text = *text != '\0' ? json_object_get_string (value) : "";
  return true;
}

static bool
bind_number (const InputField *field, json_object *value, GError **error)
{
  bool is_number =
    json_object_is_type (value, json_type_int) || json_object_is_type (value, json_type_double);
  double number = is_number ? json_object_get_double (value) : NAN;

  if (field->number != nullptr)
    {
      *field->number = number;
      return isfinite (number) || set_type_error (field, error, "a finite number");
    }
  if (!(number >= (double) field->minimum && number <= (double) field->maximum)
      || number != (double) (gint64) number)
    return set_type_error (field, error,
                           "an integer from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT,
                           field->minimum, field->maximum);
  *field->integer = (gint64) number;
  return true;
}

static bool
bind_field (const InputField *field, json_object *value, GError **error)
{
  if (field->text != nullptr)
    return bind_text (field, value, error);
  if (field->integer != nullptr || field->number != nullptr)
    return bind_number (field, value, error);
  if (field->boolean != nullptr)
    {
      *field->boolean = json_object_get_boolean (value);
      return json_object_is_type (value, json_type_boolean)
             || set_type_error (field, error, "a boolean");
    }
  if (field->array != nullptr)
    {
      *field->array = value;
      return json_object_is_type (value, json_type_array)
             || set_type_error (field, error, "an array");
    }
  *field->object = value;
  return json_object_is_type (value, json_type_object)
         || set_type_error (field, error, "an object");
}

bool
input_bind_known (json_object *object, const InputField *fields, GError **error)
{
  for (const InputField *field = fields; field->name != nullptr; field++)
    {
      json_object *value = json_object_object_get (object, field->name);

      if ((value != nullptr || field->required) && !bind_field (field, value, error))
        return false;
    }
  return true;
}

bool
input_bind (json_object *object, const InputField *fields, GError **error)
{
  g_autoptr (GString) unknown = g_string_new (nullptr);
  guint unknown_count = 0;

  if (!json_object_is_type (object, json_type_object))
    return crib_set_error_invalid (error, "must be a JSON object");

  json_object_object_foreach (object, name, value)
    {
      const InputField *field = fields;

      while (field->name != nullptr && !g_str_equal (field->name, name))
        field++;
      if (field->name == nullptr)
        g_string_append_printf (unknown, "%s%s", unknown_count++ > 0 ? ", " : "", name);
      (void) value;
    }
  if (unknown_count > 0)
    return crib_set_error_invalid (error, "unknown field%s: %s", unknown_count > 1 ? "s" : "",
                                   unknown->str);
  return input_bind_known (object, fields, error);
}

json_object *
input_read (const InputField *fields, GError **error)
{
  g_autofree char *text = input_read_text (error);
  g_autoptr (json_object) input =
    text != nullptr ? input_parse (text_normalize (text), error) : nullptr;

  return input != nullptr && input_bind (input, fields, error) ? g_steal_pointer (&input) : nullptr;
}

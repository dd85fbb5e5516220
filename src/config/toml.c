#include "config/toml.h"

#include "base/error.h"
#include "base/utf8.h"

#define BARE_KEY G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-"

constexpr guint MAX_KEY_PARTS = 32;

/* Returns the end of the basic, literal or multi-line string that starts at @cursor. */
static const char *
skip_string (const char *cursor, const char *end)
{
  const char *delimiter = *cursor == '"' ? "\"\"\"" : "'''";
  const gsize width = end - cursor >= 3 && memcmp (cursor, delimiter, 3) == 0 ? 3 : 1;

  for (cursor += width; (gsize) (end - cursor) >= width; cursor++)
    if (*cursor == '\\' && *delimiter == '"' && cursor + 1 < end)
      cursor++;
    else if (memcmp (cursor, delimiter, width) == 0)
      {
        /* The content of a multi-line string can end in quotes. */
        for (cursor += width; width == 3 && cursor < end && *cursor == *delimiter;)
          cursor++;
        return cursor;
      }
  return end;
}

/* toml++ limits the nesting of values, but a long dotted key would overflow its stack. */
static const char *
find_deep_key (CribSpan text)
{
  const char *end = text.data + text.length;
  guint dot_count = 0;

  for (const char *cursor = text.data; cursor < end;)
    if (*cursor == '"' || *cursor == '\'')
      cursor = skip_string (cursor, end);
    else if (*cursor == '#')
      cursor = memchr (cursor, '\n', (gsize) (end - cursor)) ?: end;
    else
      {
        dot_count =
          *cursor == '\n' || *cursor == '=' || *cursor == ',' ? 0 : dot_count + (*cursor == '.');
        if (dot_count == MAX_KEY_PARTS)
          return cursor;
        cursor++;
      }
  return nullptr;
}

/* Rejects input for which toml++ would crash or give an unclear error. */
static bool
validate_text (CribSpan text, const char *path, GError **error)
{
  const char *invalid;
  bool is_utf8 = g_utf8_validate_len (text.data, text.length, &invalid);
  guint line = 1;

  if (is_utf8 && (invalid = find_deep_key (text)) == nullptr)
    return true;
  for (const char *cursor = text.data; cursor < invalid; cursor++)
    line += *cursor == '\n';
  if (is_utf8)
    return crib_set_error_invalid (error, "%s:%u: a key has too many dots: it may have %u parts",
                                   path, line, MAX_KEY_PARTS);
  return crib_set_error_invalid (error, "%s:%u: this is not UTF-8 text. Save the file as UTF-8",
                                 path, line);
}

/* Returns the remedy for toml++'s message @cause. The library has no error codes. */
static const char *
get_remedy (const char *cause)
{
  static const char *const remedies[][2] = {
    { "escape sequence", ". Double the backslash, or put the text in 'single quotes'" },
    { "expected a comment or whitespace", ". If the text holds a quote, put it in '''three'''" },
    { "unescaped control characters",
      ". Close the quote, or put text of several lines in '''three'''" },
    { "could not determine value type", ". Put text in straight quotes, as in key = \"text\"" },
    { "expected '='", ". This file is TOML: write key = \"text\"" },
    { "saw '`'", ". Remove the Markdown fence" },
    { "saw '\\u00A0'", ". Replace the no-break space with a plain one" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (remedies); i++)
    if (strstr (cause, remedies[i][0]) != nullptr)
      return remedies[i][1];
  return "";
}

const char *
crib_toml_get_newline (CribSpan text)
{
  if (text.length == 0 || memchr (text.data, '\r', text.length) == nullptr)
    return "\n";
  return memchr (text.data, '\n', text.length) != nullptr ? "\r\n" : "\r";
}

json_object *
crib_toml_parse (CribSpan text, const char *path, GError **error)
{
  g_autofree char *cause = nullptr;
  g_autofree char *normalized = nullptr;
  guint line;

  if (g_str_equal (crib_toml_get_newline (text), "\r"))
    text.data = normalized = g_strdelimit (crib_span_dup (text), "\r", '\n');
  if (!validate_text (text, path, error))
    return nullptr;

  json_object *root = crib_toml_parse_tree (text.data, text.length, &line, &cause);
  if (root == nullptr)
    crib_set_error_invalid (error, "%s:%u: %s%s", path, line, cause, get_remedy (cause));
  return root;
}

const CribTomlRange *
crib_toml_get_range (json_object *value)
{
  return json_object_get_userdata (value);
}

bool
crib_toml_set_error (GError **error, const char *path, json_object *value, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  g_autofree char *message = g_strdup_vprintf (format, args);
  va_end (args);

  return crib_set_error_invalid (error, "%s:%u: %s", path,
                                 value != nullptr ? crib_toml_get_range (value)->begin.line : 1,
                                 message);
}

bool
crib_toml_check_keys (json_object *table,
                      const char *const *known,
                      const char *noun,
                      const char *path,
                      GError **error)
{
  g_autoptr (GString) unknown = g_string_new (nullptr);
  json_object *first = nullptr;
  guint count = 0;

  if (table == nullptr)
    return true;
  json_object_object_foreach (table, key, value)
    {
      if (g_strv_contains (known, key) || ++count > 10)
        continue;

      g_autofree char *suggestion = crib_suggest_names (key, known, 1);

      g_string_append (unknown, first != nullptr ? ", " : "");
      crib_utf8_append_preview (unknown, crib_span (key), 60);
      if (suggestion != nullptr)
        g_string_append_printf (unknown, " (did you mean %s?)", suggestion);
      if (first == nullptr
          || crib_toml_get_range (value)->begin.line < crib_toml_get_range (first)->begin.line)
        first = value;
    }
  if (first == nullptr)
    return true;

  g_autofree char *known_list = g_strjoinv (", ", (GStrv) known);
  return crib_toml_set_error (error, path, first, "unknown %s%s: %s. The %ss are %s", noun,
                              count > 1 ? "s" : "", unknown->str, noun, known_list);
}

bool
crib_toml_get_integer (json_object *value, gint64 min, gint64 max, gint64 *integer)
{
  gint64 number = json_object_get_int64 (value);

  /* TOML parses 6e4 as a float; accept any float with an integer value. */
  if (!json_object_is_type (value, json_type_int)
      && !(json_object_is_type (value, json_type_double)
           && json_object_get_double (value) == (double) number))
    return false;
  if (number < min || number > max)
    return false;
  *integer = number;
  return true;
}

const char *
crib_toml_get_string (json_object *value)
{
  if (!json_object_is_type (value, json_type_string))
    return nullptr;

  const char *string = json_object_get_string (value);
  return strlen (string) == (gsize) json_object_get_string_len (value) ? string : nullptr;
}

GStrv
crib_toml_dup_strings (json_object *value)
{
  if (!json_object_is_type (value, json_type_array))
    return nullptr;

  gsize length = json_object_array_length (value);
  g_auto (GStrv) strings = g_new0 (char *, length + 1);

  for (gsize i = 0; i < length; i++)
    {
      strings[i] = g_strdup (crib_toml_get_string (json_object_array_get_idx (value, i)));
      if (strings[i] == nullptr)
        return nullptr;
    }
  return g_steal_pointer (&strings);
}

void
crib_toml_append_key (GString *out, const char *const *keys)
{
  for (gsize i = 0; keys[i] != nullptr; i++)
    {
      g_autoptr (json_object) quoted = json_object_new_string (keys[i]);

      g_string_append (out, i > 0 ? "." : "");
      if (keys[i][0] != '\0' && keys[i][strspn (keys[i], BARE_KEY)] == '\0')
        g_string_append (out, keys[i]);
      else
        crib_toml_append_value (out, quoted);
    }
}

void
crib_toml_append_pair (GString *out, const char *const *keys, json_object *value)
{
  crib_toml_append_key (out, keys);
  crib_toml_append_value (g_string_append (out, " = "), value);
}

void
crib_toml_append_value (GString *out, json_object *value)
{
  if (json_object_is_type (value, json_type_array))
    {
      g_string_append_c (out, '[');
      for (gsize i = 0; i < json_object_array_length (value); i++)
        crib_toml_append_value (g_string_append (out, i > 0 ? ", " : ""),
                                json_object_array_get_idx (value, i));
      g_string_append_c (out, ']');
    }
  else if (json_object_is_type (value, json_type_object))
    {
      guint count = 0;

      g_string_append_c (out, '{');
      json_object_object_foreach (value, key, member)
        crib_toml_append_pair (g_string_append (out, count++ > 0 ? ", " : " "),
                               (const char *[]){ key, nullptr }, member);
      g_string_append (out, " }");
    }
  else
    {
      /* A JSON scalar is valid TOML, except that TOML requires DEL to be escaped. */
      g_autoptr (GString) scalar = g_string_new (crib_json_print (value));

      g_string_replace (scalar, "\x7F", "\\u007F", 0);
      g_string_append (out, scalar->str);
    }
}

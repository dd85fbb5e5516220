#include "frontmatter.h"

#include "base/json-span.h"
#include "common/text-utils.h"

/* Returns the text after `@key:` on @line, or nullptr if the line has another key. */
static const char *
skip_key (const char *line, const char *key)
{
  if (!g_str_has_prefix (line, key))
    return nullptr;

  const char *cursor = line + strlen (key);
  cursor += strspn (cursor, " \t");
  return *cursor == ':' ? cursor + 1 + strspn (cursor + 1, " \t") : nullptr;
}

static bool
is_end_of_value (const char *cursor)
{
  cursor += strspn (cursor, " \t");
  return *cursor == '\0' || *cursor == '#';
}

/* Both unquote functions return nullptr unless @text is exactly one quoted string. */

static char *
unquote_single (const char *text)
{
  g_autoptr (GString) value = g_string_new (nullptr);

  for (const char *cursor = text + 1; *cursor != '\0'; cursor++)
    {
      if (*cursor == '\'' && *++cursor != '\'')
        return is_end_of_value (cursor) ? g_strdup (value->str) : nullptr;
      g_string_append_c (value, *cursor);
    }
  return nullptr;
}

static char *
unquote_double (const char *text)
{
  for (const char *cursor = text + 1; *cursor != '\0';
       cursor += cursor[0] == '\\' && cursor[1] != '\0' ? 2 : 1)
    if (*cursor == '"')
      return is_end_of_value (cursor + 1) ? crib_json_span_dup_string (crib_span (text)) : nullptr;
  return nullptr;
}

static char *
read_scalar (const char *first_line, GStrv following)
{
  bool is_block = (*first_line == '|' || *first_line == '>')
                  && is_end_of_value (first_line + 1 + strspn (first_line + 1, "+-123456789"));
  g_autoptr (GString) joined = g_string_new (is_block ? "" : first_line);

  for (GStrv line = following; *line != nullptr && (**line == '\0' || g_ascii_isspace (**line));
       line++)
    g_string_append_printf (joined, " %s", *line);

  const char *text = text_collapse_whitespace (joined->str);
  if (is_block)
    return g_strdup (text);

  char *quoted = *text == '"'    ? unquote_double (text)
                 : *text == '\'' ? unquote_single (text)
                                 : nullptr;
  if (quoted != nullptr)
    return text_collapse_whitespace (quoted);

  const char *comment = strstr (text, " # ");
  return comment != nullptr ? g_strndup (text, (gsize) (comment - text)) : g_strdup (text);
}

char *
frontmatter_dup_value (GStrv lines, const char *key)
{
  for (GStrv line = lines; *line != nullptr; line++)
    {
      const char *first_line = skip_key (*line, key);

      if (first_line != nullptr)
        return read_scalar (first_line, line + 1);
    }
  return nullptr;
}

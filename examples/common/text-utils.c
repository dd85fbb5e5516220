#include "common/text-utils.h"

#include "base/error.h"
#include "base/utf8.h"

#include <string.h>

char *
text_load_file (const char *path, GError **error)
{
  g_autofree char *text = nullptr;
  gsize length = 0;

  if (!g_file_test (path, G_FILE_TEST_IS_REGULAR)) /* a FIFO may never reach EOF */
    crib_set_error_failed (error, "%s is missing or not a regular file", path);
  else if (!g_file_get_contents (path, &text, &length, error))
    return nullptr;
  else if (!g_utf8_validate_len (text, length, nullptr))
    crib_set_error_invalid (error, "the file is not UTF-8 text; save it as UTF-8");
  else
    return g_strdelimit (text_normalize (g_steal_pointer (&text)), "\r", '\n');
  return nullptr;
}

char *
text_normalize (char *text)
{
  CribSpan trimmed = crib_utf8_trim (crib_span (text));
  char *destination = text;

  for (const char *cursor = trimmed.data; cursor < trimmed.data + trimmed.length; cursor++)
    if (cursor[0] != '\r' || cursor[1] != '\n')
      *destination++ = *cursor;
  *destination = '\0';
  return text;
}

char *
text_collapse_whitespace (char *text)
{
  char *destination = text;

  for (const char *cursor = text_normalize (text); *cursor != '\0'; cursor++)
    if (!g_ascii_isspace (*cursor))
      *destination++ = *cursor;
    else if (!g_ascii_isspace (cursor[1]))
      *destination++ = ' ';
  *destination = '\0';
  return text;
}

bool
text_truncate (GString *text, gsize max_bytes, const char *marker)
{
  if (text->len <= max_bytes)
    return false;

  gsize prefix_length = max_bytes - MIN (max_bytes, strlen (marker));
  while (prefix_length > 0 && (text->str[prefix_length] & 0xC0) == 0x80)
    prefix_length--;
  g_string_append (g_string_truncate (text, prefix_length), marker);
  return true;
}

char *
text_dup_prefix (const char *text, gsize max_utf16_length, const char *marker)
{
  CribSpan prefix = crib_utf8_get_head (crib_span (text), max_utf16_length);

  return g_strdup_printf ("%.*s%s", (int) prefix.length, text, text[prefix.length] ? marker : "");
}

/* Returns the end of @line if it contains only @delimiter, otherwise nullptr. */
static const char *
skip_delimiter_line (const char *line, const char *delimiter)
{
  if (strncmp (line, delimiter, strlen (delimiter)) != 0)
    return nullptr;

  const char *end = line + strlen (delimiter);
  end += strspn (end, " \t");
  return *end == '\n' || *end == '\0' ? end : nullptr;
}

const char *
text_skip_frontmatter (const char *text, gsize *length)
{
  for (const char *cursor = skip_delimiter_line (text, "---"); cursor != nullptr && *cursor == '\n';
       cursor = strchr (cursor + 1, '\n'))
    {
      const char *end = skip_delimiter_line (cursor + 1, cursor[1] == '.' ? "..." : "---");

      if (end == nullptr)
        continue;
      if (length != nullptr)
        *length = (gsize) (cursor - text);
      return end + strspn (end, "\n");
    }
  return nullptr;
}

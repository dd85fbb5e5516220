#include "base/json-comments.h"

/* Returns the end of the comment that starts at @cursor, or @cursor if none does. */
static char *
skip_comment (char *cursor)
{
  if (cursor[0] == '/' && cursor[1] == '/')
    return cursor + strcspn (cursor, "\r\n");

  char *terminator = cursor[0] == '/' && cursor[1] == '*' ? strstr (cursor + 2, "*/") : nullptr;
  return terminator != nullptr ? terminator + 2 : cursor;
}

/* Returns the closing quote of the string that starts at @cursor, or the last byte of the text. */
static char *
find_closing_quote (char *cursor)
{
  while (cursor[1] != '\0' && *++cursor != '"')
    cursor += cursor[0] == '\\' && cursor[1] != '\0';
  return cursor;
}

void
crib_json_blank_comments (GString *text)
{
  char *last_token = nullptr;

  for (char *cursor = text->str; *cursor != '\0'; cursor++)
    {
      char *comment_end = skip_comment (cursor);

      for (char *byte = cursor; byte < comment_end; byte++)
        if (*byte != '\r' && *byte != '\n')
          *byte = ' ';
      if (cursor[0] == '/' && cursor[1] == '*')
        return;
      if (*cursor == '"')
        cursor = find_closing_quote (cursor);
      else if ((*cursor == '}' || *cursor == ']') && last_token != nullptr && *last_token == ',')
        *last_token = ' ';
      if (!g_ascii_isspace (*cursor))
        last_token = cursor;
    }
}

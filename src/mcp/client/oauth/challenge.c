#include "mcp/client/oauth/challenge.h"

#include <string.h>

#define SPACE " \t"

bool
crib_oauth_is_printable (const char *text)
{
  const char *cursor = text;

  while (g_ascii_isprint (*cursor))
    cursor++;
  return cursor > text && *cursor == '\0';
}

/* Reads up to the first of @delimiters, and advances @cursor. */
static char *
read_token (const char **cursor, const char *delimiters)
{
  char *token = g_strndup (*cursor, strcspn (*cursor, delimiters));

  *cursor += strlen (token);
  return token;
}

/* Servers also send URLs and scopes without quotes, so an unquoted value is not checked. */
static char *
read_value (const char **cursor)
{
  if (**cursor != '"')
    return read_token (cursor, SPACE ",");

  GString *value = g_string_new (nullptr);
  const char *next = *cursor + 1;
  for (; *next != '\0' && *next != '"'; next++)
    {
      next += next[0] == '\\' && next[1] != '\0';
      g_string_append_c (value, *next);
    }
  *cursor = next + (*next == '"');
  return g_string_free (value, false);
}

static char **
find_parameter (CribChallenge *challenge, const char *name)
{
  if (g_ascii_strcasecmp (name, "resource_metadata") == 0)
    return &challenge->resource_metadata;
  if (g_ascii_strcasecmp (name, "scope") == 0)
    return &challenge->scope;
  return g_ascii_strcasecmp (name, "error") == 0 ? &challenge->error : nullptr;
}

CribChallenge
crib_challenge_parse (const char *header)
{
  CribChallenge challenge = {};
  const char *cursor = header ?: "";
  bool is_bearer = false;

  while (*(cursor += strspn (cursor, SPACE ",")) != '\0')
    {
      g_autofree char *name = read_token (&cursor, SPACE ",=");

      cursor += strspn (cursor, SPACE);
      if (*cursor != '=')
        {
          is_bearer = g_ascii_strcasecmp (name, "Bearer") == 0;
          continue;
        }
      cursor += 1 + strspn (cursor + 1, SPACE);

      g_autofree char *value = read_value (&cursor);
      char **parameter = is_bearer ? find_parameter (&challenge, name) : nullptr;
      if (parameter != nullptr && *parameter == nullptr && crib_oauth_is_printable (value))
        *parameter = g_steal_pointer (&value);
    }
  return challenge;
}

void
crib_challenge_clear (CribChallenge *challenge)
{
  g_clear_pointer (&challenge->resource_metadata, g_free);
  g_clear_pointer (&challenge->scope, g_free);
  g_clear_pointer (&challenge->error, g_free);
}

bool
crib_challenge_is_step_up (const CribChallenge *challenge)
{
  return g_strcmp0 (challenge->error, "insufficient_scope") == 0;
}

#include "catalog/identifier.h"

static bool
is_identifier_char (char c)
{
  return g_ascii_isalnum (c) || c == '_' || c == '$';
}

bool
crib_identifier_is_valid (const char *name)
{
  const char *end = name;

  while (is_identifier_char (*end))
    end++;
  return end > name && *end == '\0' && !g_ascii_isdigit (name[0]);
}

char *
crib_identifier_from_name (const char *name)
{
  if (crib_identifier_is_valid (name))
    return g_strdup (name);

  GString *identifier = g_string_new (name[0] == '\0' || g_ascii_isdigit (name[0]) ? "_" : "");
  for (const char *cursor = name; *cursor != '\0'; cursor = g_utf8_find_next_char (cursor, nullptr))
    g_string_append_c (identifier, is_identifier_char (*cursor) ? *cursor : '_');
  return g_string_free (identifier, false);
}

#include "base/name-matching.h"

#include <string.h>

#define MCP_PREFIX "mcp__"

static const char *
skip_punctuation (const char *cursor)
{
  while (g_ascii_ispunct (*cursor) || g_ascii_isspace (*cursor))
    cursor++;
  return cursor;
}

/* Returns what follows the last letter or digit of @prefix in @text, or nullptr on a mismatch. */
static const char *
skip_prefix (const char *text, const char *prefix)
{
  if (*skip_punctuation (prefix) == '\0')
    return nullptr;
  while (*(prefix = skip_punctuation (prefix)) != '\0')
    {
      text = skip_punctuation (text);
      if (g_ascii_tolower (*text++) != g_ascii_tolower (*prefix++))
        return nullptr;
    }
  return text;
}

static const char *
skip_mcp_prefix (const char *name)
{
  return g_str_has_prefix (name, MCP_PREFIX) ? name + strlen (MCP_PREFIX) : name;
}

bool
crib_name_is_equivalent (const char *a, const char *b)
{
  const char *rest = skip_prefix (a, b);

  return rest != nullptr && *skip_punctuation (rest) == '\0';
}

bool
crib_name_is_abbreviation (const char *spelling, const char *name)
{
  return crib_name_is_equivalent (spelling, name)
         || crib_name_is_equivalent (spelling, skip_mcp_prefix (name));
}

/* Whether @rest, which may be nullptr, follows the whole name of a namespace. */
static bool
is_at_separator (const char *rest)
{
  return rest != nullptr
         && (*rest == '\0' || *rest == '.' || *rest == '/' || g_str_has_prefix (rest, "__"));
}

/* mcp__db_prod__query is not in mcp__db, but mcp_db_prod_query may be. */
bool
crib_name_is_in_namespace (const char *spelling, const char *group)
{
  const char *rest = skip_prefix (spelling, group);

  return is_at_separator (rest) || (rest != nullptr && strstr (spelling, "__") == nullptr)
         || is_at_separator (skip_prefix (spelling, skip_mcp_prefix (group)));
}

int
crib_name_compare (const void *a, const void *b)
{
  return strcmp (*(const char *const *) a, *(const char *const *) b);
}

#include "config/env-file.h"

#include "base/error.h"
#include "base/utf8.h"

/* Matches one assignment, comment or blank line. A quoted value may span lines. */
#define LINE                                                                                       \
  "[ \\t]*+(?:(?:export[ \\t]+)?(?<name>[\\w.-]++)[ \\t]*+=[ \\t]*+"                               \
  "(?:\"(?<escaped>(?:[^\"\\\\]++|\\\\[\\s\\S])*+)\"|'(?<literal>[^']*+)'"                         \
  "|(?![\"'])(?<literal>(?:[^ \\t\\r\\n#]|(?<![ \\t])#|[ \\t]++(?![#\\r\\n]|\\z))*+)))?"           \
  "[ \\t]*+(?:#[^\\n]*+)?\\r?(?:\\n|\\z)"

static char *
dup_value (const GMatchInfo *match)
{
  g_autofree char *escaped = g_match_info_fetch_named (match, "escaped");

  if (escaped == nullptr || escaped[0] == '\0')
    return g_match_info_fetch_named (match, "literal") ?: g_strdup ("");

  GString *value = g_string_new (nullptr);
  for (const char *cursor = escaped; *cursor != '\0'; cursor++)
    if (*cursor == '\\' && strchr ("nr\"\\", cursor[1]) != nullptr)
      {
        cursor++;
        g_string_append_c (value, *cursor == 'n' ? '\n' : *cursor == 'r' ? '\r' : *cursor);
      }
    else
      g_string_append_c (value, *cursor);
  return g_string_free (value, false);
}

GStrv
crib_env_file_parse (CribSpan text, GError **error)
{
  g_autoptr (GRegex) regex =
    g_regex_new (LINE, G_REGEX_DUPNAMES | G_REGEX_RAW | G_REGEX_ANCHORED, 0, nullptr);
  g_autoptr (GStrvBuilder) pairs = g_strv_builder_new ();
  guint line_number = 1;

  text = crib_utf8_skip_bom (text);
  if (text.length > 0 && memchr (text.data, '\0', text.length) != nullptr)
    {
      crib_set_error_invalid (error, "it is UTF-16 or binary, not UTF-8");
      return nullptr;
    }
  for (int offset = 0, end; (gsize) offset < text.length;)
    {
      g_autoptr (GMatchInfo) match = nullptr;

      if (!g_regex_match_full (regex, text.data, (gssize) text.length, offset, 0, &match, nullptr))
        {
          crib_set_error_invalid (error, "line %u is not NAME=value", line_number);
          return nullptr;
        }

      g_autofree char *name = g_match_info_fetch_named (match, "name");
      g_autofree char *value = dup_value (match);
      if (name != nullptr && name[0] != '\0')
        g_strv_builder_add_many (pairs, name, value, nullptr);
      for (g_match_info_fetch_pos (match, 0, nullptr, &end); offset < end; offset++)
        line_number += text.data[offset] == '\n';
    }
  return g_strv_builder_end (pairs);
}

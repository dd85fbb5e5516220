#include "catalog/comment.h"

#include "base/utf8.h"

static constexpr gsize MAX_COMMENT_UTF16_LENGTH = 4000;
static constexpr gsize MAX_CONSTRAINT_UTF16_LENGTH = 120;

#define ELLIPSIS "…"

/* Returns @text on one line, truncated to @utf16_length, with control characters escaped. */
static char *
flatten_text (const char *text, gsize utf16_length)
{
  g_autofree char *valid = g_utf8_make_valid (text, -1);
  g_autoptr (GString) line = g_string_new (nullptr);

  for (const char *cursor = valid; *cursor != '\0'; cursor = g_utf8_next_char (cursor))
    if (!g_unichar_isspace (g_utf8_get_char (cursor)))
      g_string_append_len (line, cursor, g_utf8_next_char (cursor) - cursor);
    else if (line->len > 0 && line->str[line->len - 1] != ' ')
      g_string_append_c (line, ' ');

  GString *flat = g_string_new (nullptr);
  crib_utf8_append_preview (flat, crib_span (g_strchomp (line->str)), utf16_length);
  return g_string_free (flat, false);
}

/* Returns the length of the whole sentences within the first @max_bytes of the longer @line. */
static gsize
measure_sentences (const char *line, gsize max_bytes)
{
  for (gsize length = max_bytes; length > 0; length--)
    {
      CribSpan head = { line, length };

      if ((line[length] == ' ' && strchr (".!?", line[length - 1]) != nullptr
           && !g_ascii_islower (line[length + 1]) && !crib_span_has_suffix (head, "e.g."))
          || crib_span_has_suffix (head, "。"))
        return length;
    }
  return 0;
}

char *
crib_comment_abridge_text (const char *text, gsize max_bytes, bool *is_abridged)
{
  g_autofree char *line = flatten_text (text, G_MAXINT);

  if (strlen (line) <= max_bytes)
    return g_steal_pointer (&line);
  *is_abridged = true;

  gsize length = measure_sentences (line, max_bytes);
  if (length > 0 || max_bytes <= strlen (ELLIPSIS))
    return g_strndup (line, length);

  *g_utf8_find_prev_char (line, line + max_bytes - strlen (ELLIPSIS) + 1) = '\0';
  char *last_space = strrchr (line, ' ');
  if (last_space != nullptr && (gsize) (last_space - line) > max_bytes / 2)
    *last_space = '\0';
  return g_strconcat (line, ELLIPSIS, nullptr);
}

void
crib_comment_append_lines (GString *out, const char *text)
{
  for (const char *cursor = text; *cursor != '\0'; cursor += *cursor == '\n')
    {
      g_autofree char *line = g_strndup (cursor, strcspn (cursor, "\n"));
      g_autofree char *flat = flatten_text (line, G_MAXINT);

      if (*flat != '\0')
        g_string_append_printf (out, "// %s\n", flat);
      cursor += strlen (line);
    }
}

char *
crib_comment_annotate_type (const char *type, const char *comment)
{
  g_autofree char *flat = flatten_text (comment, MAX_COMMENT_UTF16_LENGTH);
  g_autoptr (GString) escaped = g_string_new (flat);

  g_string_replace (escaped, "*/", "*\\/", 0);
  return escaped->len > 0 ? g_strdup_printf ("/* %s */ %s", escaped->str, type) : g_strdup (type);
}

char *
crib_comment_from_schema (json_object *schema, gsize max_bytes, bool *is_abridged)
{
  static const char *const keywords[] = {
    "default",          "format",    "pattern",   "minimum",  "maximum",  "exclusiveMinimum",
    "exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems", "deprecated",
  };
  const char *description = crib_json_get_string (schema, "description") ?: "";
  g_autofree char *flat = max_bytes == G_MAXSIZE
                            ? flatten_text (description, MAX_COMMENT_UTF16_LENGTH)
                            : crib_comment_abridge_text (description, max_bytes, is_abridged);
  GString *comment = g_string_new (flat);
  bool has_constraints = false;

  for (gsize i = 0; i < G_N_ELEMENTS (keywords); i++)
    {
      json_object *value = json_object_object_get (schema, keywords[i]);

      /* Zod adds the bounds of a safe integer to every integer. */
      if (value == nullptr || g_str_has_suffix (crib_json_print (value), "9007199254740991"))
        continue;
      if (strlen (crib_json_print (value)) > max_bytes / 3)
        {
          *is_abridged = true;
          continue;
        }

      g_autofree char *constraint =
        flatten_text (crib_json_print (value), MAX_CONSTRAINT_UTF16_LENGTH);
      g_string_append (comment, has_constraints ? ", " : comment->len > 0 ? " (" : "(");
      g_string_append_printf (comment, "%s %s", keywords[i], constraint);
      has_constraints = true;
    }
  if (has_constraints)
    g_string_append_c (comment, ')');
  return g_string_free (comment, false);
}

#include "base/utf8.h"

#define HIGH_BITS G_GUINT64_CONSTANT (0x8080808080808080)
#define BOM "\uFEFF"
constexpr int VALIDATION_CHUNK_SIZE = 16; /* bytes that GLib validates between two ASCII scans */
constexpr int MAX_NAME_LENGTH = 128;
constexpr int BLOCK_SIZE = 64; /* bytes, which the compiler counts with vector instructions */

static gsize
count_ascii_prefix (CribSpan text)
{
  gsize offset = 0;

  for (guint64 words[4]; offset + sizeof words <= text.length; offset += sizeof words)
    {
      memcpy (words, text.data + offset, sizeof words);
      if ((words[0] | words[1] | words[2] | words[3]) & HIGH_BITS)
        break;
    }
  while (offset < text.length && (guchar) text.data[offset] < 0x80)
    offset++;
  return offset;
}

static gsize
count_valid_prefix (CribSpan text)
{
  const char *end = text.data + text.length;
  const char *cursor = text.data;

  while ((cursor += count_ascii_prefix ((CribSpan){ cursor, (gsize) (end - cursor) })) < end)
    {
      const char *start = cursor;

      /* GLib also stops at a NUL or a character split by the chunk. The next iteration resolves
       * both.
       */
      g_utf8_validate_len (start, (gsize) MIN (end - start, VALIDATION_CHUNK_SIZE), &cursor);
      if (cursor == start)
        break;
    }
  return (gsize) (cursor - text.data);
}

bool
crib_utf8_is_ascii (CribSpan text)
{
  return count_ascii_prefix (text) == text.length;
}

bool
crib_utf8_is_valid (CribSpan text)
{
  return text.length == 0 || count_valid_prefix (text) == text.length;
}

CribSpan
crib_utf8_skip_bom (CribSpan text)
{
  gsize length = strlen (BOM);

  if (!crib_span_has_prefix (text, BOM))
    return text;
  return (CribSpan){ text.data + length, text.length - length };
}

GBytes *
crib_utf8_make_valid (GBytes *bytes)
{
  CribSpan rest = crib_span_from_bytes (bytes);
  gsize valid_length = count_valid_prefix (rest);

  if (valid_length == rest.length)
    return g_bytes_ref (bytes);

  GString *out = g_string_sized_new (rest.length + 2);
  for (; valid_length < rest.length; valid_length = count_valid_prefix (rest))
    {
      crib_span_append (out, (CribSpan){ rest.data, valid_length });
      g_string_append (out, "\uFFFD");
      rest = (CribSpan){ rest.data + valid_length + 1, rest.length - valid_length - 1 };
    }
  crib_span_append (out, rest);
  return g_string_free_to_bytes (out);
}

/* The UTF-16 units of the character that starts with @byte; none for a continuation byte. */
static inline gsize
count_utf16_units (char byte)
{
  return (((guchar) byte & 0xC0) != 0x80) + ((guchar) byte >= 0xF0);
}

gsize
crib_utf8_count_utf16 (CribSpan text)
{
  gsize utf16_length = count_ascii_prefix (text);
  gsize offset = utf16_length;

  for (; offset + BLOCK_SIZE <= text.length; offset += BLOCK_SIZE)
    {
      guint8 in_block = 0;

      for (gsize i = 0; i < BLOCK_SIZE; i++)
        in_block += count_utf16_units (text.data[offset + i]);
      utf16_length += in_block;
    }
  for (; offset < text.length; offset++)
    utf16_length += count_utf16_units (text.data[offset]);
  return utf16_length;
}

CribSpan
crib_utf8_get_head (CribSpan text, gsize utf16_length)
{
  gsize end = 0;

  while (end < text.length && count_utf16_units (text.data[end]) <= utf16_length)
    utf16_length -= count_utf16_units (text.data[end++]);
  return (CribSpan){ text.data, end };
}

CribSpan
crib_utf8_get_tail (CribSpan text, gsize utf16_length)
{
  gsize start = text.length;

  for (gsize offset = text.length;
       offset > 0 && count_utf16_units (text.data[offset - 1]) <= utf16_length; offset--)
    if (count_utf16_units (text.data[offset - 1]) > 0)
      {
        utf16_length -= count_utf16_units (text.data[offset - 1]);
        start = offset - 1;
      }
  return (CribSpan){ text.data + start, text.length - start };
}

static bool
is_bidi_control (gunichar c)
{
  return (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

static void
append_escaped (GString *out, CribSpan text, bool keep_layout)
{
  for (const char *cursor = text.data; cursor < text.data + text.length;
       cursor = g_utf8_next_char (cursor))
    {
      gunichar c = g_utf8_get_char (cursor);

      if (c == '\n')
        g_string_append (out, keep_layout ? "\n" : "\\n");
      else if (c == '\t')
        g_string_append (out, keep_layout ? "\t" : "\\t");
      else if (g_unichar_iscntrl (c) || is_bidi_control (c))
        g_string_append_printf (out, "\\u%04x", c);
      else
        g_string_append_unichar (out, c);
    }
}

void
crib_utf8_append_preview (GString *out, CribSpan text, gsize utf16_length)
{
  CribSpan head = crib_utf8_get_head (text, utf16_length);

  append_escaped (out, head, false);
  if (head.length < text.length)
    g_string_append (out, "…");
}

void
crib_utf8_append_printable (GString *out, CribSpan text)
{
  append_escaped (out, text, true);
}

/* The Damerau-Levenshtein distance. Neither name is longer than MAX_NAME_LENGTH. */
static gsize
compute_edit_distance (CribSpan a, CribSpan b)
{
  gsize rows[3][MAX_NAME_LENGTH + 1];

  for (gsize j = 0; j <= b.length; j++)
    rows[0][j] = j;
  for (gsize i = 1; i <= a.length; i++)
    {
      gsize *row = rows[i % 3];
      const gsize *above = rows[(i + 2) % 3];

      row[0] = i;
      for (gsize j = 1; j <= b.length; j++)
        {
          gsize changed = above[j - 1] + (a.data[i - 1] != b.data[j - 1]);

          row[j] = MIN (changed, MIN (above[j], row[j - 1]) + 1);
          if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
            row[j] = MIN (row[j], rows[(i + 1) % 3][j - 2] + 1);
        }
    }
  return rows[a.length % 3][b.length];
}

/* Returns @name without case and separators, so that readFile matches read_file. */
static CribSpan
fold_name (const char *name, char buffer[MAX_NAME_LENGTH + 1])
{
  gsize length = 0;

  for (; *name != '\0' && length < MAX_NAME_LENGTH; name++)
    if (*name != '_' && *name != '-')
      buffer[length++] = g_ascii_tolower (*name);
  buffer[length] = '\0';
  return (CribSpan){ buffer, length };
}

typedef struct
{
  const char *name;
  gsize distance;
} Suggestion;

static int
compare_suggestions (gconstpointer a, gconstpointer b)
{
  return (int) ((const Suggestion *) a)->distance - (int) ((const Suggestion *) b)->distance;
}

char *
crib_suggest_names (const char *word, const char *const *candidates, guint max_count)
{
  char buffers[2][MAX_NAME_LENGTH + 1];
  CribSpan typed = fold_name (word, buffers[0]);
  g_autoptr (GArray) suggestions = g_array_new (false, false, sizeof (Suggestion));

  for (; *candidates != nullptr; candidates++)
    {
      CribSpan name = fold_name (*candidates, buffers[1]);
      Suggestion suggestion = { *candidates, compute_edit_distance (typed, name) };
      bool is_substring = MIN (typed.length, name.length) >= 3
                          && (strstr (name.data, typed.data) || strstr (typed.data, name.data));

      if (is_substring || suggestion.distance <= MAX (1, typed.length / 3))
        g_array_append_val (suggestions, suggestion);
    }
  if (suggestions->len == 0)
    return nullptr;

  GString *list = g_string_new (nullptr);
  g_array_sort (suggestions, compare_suggestions);
  for (guint i = 0; i < MIN (suggestions->len, max_count); i++)
    g_string_append_printf (list, "%s%s", i > 0 ? ", " : "",
                            g_array_index (suggestions, Suggestion, i).name);
  return g_string_free (list, false);
}

static bool
is_space (const char *cursor)
{
  gunichar character = g_utf8_get_char (cursor);

  return g_unichar_isspace (character) || character == '\v' || character == 0xFEFF;
}

CribSpan
crib_utf8_trim_end (CribSpan text)
{
  while (text.length > 0 && is_space (g_utf8_prev_char (text.data + text.length)))
    text.length = (gsize) (g_utf8_prev_char (text.data + text.length) - text.data);
  return text;
}

CribSpan
crib_utf8_trim (CribSpan text)
{
  text = crib_utf8_trim_end (text);
  while (text.length > 0 && is_space (text.data))
    {
      const char *next = g_utf8_next_char (text.data);

      text = (CribSpan){ next, text.length - (gsize) (next - text.data) };
    }
  return text;
}

#include "chunker.h"

#include "base/utf8.h"

constexpr gsize MIN_CHUNK_BYTES = 700; /* unless the file or a very long line ends the chunk */
constexpr gsize MAX_SCOPE_LENGTH = 120;

/* The cost of starting a chunk at a line is its indentation plus these penalties. */
constexpr guint MID_PARAGRAPH_COST = 16;
constexpr guint CONTINUATION_COST = 64;

/* A non-blank line, or a part of a line that exceeds MAX_CHUNK_BYTES. */
typedef struct
{
  const char *start, *end;
  guint number;
  guint indentation;
  guint split_cost;
} Line;

static bool
starts_with_bracket (const Line *line)
{
  return strchr ("{})]", line->start[line->indentation]) != nullptr;
}

/* Matches a Markdown heading, or the underline of a reStructuredText heading. */
static bool
is_heading (const Line *line)
{
  return g_str_has_prefix (line->start + strspn (line->start, "#"), " ")
           ? line->start[0] == '#'
           : strspn (line->start, "=-~") >= 3;
}

static guint
compute_split_cost (const Line *line, const Line *previous)
{
  bool follows_blank_line = line->number > previous->number + 1;
  bool follows_block = line->indentation < previous->indentation
                       || (line->indentation == 0 && previous->start[0] == '}');

  if (starts_with_bracket (line) || is_heading (previous))
    return line->indentation + CONTINUATION_COST;
  return line->indentation
         + (follows_blank_line ? 0
            : follows_block    ? MID_PARAGRAPH_COST / 2
                               : MID_PARAGRAPH_COST);
}

/* Returns the end of the line at @start, or a character boundary within MAX_CHUNK_BYTES. */
static const char *
find_line_end (const char *start)
{
  const char *end = start;

  while (*end != '\0' && *end != '\n' && (gsize) (end - start) < MAX_CHUNK_BYTES)
    end++;
  while ((*end & 0xc0) == 0x80)
    end--;
  return end;
}

static GArray *
parse_lines (const char *text)
{
  GArray *lines = g_array_new (false, false, sizeof (Line));

  for (guint number = 1; *text != '\0';)
    {
      Line line = { text, find_line_end (text), number };

      while (text + line.indentation < line.end && g_ascii_isspace (text[line.indentation]))
        line.indentation++;
      if (text + line.indentation < line.end)
        {
          if (lines->len > 0)
            line.split_cost =
              compute_split_cost (&line, &g_array_index (lines, Line, lines->len - 1));
          g_array_append_val (lines, line);
        }
      number += *line.end == '\n';
      text = line.end + (*line.end == '\n');
    }
  return lines;
}

/* Returns the first line after the chunk that starts at @first: the earliest one with the lowest
 * cost among those that keep the chunk's size within bounds.
 */
static const Line *
find_chunk_end (const Line *first, const Line *end)
{
  const Line *best = nullptr, *line = first + 1;

  for (; line < end; line++)
    {
      if ((gsize) (line->start - first->start) >= MIN_CHUNK_BYTES
          && (best == nullptr || line->split_cost < best->split_cost))
        best = line;
      if ((gsize) (line->end - first->start) > MAX_CHUNK_BYTES)
        return best ?: line;
    }

  /* The remaining lines fit. They are split only if the last chunk would be large enough too. */
  return best != nullptr && (gsize) (end[-1].end - best->start) >= MIN_CHUNK_BYTES ? best : end;
}

GArray *
split_into_chunks (const char *text)
{
  g_autoptr (GArray) lines = parse_lines (text);
  GArray *chunks = g_array_new (false, false, sizeof (Chunk));
  CribSpan scope = crib_span ("");

  for (guint index = 0; index < lines->len;)
    {
      const Line *first = &g_array_index (lines, Line, index);
      const Line *end = find_chunk_end (first, first + (lines->len - index));
      Chunk chunk = {
        .text = { first->start, (gsize) (end[-1].end - first->start) },
        .scope =
          first->indentation > 0 ? crib_utf8_get_head (scope, MAX_SCOPE_LENGTH) : crib_span (""),
        .first_line = first->number,
        .last_line = end[-1].number,
      };

      g_array_append_val (chunks, chunk);
      for (const Line *line = first; line < end; line++, index++)
        if (g_ascii_isalpha (line->start[0]))
          scope = (CribSpan){ line->start, (gsize) (line->end - line->start) };
    }
  return chunks;
}

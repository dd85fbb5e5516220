#include "script/source-location.h"

#include "base/utf8.h"

static constexpr gsize WINDOW_UTF16_LENGTH = 80;
static constexpr gsize BRIEF_UTF16_LENGTH = 40;

static CribSpan
make_span (const char *start, const char *end)
{
  return (CribSpan){ start, (gsize) (end - start) };
}

static CribSpan
get_line_at (CribSpan code, const char *start)
{
  const char *end = start;

  while (end < code.data + code.length && *end != '\n' && *end != '\r')
    end++;
  return make_span (start, end);
}

/* Returns false on the last line. */
static bool
advance_line (CribSourceLocation *location, CribSpan code)
{
  const char *end = code.data + code.length;
  const char *position = location->line.data + location->line.length;

  if (position == end)
    return false;
  position += position[0] == '\r' && position + 1 < end && position[1] == '\n' ? 2 : 1;
  location->line = get_line_at (code, position);
  location->line_number++;
  return true;
}

CribSourceLocation
crib_source_location_find (CribSpan code, guint line_number, guint column)
{
  CribSourceLocation location = { 1, get_line_at (code, code.data), nullptr };

  while (location.line_number != line_number)
    if (!advance_line (&location, code))
      return (CribSourceLocation){ line_number, CRIB_SPAN_NONE, nullptr };
  if (column > 0)
    location.position = location.line.data + crib_utf8_get_head (location.line, column - 1).length;
  return location;
}

CribSourceLocation
crib_source_location_from_pointer (CribSpan code, const char *position)
{
  CribSourceLocation location = { 1, get_line_at (code, code.data), nullptr };

  while (position > location.line.data + location.line.length && advance_line (&location, code))
    ;
  location.position = MAX (position, location.line.data);
  return location;
}

CribSpan
crib_source_location_get_window (const CribSourceLocation *location, gsize utf16_length)
{
  if (location->position == nullptr)
    return crib_utf8_get_head (location->line, utf16_length * 2);

  CribSpan before =
    crib_utf8_get_tail (make_span (location->line.data, location->position), utf16_length);
  CribSpan after = make_span (location->position, location->line.data + location->line.length);
  return (CribSpan){ before.data, before.length + crib_utf8_get_head (after, utf16_length).length };
}

static void
append_position (GString *out, const CribSourceLocation *location)
{
  g_string_append_printf (out, "line %u", location->line_number);
  if (location->position != nullptr)
    g_string_append_printf (
      out, ":%zu", crib_utf8_count_utf16 (make_span (location->line.data, location->position)) + 1);
}

/* Appends the window without its indentation. Returns the offset of the position in @out. */
static gsize
append_source (GString *out, const CribSourceLocation *location, gsize utf16_length)
{
  CribSpan window = crib_source_location_get_window (location, utf16_length);
  const char *start = window.data, *end = window.data + window.length;

  if (start > location->line.data)
    g_string_append (out, "…");
  while (start < end && start != location->position && g_ascii_isspace (*start))
    start++;

  const char *position = location->position ?: start;
  crib_utf8_append_preview (out, make_span (start, position), G_MAXINT);
  gsize offset = out->len;
  crib_utf8_append_preview (out, make_span (position, end), G_MAXINT);
  if (end < location->line.data + location->line.length)
    g_string_append (out, "…");
  return offset;
}

void
crib_source_location_append (GString *out, const CribSourceLocation *location, const char *label)
{
  append_position (out, location);
  g_string_append_printf (out, "%s\n  ", label);

  gsize start = out->len;
  gsize offset = append_source (out, location, WINDOW_UTF16_LENGTH);
  int width = 0;

  for (const char *position = out->str + start; position < out->str + offset;
       position = g_utf8_next_char (position))
    width += 1 + g_unichar_iswide (g_utf8_get_char (position))
             - g_unichar_iszerowidth (g_utf8_get_char (position));
  if (location->position != nullptr)
    g_string_append_printf (out, "\n  %*s^", width, "");
}

void
crib_source_location_append_brief (GString *out, const CribSourceLocation *location)
{
  append_position (out, location);
  g_string_append (out, ": ");
  append_source (out, location, BRIEF_UTF16_LENGTH);
}

#include "mcp/protocol/line-framing.h"

#include "base/utf8.h"

constexpr gsize EXCERPT_BYTES = 256;
constexpr gsize EARLY_FLUSH_BYTES = 4096;
constexpr gsize MAX_DISCARDED_BYTES = (gsize) 256 << 20;

struct CribLineStream
{
  CribPipe *pipe;
  const CribLineStreamHandler *handler; /* nullptr once it is closed or freed */
  gpointer data;
  gsize limit;

  GString *partial; /* the incomplete line, or nullptr; above the limit, only its head and tail */
  gsize length;     /* of the incomplete line, including discarded bytes */
};

static void
append_chunk (CribLineStream *lines, CribSpan chunk)
{
  if (lines->partial == nullptr)
    lines->partial = g_string_new (nullptr);
  crib_span_append (lines->partial, chunk);
  lines->length += chunk.length;
  if (lines->length > lines->limit && lines->partial->len > 2 * EXCERPT_BYTES)
    g_string_erase (lines->partial, EXCERPT_BYTES,
                    (gssize) (lines->partial->len - 2 * EXCERPT_BYTES));
}

static void
deliver_line (CribLineStream *lines, CribSpan line, bool is_too_long)
{
  if (is_too_long)
    {
      gsize excerpt_length = MIN (EXCERPT_BYTES, line.length);

      lines->handler->on_overflow (
        (CribSpan){ line.data, excerpt_length },
        (CribSpan){ line.data + line.length - excerpt_length, excerpt_length }, lines->data);
      return;
    }
  line = crib_utf8_skip_bom (line);
  if (line.length > 0 && line.data[line.length - 1] == '\r')
    line.length--;
  if (line.length > 0)
    lines->handler->on_line (line, lines->data);
}

static void
end_line (CribLineStream *lines, CribSpan last_chunk)
{
  if (lines->partial == nullptr)
    {
      deliver_line (lines, last_chunk, last_chunk.length > lines->limit);
      return;
    }
  append_chunk (lines, last_chunk);

  g_autoptr (GString) line = g_steal_pointer (&lines->partial);
  bool is_too_long = lines->length > lines->limit;
  lines->length = 0;
  deliver_line (lines, crib_span_from_gstring (line), is_too_long);
}

static void
on_closed (gpointer data)
{
  CribLineStream *lines = g_rc_box_acquire (data);

  if (lines->handler != nullptr)
    end_line (lines, crib_span (""));
  if (lines->handler != nullptr)
    g_steal_pointer (&lines->handler)->on_closed (lines->data);
  g_rc_box_release (lines);
}

static gsize
on_data (CribSpan input, gpointer data)
{
  CribLineStream *lines = g_rc_box_acquire (data);
  const char *end = input.data + input.length;

  for (const char *cursor = input.data; cursor < end && lines->handler != nullptr;)
    {
      const char *newline = memchr (cursor, '\n', (gsize) (end - cursor));

      if (newline == nullptr)
        {
          append_chunk (lines, (CribSpan){ cursor, (gsize) (end - cursor) });
          break;
        }
      end_line (lines, (CribSpan){ cursor, (gsize) (newline - cursor) });
      cursor = newline + 1;
    }
  if (lines->length > lines->limit + MAX_DISCARDED_BYTES)
    on_closed (lines);
  g_rc_box_release (lines);
  return input.length;
}

CribLineStream *
crib_line_stream_new (int in_fd,
                      int out_fd,
                      gsize limit,
                      const CribLineStreamHandler *handler,
                      gpointer data)
{
  static const CribPipeHandler pipe_handler = { on_data, on_closed };
  CribLineStream *lines = g_rc_box_new (CribLineStream);

  *lines =
    (CribLineStream){ crib_pipe_new (in_fd, out_fd, &pipe_handler, lines), handler, data, limit };
  return lines;
}

void
crib_line_stream_flatten (GString *json)
{
  for (char *cursor = json->str; (cursor = strpbrk (cursor, "\r\n")) != nullptr;)
    *cursor = ' ';
}

void
crib_line_stream_write (CribLineStream *lines, GString *json)
{
  crib_line_stream_flatten (json);

  g_autoptr (GBytes) line = g_string_free_to_bytes (g_string_append_c (json, '\n'));
  gsize previous_backlog = crib_pipe_get_backlog (lines->pipe);
  crib_pipe_write_bytes (lines->pipe, line);

  /* An early flush lets the peer process the first lines while the rest are generated. */
  if (previous_backlog < EARLY_FLUSH_BYTES
      && crib_pipe_get_backlog (lines->pipe) >= EARLY_FLUSH_BYTES)
    crib_pipe_flush (lines->pipe);
}

CribPipe *
crib_line_stream_get_pipe (CribLineStream *lines)
{
  return lines->pipe;
}

void
crib_line_stream_free (CribLineStream *lines)
{
  crib_pipe_free (lines->pipe);
  if (lines->partial != nullptr)
    g_string_free (g_steal_pointer (&lines->partial), true);
  lines->handler = nullptr;
  g_rc_box_release (lines);
}

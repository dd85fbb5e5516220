#include "mcp/protocol/sse.h"

#include "base/utf8.h"

struct CribSse
{
  gsize limit;
  CribSseFunc on_event, on_endpoint;
  gpointer data;

  GString *line;
  bool is_first_line;
  bool is_after_cr; /* if so, a following LF is part of the same line ending */

  GString *event;               /* its data lines, each followed by LF */
  CribSseFunc on_current_event; /* by its type; nullptr skips it */
  char *next_id, *last_id;
  gint64 retry_ms;
};

CribSse *
crib_sse_new (gsize limit, CribSseFunc on_event, gpointer data)
{
  CribSse *sse = g_new (CribSse, 1);

  *sse = (CribSse){
    .limit = limit,
    .on_event = on_event,
    .on_current_event = on_event,
    .data = data,
    .line = g_string_new (nullptr),
    .is_first_line = true,
    .event = g_string_new (nullptr),
    .retry_ms = -1,
  };
  return sse;
}

void
crib_sse_set_endpoint_func (CribSse *sse, CribSseFunc on_endpoint)
{
  sse->on_endpoint = on_endpoint;
}

void
crib_sse_free (CribSse *sse)
{
  g_string_free (sse->line, true);
  g_string_free (sse->event, true);
  g_free (sse->next_id);
  g_free (sse->last_id);
  g_free (sse);
}

static void
discard_event (CribSse *sse)
{
  g_string_truncate (sse->event, 0);
  sse->on_current_event = sse->on_event;
  g_clear_pointer (&sse->next_id, g_free);
}

static void
end_event (CribSse *sse)
{
  if (sse->next_id != nullptr)
    {
      g_free (sse->last_id);
      sse->last_id = g_steal_pointer (&sse->next_id);
    }
  if (sse->event->len > 1 && sse->on_current_event != nullptr)
    sse->on_current_event ((CribSpan){ sse->event->str, sse->event->len - 1 }, sse->data);
  discard_event (sse);
}

/* @value is followed by NUL. */
static void
set_field (CribSse *sse, CribSpan name, CribSpan value)
{
  guint64 number;

  if (crib_span_equals (name, "data"))
    {
      crib_span_append (sse->event, value);
      g_string_append_c (sse->event, '\n');
    }
  else if (crib_span_equals (name, "event"))
    sse->on_current_event = value.length == 0 || crib_span_equals (value, "message") ? sse->on_event
                            : crib_span_equals (value, "endpoint") ? sse->on_endpoint
                                                                   : nullptr;
  else if (crib_span_equals (name, "id") && strlen (value.data) == value.length)
    {
      g_free (sse->next_id);
      sse->next_id = crib_span_dup (value);
    }
  else if (crib_span_equals (name, "retry")
           && g_ascii_string_to_unsigned (value.data, 10, 0, G_MAXINT, &number, nullptr))
    sse->retry_ms = (gint64) number;
}

static void
end_line (CribSse *sse)
{
  const char *start = sse->line->str, *end = start + sse->line->len;

  if (sse->is_first_line)
    start = crib_utf8_skip_bom (crib_span_from_gstring (sse->line)).data;
  sse->is_first_line = false;

  const char *colon = memchr (start, ':', (gsize) (end - start));
  const char *value = colon != nullptr ? colon + 1 + (colon[1] == ' ') : end;
  if (start == end)
    end_event (sse);
  else
    set_field (sse, (CribSpan){ start, (gsize) ((colon != nullptr ? colon : end) - start) },
               (CribSpan){ value, (gsize) (end - value) });
  g_string_truncate (sse->line, 0);
}

bool
crib_sse_feed (CribSse *sse, CribSpan chunk)
{
  for (const char *cursor = chunk.data, *end = cursor + chunk.length; cursor < end;)
    {
      const char *line_end = cursor += sse->is_after_cr && *cursor == '\n';

      while (line_end < end && *line_end != '\n' && *line_end != '\r')
        line_end++;
      g_string_append_len (sse->line, cursor, line_end - cursor);
      if (sse->line->len + sse->event->len > sse->limit)
        return false;
      sse->is_after_cr = line_end < end && *line_end == '\r';
      if (line_end == end)
        break;
      end_line (sse);
      cursor = line_end + 1;
    }
  return true;
}

void
crib_sse_restart (CribSse *sse)
{
  discard_event (sse);
  g_string_truncate (sse->line, 0);
  sse->is_first_line = true;
  sse->is_after_cr = false;
}

const char *
crib_sse_get_last_id (CribSse *sse)
{
  return sse->last_id != nullptr && sse->last_id[0] != '\0' ? sse->last_id : nullptr;
}

gint64
crib_sse_get_retry_ms (CribSse *sse)
{
  return sse->retry_ms;
}

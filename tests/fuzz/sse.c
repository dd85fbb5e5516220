/* Fuzzes the SSE parser: the events must not depend on the chunk size. */
#include "mcp/protocol/sse.h"

constexpr gsize LIMIT = 200;

static void
on_event (CribSpan event, gpointer events)
{
  g_assert_cmpuint (event.length, >, 0);
  g_assert_cmpuint (event.length, <=, LIMIT);
  g_assert_null (memchr (event.data, '\r', event.length));
  crib_span_append (events, event);
  g_string_append_c (events, '\r');
}

static GString *
read_in_chunks (CribSpan stream, gsize chunk_size)
{
  GString *events = g_string_new (nullptr);
  g_autoptr (CribSse) sse = crib_sse_new (LIMIT, on_event, events);
  bool is_within_limit = true;

  for (gsize offset = 0; offset < stream.length && is_within_limit; offset += chunk_size)
    is_within_limit = crib_sse_feed (
      sse, (CribSpan){ stream.data + offset, MIN (chunk_size, stream.length - offset) });

  /* The id is sent in the Last-Event-ID header. */
  const char *id = crib_sse_get_last_id (sse) != nullptr ? crib_sse_get_last_id (sse) : "";
  g_assert_null (strpbrk (id, "\r\n"));
  g_string_append_printf (events, "%d %s %" G_GINT64_FORMAT, is_within_limit, id,
                          crib_sse_get_retry_ms (sse));
  return events;
}

int
LLVMFuzzerTestOneInput (const guint8 *data, size_t size)
{
  if (size == 0)
    return 0;

  CribSpan stream = { (const char *) data + 1, size - 1 };
  g_autoptr (GString) whole = read_in_chunks (stream, size);
  g_autoptr (GString) chunked = read_in_chunks (stream, 1 + (gsize) data[0] % 16);
  g_assert_true (g_string_equal (whole, chunked));
  return 0;
}

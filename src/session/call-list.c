#include "session/call-list.h"

#include "base/json-writer.h"
#include "base/redact.h"
#include "base/utf8.h"

constexpr guint MAX_RUNNING_CALLS = 32;
constexpr guint MAX_ENDED_CALLS = 200;
constexpr gsize MAX_INPUT_LENGTH = 200;
constexpr gsize MAX_ERROR_LENGTH = 300;
constexpr gsize MAX_TAIL_LENGTH = 1024;

/* Only this much of a text is searched for secrets, so that the time is independent of its size. */
constexpr gsize HEAD_WINDOW_LENGTH = 2048;
constexpr gsize TAIL_WINDOW_BYTES = 16384;

static void
write_head (GString *out,
            const char *key,
            const CribValue *value,
            gsize max_length,
            const CribRedactor *redactor)
{
  CribSpan text = crib_value_get_span (value);
  CribSpan window = crib_utf8_get_head (text, HEAD_WINDOW_LENGTH);
  g_autoptr (GString) redacted = g_string_new (nullptr);

  if (window.length < text.length)
    window = crib_redactor_trim_partial_secret (redactor, window);
  crib_redact_append_text (redacted, redactor, window,
                           value->kind == CRIB_VALUE_ERROR ? CRIB_SECRET_LIKELY
                                                           : CRIB_SECRET_CERTAIN);

  gsize length = crib_utf8_get_head (crib_span_from_gstring (redacted), max_length).length;
  if (length < redacted->len)
    g_string_append (g_string_truncate (redacted, length), "…");
  crib_json_write_text (out, key, crib_span_from_gstring (redacted));
}

/* Writes the end of @stream, which may be any bytes and may end in the middle of a secret. */
static void
write_tail (GString *out, CribSpan stream, const CribRedactor *redactor)
{
  gsize window_length = MIN (stream.length, TAIL_WINDOW_BYTES);
  g_autofree char *window =
    g_utf8_make_valid (stream.data + stream.length - window_length, (gssize) window_length);
  CribSpan text = crib_redactor_trim_partial_secret (redactor, crib_span (window));
  g_autoptr (GArray) secrets = crib_redactor_find_secrets (redactor, text, CRIB_SECRET_LIKELY);
  g_autoptr (GString) redacted = g_string_new (nullptr);
  gsize start = text.length - crib_utf8_get_tail (text, MAX_TAIL_LENGTH).length;

  /* The tail must not start within a secret, whose remainder would not be recognized. */
  for (guint i = 0; i < secrets->len; i++)
    if (g_array_index (secrets, CribRange, i).end > start)
      start = MIN (start, g_array_index (secrets, CribRange, i).start);
  crib_redact_append_text (redacted, redactor, (CribSpan){ text.data + start, text.length - start },
                           CRIB_SECRET_LIKELY);
  crib_json_write_text (out, nullptr, crib_span_from_gstring (redacted));
}

static void
write_output (GString *out, CribCall *call, const CribRedactor *redactor)
{
  CribStreams streams = crib_call_peek_output (call);

  crib_json_begin_array (out, "output");
  if (streams.out.length > 0)
    write_tail (out, streams.out, redactor);
  if (streams.err.length > 0)
    write_tail (out, streams.err, redactor);
  crib_json_end_array (out);
}

/* @call is nullptr if @entry has ended. */
static void
write_call (GString *out, const CribCallEntry *entry, CribCall *call, const CribRedactor *redactor)
{
  gint64 end_time = call != nullptr ? g_get_monotonic_time () : entry->end_time;
  bool is_asking = call != nullptr && crib_call_has_open_prompt (call);

  crib_json_begin_object (out, nullptr);
  crib_json_write_integer (out, "index", (gint64) entry->index);
  crib_json_write_string (out, "tool", entry->tool);
  write_head (out, "input", &entry->input, MAX_INPUT_LENGTH, redactor);
  crib_json_write_string (out, "state",
                          is_asking ? "asking" : crib_status_get_name (entry->status));
  crib_json_write_integer (out, "ms", (end_time - entry->start_time) / G_TIME_SPAN_MILLISECOND);
  if (call != nullptr)
    write_output (out, call, redactor);
  else if (entry->status == CRIB_STATUS_FAILED)
    write_head (out, "error", &entry->result, MAX_ERROR_LENGTH, redactor);
  crib_json_end_object (out);
}

void
crib_call_list_write_json (GString *out,
                           const CribRecord *record,
                           const GArray *running_calls,
                           guint64 skipped_count,
                           const CribRedactor *redactor)
{
  guint running_count = running_calls != nullptr ? MIN (running_calls->len, MAX_RUNNING_CALLS) : 0;
  guint ended_count = 0;

  g_return_if_fail (skipped_count <= record->n_ended);

  crib_json_begin_object (out, nullptr);
  crib_json_begin_array (out, "calls");
  for (guint i = 0; i < running_count; i++)
    {
      const CribRunningCall *running = &g_array_index (running_calls, CribRunningCall, i);

      write_call (out, running->entry, running->call, redactor);
    }
  for (GList *link = record->calls.tail; link != nullptr && ended_count < MAX_ENDED_CALLS;
       link = link->prev)
    if (((CribCallEntry *) link->data)->end_rank > skipped_count)
      {
        write_call (out, link->data, nullptr, redactor);
        ended_count++;
      }
  crib_json_end_array (out);
  crib_json_write_integer (out, "endedCount", (gint64) record->n_ended);
  crib_json_write_integer (
    out, "omittedCount", (gint64) (record->n_calls - skipped_count - running_count - ended_count));
  crib_json_end_object (out);
}

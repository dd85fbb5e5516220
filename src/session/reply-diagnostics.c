#include "session/reply-diagnostics.h"

#include "base/json-span.h"
#include "base/redact.h"
#include "base/utf8.h"

constexpr gsize MAX_LISTED_CALLS = 10;
constexpr gsize MAX_PREVIEW_LENGTH = 80;
constexpr gsize MAX_STDERR_GROUPS = 4;
constexpr gsize MAX_EXCERPT_LENGTH = 240;

void
crib_diagnostics_add_line (GString *out, const char *format, ...)
{
  va_list args;

  if (out->len > 0)
    g_string_append_c (out, '\n');
  va_start (args, format);
  g_string_append_vprintf (out, format, args);
  va_end (args);
}

static const char *
get_plural_suffix (guint64 count)
{
  return count == 1 ? "" : "s";
}

static void
append_preview (GString *out, const CribValue *value, const CribRedactor *redactor)
{
  g_auto (CribValue) redacted = crib_redact_value (redactor, value);
  const char *quote = value->kind == CRIB_VALUE_TEXT ? "\"" : "";

  crib_utf8_append_preview (g_string_append (out, quote), crib_value_get_span (&redacted),
                            MAX_PREVIEW_LENGTH);
  g_string_append (out, quote);
}

/* Whether the cell's error, which the reply shows, is the failure of @entry. */
static bool
is_cause_of_error (const CribRecord *record, const CribCallEntry *entry)
{
  CribSpan message = crib_value_get_span (&entry->result);

  return entry->result.kind == CRIB_VALUE_ERROR && record->error != nullptr
         && memmem (record->error, strlen (record->error), message.data, message.length) != nullptr;
}

static void
append_call (GString *out,
             const CribRecord *record,
             const CribCallEntry *entry,
             const CribRedactor *redactor)
{
  const char *outcome =
    entry->result.is_rejection ? "did not run" : crib_status_get_name (entry->status);

  crib_diagnostics_add_line (out, "- %s(", entry->tool);
  append_preview (out, &entry->input, redactor);
  if (entry->status == CRIB_STATUS_TERMINATED)
    g_string_append (out, ") cancelled; it may have had effects");
  else if (entry->result.kind == CRIB_VALUE_NONE || is_cause_of_error (record, entry))
    g_string_append_printf (out, ") %s", outcome);
  else
    {
      g_string_append_printf (out, ") %s: ", outcome);
      append_preview (out, &entry->result, redactor);
    }
  if (entry->is_truncated)
    g_string_append (out, " (too large to keep whole: limit journal_mb)");
}

static void
append_calls (GString *out, const CribRecord *record, const CribRedactor *redactor)
{
  GList *link = record->calls.tail;
  guint64 made_count = record->n_calls - record->n_rejected;

  for (guint listed = 1; listed < MAX_LISTED_CALLS && link != nullptr && link->prev != nullptr;
       listed++)
    link = link->prev;

  crib_diagnostics_add_line (
    out, "%" G_GUINT64_FORMAT " tool call%s already made; recall(\"%s\") has the results.%s",
    made_count, get_plural_suffix (made_count), record->id,
    record->n_calls > MAX_LISTED_CALLS ? " The last:" : "");
  for (; link != nullptr; link = link->next)
    append_call (out, record, link->data, redactor);
}

static void
append_completion_hints (GString *out, const CribRecord *record)
{
  guint64 finished = record->n_calls - record->n_cancelled - record->n_rejected;
  bool is_silent = true;
  gsize count;
  const CribItem *items = crib_output_get_items (record->output, &count);

  for (gsize i = 0; i < count && is_silent; i++)
    is_silent = items[i].kind == CRIB_ITEM_NOTIFICATION;

  if (is_silent && finished > 0)
    crib_diagnostics_add_line (out,
                               "%" G_GUINT64_FORMAT " tool call%s ran and nothing was printed. "
                               "text(await recall(\"%s\")) shows the results without a rerun.",
                               finished, get_plural_suffix (finished), record->id);
  else if (is_silent && record->n_rejected > 0)
    crib_diagnostics_add_line (
      out, "No tool ran and nothing was printed. text(await recall(\"%s\")) shows why.",
      record->id);
  if (is_silent && record->has_tool_calls_in_source && record->n_calls == 0)
    crib_diagnostics_add_line (
      out, "No tool was called and nothing was printed. If the script only defines "
           "a function, call it too, as in `await main()`.");
  else if (is_silent && record->discards_result && record->n_calls == 0)
    crib_diagnostics_add_line (
      out, "Nothing was printed. To see a value, pass it to text() or return it.");
  if (record->n_cancelled > 0)
    crib_diagnostics_add_line (
      out,
      "Cancelled %" G_GUINT64_FORMAT " tool call%s still running when the "
      "script ended. Await every call, and every async function that makes one.",
      record->n_cancelled, get_plural_suffix (record->n_cancelled));
  if (record->dropped_timers)
    crib_diagnostics_add_line (
      out, "A pending timer was dropped when the script ended, so its callback did "
           "not run. Await the code that needs it.");
}

/* Calls of one tool with the same stderr. */
typedef struct
{
  const CribCallEntry *first_call;
  gsize call_count;
} StderrGroup;

static bool
is_in_group (const StderrGroup *group, const CribCallEntry *call)
{
  return call->tool == group->first_call->tool
         && g_bytes_equal (call->result.details, group->first_call->result.details);
}

/* Returns whether the excerpt is truncated. */
static bool
append_stderr_group (GString *out, const StderrGroup *group, const CribRedactor *redactor)
{
  CribSpan details = crib_span_from_bytes (group->first_call->result.details);
  g_autoptr (GBytes) stream =
    crib_json_span_unquote (crib_json_span_get_member (details, "stderr"));
  g_autoptr (GString) redacted = g_string_new (nullptr);

  crib_redact_append_text (redacted, redactor, crib_span_from_bytes (stream), CRIB_SECRET_LIKELY);
  crib_diagnostics_add_line (out, "stderr of %s", group->first_call->tool);
  if (group->call_count > 1)
    g_string_append_printf (out, " (%zu calls)", group->call_count);
  g_string_append (out, ": ");

  CribSpan text = crib_utf8_trim (crib_span_from_gstring (redacted));
  bool is_truncated = crib_utf8_count_utf16 (text) > MAX_EXCERPT_LENGTH;
  if (is_truncated)
    {
      crib_utf8_append_printable (out, crib_utf8_get_head (text, MAX_EXCERPT_LENGTH / 2));
      g_string_append (out, "…");
      text = crib_utf8_get_tail (text, MAX_EXCERPT_LENGTH / 2);
    }
  crib_utf8_append_printable (out, text);
  return is_truncated;
}

/* Summarizes what successful commands wrote to stderr: a line for each of the first few texts. */
static void
append_stderr_summary (GString *out, const CribRecord *record, const CribRedactor *redactor)
{
  StderrGroup groups[MAX_STDERR_GROUPS];
  gsize group_count = 0, omitted_count = 0;
  bool is_truncated = false;

  for (const GList *link = record->calls.head; link != nullptr; link = link->next)
    {
      const CribCallEntry *call = link->data;
      gsize index = 0;

      if (call->status != CRIB_STATUS_COMPLETED
          || crib_json_span_get_member (crib_span_from_bytes (call->result.details), "stderr").data
               == nullptr)
        continue;
      while (index < group_count && !is_in_group (&groups[index], call))
        index++;
      if (index < group_count)
        groups[index].call_count++;
      else if (group_count < MAX_STDERR_GROUPS)
        groups[group_count++] = (StderrGroup){ call, 1 };
      else
        omitted_count++;
    }

  for (gsize i = 0; i < group_count; i++)
    is_truncated |= append_stderr_group (out, &groups[i], redactor);
  if (omitted_count > 0)
    crib_diagnostics_add_line (out, "%zu more call%s wrote to stderr.", omitted_count,
                               get_plural_suffix (omitted_count));
  if (is_truncated || omitted_count > 0)
    crib_diagnostics_add_line (out, "recall(\"%s\") has each call's stderr.", record->id);
}

void
crib_diagnostics_append_record (GString *out,
                                const CribRecord *record,
                                const CribRedactor *redactor)
{
  for (guint i = 0; i < record->call_warnings->len && !record->is_reported; i++)
    crib_diagnostics_add_line (out, "%s", (const char *) record->call_warnings->pdata[i]);
  if (record->output == nullptr)
    crib_diagnostics_add_line (out,
                               "This cell has ended, and its output has left the journal (limit "
                               "journal_mb or client_memory_mb).");
  else if (record->is_reported)
    crib_diagnostics_add_line (out,
                               "This cell ended earlier and has no more output; do not wait for it "
                               "again. recall(\"%s\") has what it printed.",
                               record->id);
  else if (record->status == CRIB_STATUS_COMPLETED)
    append_completion_hints (out, record);
  else if (record->n_calls > record->n_rejected)
    append_calls (out, record, redactor);
  else if (record->n_rejected > 0)
    crib_diagnostics_add_line (out, "No tool ran.");
  if (!record->is_reported)
    append_stderr_summary (out, record, redactor);
  if (!record->is_reported && record->warnings != nullptr)
    crib_diagnostics_add_line (out, "%s", record->warnings);
}

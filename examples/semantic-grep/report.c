#include "report.h"

#include "base/utf8.h"
#include "common/text-utils.h"

constexpr gsize MAX_OUTPUT_BYTES = 45000;
constexpr gsize OMISSION_NOTE_BYTES = 200;
constexpr gsize MIN_SNIPPET_BYTES = 100;
constexpr gsize MAX_NOTE_LENGTH = 1000;

struct Report
{
  GString *matches, *notes;
  guint match_count, omitted_count;
};

Report *
report_new (void)
{
  Report *report = g_new (Report, 1);

  *report = (Report){ g_string_new (nullptr), g_string_new (nullptr) };
  return report;
}

void
report_free (Report *report)
{
  g_string_free (report->matches, true);
  g_string_free (report->notes, true);
  g_free (report);
}

void
report_add_note (Report *report, const char *format, ...)
{
  va_list arguments;

  g_assert (report->match_count == 0);
  va_start (arguments, format);
  g_autofree char *bytes = g_strdup_vprintf (format, arguments);
  va_end (arguments);

  g_autofree char *note = g_utf8_make_valid (bytes, -1);
  crib_utf8_append_preview (g_string_append (report->notes, "\n\n"), crib_span (note),
                            MAX_NOTE_LENGTH);
}

/* Returns a code fence that is longer than any run of backticks in @text. */
static char *
create_fence (const char *text)
{
  gsize max_length = 2;

  for (; (text = strchr (text, '`')) != nullptr; text += strspn (text, "`"))
    max_length = MAX (max_length, strspn (text, "`"));
  return g_strnfill (max_length + 1, '`');
}

void
report_add_match (Report *report, const Match *match)
{
  g_autofree char *text = g_utf8_make_valid (match->text.data, (gssize) match->text.length);
  g_autofree char *path =
    text_collapse_whitespace (g_utf8_make_valid (match->path.data, (gssize) match->path.length));
  g_autofree char *fence = create_fence (text);
  g_autofree char *heading =
    g_strdup_printf ("%s## %u. %s:%" G_GINT64_FORMAT "-%" G_GINT64_FORMAT " score=%.4f\n\n%s%s\n",
                     report->match_count > 0 ? "\n\n" : "", report->match_count + 1, path,
                     match->first_line, match->last_line, match->score, fence, path);
  gsize used_bytes = report->matches->len + strlen (heading) + strlen (fence) + 1
                     + report->notes->len + OMISSION_NOTE_BYTES;

  report->match_count++;
  if (report->omitted_count > 0 || used_bytes + MIN_SNIPPET_BYTES > MAX_OUTPUT_BYTES)
    {
      report->omitted_count++;
      return;
    }

  g_autoptr (GString) snippet = g_string_new (text);
  text_truncate (snippet, MAX_OUTPUT_BYTES - used_bytes, "\n… snippet truncated");
  g_string_append_printf (report->matches, "%s%s\n%s", heading, snippet->str, fence);
}

void
report_append_text (const Report *report, GString *output)
{
  g_string_append (output,
                   report->match_count > 0 ? report->matches->str : "No semantic grep matches.");
  if (report->omitted_count > 0)
    g_string_append_printf (output, "\n\n… %u additional matches omitted.", report->omitted_count);
  g_string_append (output, report->notes->str);
}

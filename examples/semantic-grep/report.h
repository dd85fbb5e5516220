/* report.h: formats matches and notes as Markdown of at most 45,000 bytes. */
#pragma once

#include "base/span.h"

typedef struct Report Report;

typedef struct
{
  CribSpan path, text; /* may be invalid UTF-8 */
  gint64 first_line, last_line;
  double score;
} Match;

[[nodiscard]] Report *report_new (void);
void report_free (Report *report);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Report, report_free)

/* Adds a paragraph that follows the matches. Add all notes first: they reduce the matches' budget.
 */
void report_add_note (Report *report, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* Adds the next match. If it exceeds the remaining budget, it is truncated or counted as omitted.
 */
void report_add_match (Report *report, const Match *match);

void report_append_text (const Report *report, GString *output);

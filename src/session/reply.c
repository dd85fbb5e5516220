#include "session/reply.h"

#include "base/json-writer.h"
#include "base/redact.h"
#include "base/utf8.h"
#include "session/budget.h"
#include "session/images.h"
#include "session/redacted-output.h"
#include "session/reply-diagnostics.h"

#define ERROR_LABEL "Script error:\n"

/* These apply under any budget, so that the cause of a failure is always shown. */
constexpr gsize MIN_ERROR_LENGTH = 300;
constexpr gsize MIN_DIAGNOSTICS_LENGTH = 200;

/* An uncaught error, which the script did not choose to print, must not fill a large budget. */
constexpr gsize MAX_ERROR_LENGTH = 2000;
constexpr gsize MAX_UNRECALLABLE_ERROR_LENGTH = 20'000;

static char *
format_status_line (CribStatus status, const char *cell_id)
{
  if (status == CRIB_STATUS_RUNNING)
    return g_strconcat ("Script running with cell ID ", cell_id, nullptr);
  return g_strconcat ("Script ", crib_status_get_name (status), nullptr);
}

/* Returns nullptr if @record has no error. */
static char *
format_error (const CribRecord *record, const CribRedactor *redactor)
{
  if (record->error == nullptr)
    return nullptr;

  GString *text = g_string_new (ERROR_LABEL);
  crib_redact_append_text (text, redactor, crib_span (record->error), CRIB_SECRET_LIKELY);
  return g_string_free (text, false);
}

static void
append_text (GArray *items, CribSpan text)
{
  CribItem item = { .kind = CRIB_ITEM_TEXT, .content = text };

  if (text.length > 0)
    g_array_append_val (items, item);
}

/* The items of @output after @before: the notifications, then the rest. There may be a million, so
 * they are copied to @buffer only if their order or number must change.
 */
static CribItems
collect_undelivered_items (CribOutput *output,
                           CribOutputCounts before,
                           CribBudget budget,
                           GArray *buffer,
                           GString *diagnostics)
{
  CribOutputCounts counts = crib_output_get_counts (output);
  gsize count;

  if (counts.item_count <= before.item_count)
    return (CribItems){ 0 };

  const CribItem *all = crib_output_get_items (output, &count);
  CribItems undelivered = { all + before.item_count, count - before.item_count,
                            counts.utf16_length - before.utf16_length };
  if (counts.text_count - before.text_count == undelivered.count)
    return undelivered;

  CribImageFilter images = crib_image_filter_new (
    MIN (undelivered.utf16_length, (gsize) budget.tokens * CRIB_UTF16_UNITS_PER_TOKEN),
    budget.resizes_images);
  for (gsize i = before.item_count; i < count; i++)
    if (all[i].kind == CRIB_ITEM_NOTIFICATION)
      g_array_append_val (buffer, all[i]);
  for (gsize i = before.item_count; i < count; i++)
    if (all[i].kind == CRIB_ITEM_TEXT
        || (all[i].kind == CRIB_ITEM_IMAGE
            && crib_image_filter_accept_image (&images, all[i].content, diagnostics)))
      g_array_append_val (buffer, all[i]);
  crib_image_filter_finish (&images, diagnostics);
  return (CribItems){ (const CribItem *) buffer->data, buffer->len, undelivered.utf16_length,
                      images.seen_count > 0 };
}

static gsize
measure_text (CribSpan text)
{
  return text.length > 0 ? crib_utf8_count_utf16 (text) + 1 : 0;
}

static gsize
subtract_saturating (gsize remaining, gsize used)
{
  return remaining - MIN (remaining, used);
}

/* Appends @undelivered to @items, and truncates them, @error and @diagnostics until all fit in
 * @budget. */
static void
fit_to_budget (const CribTruncator *truncator,
               CribItems undelivered,
               CribSpan *error,
               CribSpan *diagnostics,
               CribBudget budget,
               GArray *items)
{
  const CribTruncator plain = { nullptr, truncator->texts };
  const CribTruncator *error_truncator = budget.limits_error ? truncator : &plain;
  gsize remaining = (gsize) budget.tokens * CRIB_UTF16_UNITS_PER_TOKEN;
  gsize max_error_length =
    budget.limits_error ? MAX_ERROR_LENGTH : MIN (remaining, MAX_UNRECALLABLE_ERROR_LENGTH);

  if (undelivered.utf16_length + MIN (measure_text (*error), max_error_length + 1)
        + measure_text (*diagnostics)
      <= remaining + 1)
    {
      *error = crib_budget_truncate_text (error_truncator, *error, max_error_length);
      g_array_append_vals (items, undelivered.items, (guint) undelivered.count);
      return;
    }

  remaining = subtract_saturating (remaining, g_array_index (items, CribItem, 0).content.length);
  *diagnostics =
    crib_budget_truncate_text (&plain, *diagnostics, MAX (remaining / 4, MIN_DIAGNOSTICS_LENGTH));
  remaining = subtract_saturating (remaining, measure_text (*diagnostics));

  gsize error_budget =
    MAX (MAX (remaining / 2, subtract_saturating (remaining, undelivered.utf16_length + 1)),
         MIN_ERROR_LENGTH);
  *error =
    crib_budget_truncate_text (error_truncator, *error, MIN (error_budget, max_error_length));
  crib_budget_fit_items (truncator, undelivered,
                         subtract_saturating (remaining, measure_text (*error)), items);
}

static void
compose_reply (const CribRecord *record,
               const CribRedactor *redactor,
               CribBudget budget,
               const char *instructions,
               CribReplyFunc func,
               gpointer data)
{
  g_autoptr (GStringChunk) texts = g_string_chunk_new (256);
  g_autoptr (GString) all_diagnostics = g_string_new (nullptr);
  g_autoptr (GArray) buffer = g_array_new (false, false, sizeof (CribItem));
  g_autoptr (CribOutput) redacted =
    crib_redacted_output_new (record, record->delivered.item_count, redactor);
  CribItems undelivered =
    redacted != nullptr
      ? collect_undelivered_items (redacted, (CribOutputCounts){}, budget, buffer, all_diagnostics)
      : collect_undelivered_items (record->output, record->delivered, budget, buffer,
                                   all_diagnostics);
  g_autoptr (GArray) items = g_array_sized_new (false, false, sizeof (CribItem), 4);
  g_autofree char *status_line = format_status_line (record->status, record->id);
  g_autofree char *error_text = format_error (record, redactor);

  if (budget.is_clamped)
    crib_diagnostics_add_line (all_diagnostics,
                               "The output budget was clamped to %" G_GINT64_FORMAT
                               " tokens (limit max_output_tokens).",
                               budget.tokens);
  if (record->status != CRIB_STATUS_RUNNING)
    crib_diagnostics_append_record (all_diagnostics, record, redactor);

  CribSpan error = crib_span (error_text);
  CribSpan diagnostics = crib_span_from_gstring (all_diagnostics);
  append_text (items, crib_span (status_line));
  fit_to_budget (&(CribTruncator){ record->id, texts }, undelivered, &error, &diagnostics, budget,
                 items);

  gsize first = 1, end = items->len;
  while (first < end && g_array_index (items, CribItem, first).kind == CRIB_ITEM_NOTIFICATION)
    first++;
  append_text (items, error);
  append_text (items, diagnostics);
  append_text (items, crib_span (instructions));

  func (
    &(CribReply){
      .status = record->status,
      .cell_id = record->id,
      .error = error.data != nullptr ? error.data + strlen (ERROR_LABEL) : nullptr,
      .items = (const CribItem *) items->data,
      .item_count = items->len,
      .first_output = first,
      .output_count = end - first,
      .tools = (const char *const *) record->tools->pdata,
    },
    data);
}

void
crib_reply_compose (const CribRecord *record,
                    const CribRedactor *redactor,
                    CribBudget budget,
                    CribReplyFunc func,
                    gpointer data)
{
  compose_reply (record, redactor, budget, nullptr, func, data);
}

void
crib_reply_deliver (CribRecord *record,
                    const CribRedactor *redactor,
                    CribBudget budget,
                    CribReplyFunc func,
                    gpointer data)
{
  CribRecord snapshot = *record;

  /* The reply to a cancelled exec is discarded, so the instructions stay queued for the next. */
  g_autofree char *instructions =
    budget.instructions != nullptr && record->status != CRIB_STATUS_TERMINATED
      ? crib_instructions_take_text (budget.instructions)
      : nullptr;

  /* Updated first, since @func may start the next wait. */
  record->delivered = crib_output_get_counts (record->output);
  record->is_reported = record->status != CRIB_STATUS_RUNNING;
  compose_reply (&snapshot, redactor, budget, instructions, func, data);
}

void
crib_reply_compose_empty (const char *cell_id,
                          const char *error,
                          const CribRedactor *redactor,
                          CribReplyFunc func,
                          gpointer data)
{
  CribRecord *record = crib_record_new (cell_id, 0);

  record->status = error != nullptr ? CRIB_STATUS_FAILED : CRIB_STATUS_RUNNING;
  record->error = g_strdup (error);
  crib_reply_compose (record, redactor, (CribBudget){ .tokens = 4000 }, func, data);
  crib_record_free (record);
}

void
crib_reply_append_item (GString *out, const CribItem *item)
{
  bool is_image = item->kind == CRIB_ITEM_IMAGE;

  crib_json_begin_object (out, nullptr);
  crib_json_write_string (out, "type", is_image ? "image" : "text");
  crib_json_write_string (out, "mimeType", is_image ? item->mime_type : nullptr);
  crib_json_write_text (out, is_image ? "data" : "text",
                        item->content.length > 0 ? item->content : crib_span (""));
  crib_json_end_object (out);
}

static bool
is_blank (const CribItem *item)
{
  const char *cursor = item->content.data, *end = cursor + item->content.length;

  while (cursor < end && g_unichar_isspace (g_utf8_get_char (cursor)))
    cursor = g_utf8_next_char (cursor);
  return item->kind == CRIB_ITEM_TEXT && cursor == end;
}

/* Returns how many blank items it has joined to the text before them, or dropped after an image. */
static gsize
write_items (GString *out, const char *key, const CribReply *reply, bool fold_blanks)
{
  gsize folded = 0;

  crib_json_begin_array (out, key);
  for (gsize i = 0; i < reply->item_count;)
    {
      CribItem item = reply->items[i++];
      g_autoptr (GString) joined = nullptr;

      for (; fold_blanks && i < reply->item_count && is_blank (&reply->items[i]); i++, folded++)
        if (item.kind != CRIB_ITEM_IMAGE)
          {
            if (joined == nullptr)
              joined = g_string_new_len (item.content.data, (gssize) item.content.length);
            crib_span_append (g_string_append_c (joined, '\n'), reply->items[i].content);
            item.content = crib_span_from_gstring (joined);
          }
      crib_reply_append_item (out, &item);
    }
  crib_json_end_array (out);
  return folded;
}

void
crib_reply_append_content (GString *out, const CribReply *reply)
{
  write_items (out, nullptr, reply, true);
}

void
crib_reply_append_json (GString *out, const CribReply *reply, bool for_model)
{
  crib_json_begin_object (out, nullptr);
  crib_json_write_string (out, "status", crib_status_get_name (reply->status));
  crib_json_write_string (out, "cellId", reply->cell_id);
  crib_json_write_string (out, "error", reply->error);
  crib_json_write_strings (out, "tools", reply->tools);

  gsize folded = write_items (out, "content", reply, for_model);
  crib_json_write_integer (out, "firstOutput", (gint64) reply->first_output);
  crib_json_write_integer (out, "outputCount", (gint64) (reply->output_count - folded));
  crib_json_end_object (out);
}

gsize
crib_reply_count_bytes (const CribReply *reply)
{
  gsize byte_count = 0;

  for (gsize i = 0; i < reply->item_count; i++)
    byte_count += reply->items[i].content.length;
  return byte_count;
}

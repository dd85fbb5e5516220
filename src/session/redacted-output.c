#include "session/redacted-output.h"

#include "base/redact.h"

/* The bytes of earlier output that are searched again, for a secret that starts there. */
constexpr gsize CONTEXT_LENGTH = 128;

static CribSpan
get_text (const CribItem *item)
{
  return item->kind != CRIB_ITEM_IMAGE ? item->content : crib_span ("");
}

static void
prepend_context (GString *text, const CribItem *items, gsize count)
{
  while (count > 0 && text->len < CONTEXT_LENGTH)
    {
      CribSpan content = get_text (&items[--count]);
      gsize length = MIN (content.length, CONTEXT_LENGTH);

      g_string_prepend_c (text, '\n');
      g_string_prepend_len (text, content.data + content.length - length, (gssize) length);
    }
}

/* Items follow one another in @text from @offset on, each with a newline. */
static CribOutput *
copy_with_marks (const CribItem *items, gsize count, const char *text, gsize offset, GArray *ranges)
{
  CribOutput *output = crib_output_new ();
  g_autoptr (GString) content = g_string_new (nullptr);
  const CribRange *range = (const CribRange *) ranges->data, *ranges_end = range + ranges->len;

  for (gsize i = 0; i < count; i++, offset++)
    {
      CribItem item = items[i];
      gsize end = offset + get_text (&item).length;

      g_string_truncate (content, 0);
      while (offset < end)
        {
          while (range < ranges_end && range->end <= offset)
            range++;

          bool is_secret = range < ranges_end && range->start <= offset;
          gsize next = range == ranges_end ? end : MIN (end, is_secret ? range->end : range->start);
          crib_span_append (content, is_secret ? crib_span (CRIB_REDACTION_MARK)
                                               : (CribSpan){ text + offset, next - offset });
          offset = next;
        }
      if (item.kind != CRIB_ITEM_IMAGE)
        item.content = crib_span_from_gstring (content);
      crib_output_add (output, &item);
    }
  return output;
}

CribOutput *
crib_redacted_output_new (const CribRecord *record, gsize first_index, const CribRedactor *redactor)
{
  /* A cell that has seen an error may print it, and errors often quote credentials. */
  CribCertainty min_certainty = record->has_seen_failure ? CRIB_SECRET_LIKELY : CRIB_SECRET_CERTAIN;

  if (crib_output_get_counts (record->output).item_count <= first_index
      || !crib_redactor_has_secrets (redactor, min_certainty))
    return nullptr;

  gsize count;
  const CribItem *items = crib_output_get_items (record->output, &count);
  g_autoptr (GString) text = g_string_new (nullptr);

  prepend_context (text, items, first_index);

  gsize context_length = text->len;
  for (gsize i = first_index; i < count; i++)
    {
      crib_span_append (text, get_text (&items[i]));
      g_string_append_c (text, '\n');
    }

  g_autoptr (GArray) ranges =
    crib_redactor_find_secrets (redactor, crib_span_from_gstring (text), min_certainty);
  if (ranges->len == 0)
    return nullptr;
  return copy_with_marks (items + first_index, count - first_index, text->str, context_length,
                          ranges);
}

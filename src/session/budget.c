#include "session/budget.h"

#include "base/utf8.h"

/* An item truncated to less than this would consist mostly of the marker. */
constexpr gsize MIN_ITEM_LIMIT = 200;

/* recall() omits notifications, so their marker does not refer to it. */
static CribTruncator
get_item_truncator (const CribTruncator *truncator, CribItemKind kind)
{
  return (CribTruncator){ kind == CRIB_ITEM_NOTIFICATION ? nullptr : truncator->cell_id,
                          truncator->texts };
}

static char *
format_marker (const CribTruncator *truncator, gsize utf16_length)
{
  if (truncator->cell_id == nullptr)
    return g_strdup_printf ("[%zu characters truncated]", utf16_length);
  return g_strdup_printf ("[Output truncated: %zu characters; recall(\"%s\") has all]",
                          utf16_length, truncator->cell_id);
}

static CribSpan
store_text (const CribTruncator *truncator, CribSpan text)
{
  return (CribSpan){ g_string_chunk_insert_len (truncator->texts, text.data, (gssize) text.length),
                     text.length };
}

CribSpan
crib_budget_truncate_text (const CribTruncator *truncator, CribSpan text, gsize max_length)
{
  gsize utf16_length = crib_utf8_count_utf16 (text);
  g_autofree char *longest_marker =
    utf16_length > max_length ? format_marker (truncator, utf16_length) : nullptr;

  if (longest_marker == nullptr || utf16_length <= strlen (longest_marker))
    return text;

  gsize kept = max_length - MIN (max_length, strlen (longest_marker) + 2);
  CribSpan head = crib_utf8_get_head (text, kept - kept / 2);
  CribSpan tail = crib_utf8_get_tail (text, kept / 2);
  g_autofree char *marker = format_marker (truncator, utf16_length - crib_utf8_count_utf16 (head)
                                                        - crib_utf8_count_utf16 (tail));
  g_autoptr (GString) truncated = g_string_new_len (head.data, (gssize) head.length);

  g_string_append_printf (truncated, kept > 0 ? "\n%s\n" : "%s", marker);
  crib_span_append (truncated, tail);
  return store_text (truncator, crib_span_from_gstring (truncated));
}

static void
append_truncated (const CribTruncator *truncator, CribItem item, gsize item_limit, GArray *out)
{
  CribTruncator item_truncator = get_item_truncator (truncator, item.kind);

  if (item.kind != CRIB_ITEM_IMAGE)
    item.content =
      crib_budget_truncate_text (&item_truncator, item.content, MAX (item_limit, 1) - 1);
  g_array_append_val (out, item);
}

static gsize
get_truncated_length (const CribItem *item, gsize item_limit)
{
  return MIN (crib_item_get_length (item), item_limit);
}

/* Returns the largest limit for each item with which all fit in @max_length. */
static gsize
find_item_limit (const CribItem *items, gsize count, gsize max_length)
{
  gsize low = 0;

  for (gsize high = max_length; low < high;)
    {
      gsize item_limit = high - (high - low) / 2;
      gsize total = 0;

      for (gsize i = 0; i < count && total <= max_length; i++)
        total += get_truncated_length (&items[i], item_limit);
      if (total <= max_length)
        low = item_limit;
      else
        high = item_limit - 1;
    }
  return low;
}

static void
append_marker (const CribTruncator *truncator, CribItemKind last_kind, gsize dropped, GArray *out)
{
  CribTruncator item_truncator = get_item_truncator (truncator, last_kind);
  g_autofree char *text = format_marker (&item_truncator, dropped);
  CribItem marker = { .kind = last_kind == CRIB_ITEM_NOTIFICATION ? last_kind : CRIB_ITEM_TEXT,
                      .content = store_text (truncator, crib_span (text)) };

  g_array_append_val (out, marker);
}

static void
append_head_and_tail (const CribTruncator *truncator, CribItems all, gsize max_length, GArray *out)
{
  const CribItem *items = all.items;
  g_autofree char *longest_marker = format_marker (truncator, G_MAXINT32);
  gsize remaining = max_length - MIN (max_length, strlen (longest_marker) + 1);
  gsize item_limit = MAX (remaining / 4, MIN_ITEM_LIMIT), half = remaining / 2;
  gsize first = 0, last = all.count;
  gsize dropped = all.utf16_length; /* of the items from `first` to `last` */

  while (first < last && remaining >= half + get_truncated_length (&items[first], item_limit))
    {
      remaining -= get_truncated_length (&items[first], item_limit);
      dropped -= crib_item_get_length (&items[first++]);
    }
  while (first < last && remaining >= get_truncated_length (&items[last - 1], item_limit))
    {
      remaining -= get_truncated_length (&items[last - 1], item_limit);
      dropped -= crib_item_get_length (&items[--last]);
    }

  for (gsize i = 0; i < first; i++)
    append_truncated (truncator, items[i], item_limit, out);
  for (gsize i = first; i < last && all.has_images; i++)
    if (items[i].kind == CRIB_ITEM_IMAGE)
      g_array_append_val (out, items[i]);
  if (dropped > 0)
    append_marker (truncator, items[last - 1].kind, dropped, out);
  for (gsize i = last; i < all.count; i++)
    append_truncated (truncator, items[i], item_limit, out);
}

void
crib_budget_fit_items (const CribTruncator *truncator,
                       CribItems items,
                       gsize max_length,
                       GArray *out)
{
  gsize item_limit = find_item_limit (items.items, items.count, max_length);

  if (item_limit < MIN (MIN_ITEM_LIMIT, max_length) || (max_length == 0 && items.count > 1))
    append_head_and_tail (truncator, items, max_length, out);
  else
    for (gsize i = 0; i < items.count; i++)
      append_truncated (truncator, items.items[i], item_limit, out);
}

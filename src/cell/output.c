#include "cell/output.h"

#include "base/json-writer.h"
#include "base/utf8.h"

struct CribOutput
{
  GArray *items;
  GStringChunk *contents;
  gsize size;
  CribOutputCounts counts;
};

CribOutput *
crib_output_new (void)
{
  CribOutput *output = g_new0 (CribOutput, 1);

  output->items = g_array_new (false, false, sizeof (CribItem));
  output->contents = g_string_chunk_new (256);
  return output;
}

void
crib_output_free (CribOutput *output)
{
  g_array_unref (output->items);
  g_string_chunk_free (output->contents);
  g_free (output);
}

void
crib_output_add (CribOutput *output, const CribItem *item)
{
  CribItem copy = *item;

  copy.utf16_length =
    item->kind != CRIB_ITEM_IMAGE ? (guint32) crib_utf8_count_utf16 (item->content) : 0;
  copy.content.data =
    g_string_chunk_insert_len (output->contents, item->content.data, (gssize) item->content.length);
  g_array_append_val (output->items, copy);
  output->size += sizeof copy + copy.content.length;
  output->counts.item_count++;
  output->counts.text_count += item->kind == CRIB_ITEM_TEXT;
  output->counts.utf16_length += crib_item_get_length (&copy);
}

CribOutputCounts
crib_output_get_counts (CribOutput *output)
{
  return output != nullptr ? output->counts : (CribOutputCounts){ 0 };
}

const CribItem *
crib_output_get_items (CribOutput *output, gsize *count)
{
  *count = output->items->len;
  return (const CribItem *) output->items->data;
}

gsize
crib_output_get_size (CribOutput *output)
{
  return output->size;
}

void
crib_output_write_json (GString *out, CribOutput *output)
{
  g_autoptr (GString) joined = g_string_sized_new (output->size);
  const char *separator = "";

  for (guint i = 0; i < output->items->len; i++)
    {
      const CribItem *item = &g_array_index (output->items, CribItem, i);

      if (item->kind != CRIB_ITEM_TEXT)
        continue;
      crib_span_append (g_string_append (joined, separator), item->content);
      separator = "\n";
    }
  crib_json_write_text (out, nullptr, crib_span_from_gstring (joined));
}

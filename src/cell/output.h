/* output.h: the items that a cell has printed. */
#pragma once

#include "base/span.h"

typedef enum : guint8
{
  CRIB_ITEM_TEXT,
  CRIB_ITEM_IMAGE,
  CRIB_ITEM_NOTIFICATION,
} CribItemKind;

typedef struct
{
  CribItemKind kind;
  guint32 utf16_length;  /* set by crib_output_add(); 0 for an image */
  CribSpan content;      /* valid UTF-8; base64 for an image */
  const char *mime_type; /* static; only for an image */
} CribItem;

/* The UTF-16 code units that @item adds to a reply, including a newline. An image adds none. */
static inline gsize
crib_item_get_length (const CribItem *item)
{
  return item->kind == CRIB_ITEM_IMAGE ? 0 : (gsize) item->utf16_length + 1;
}

/* Running totals, so that a reply need not iterate over all items. */
typedef struct
{
  gsize item_count, text_count;
  gsize utf16_length; /* the sum of crib_item_get_length() */
} CribOutputCounts;

typedef struct CribOutput CribOutput;

[[nodiscard]] CribOutput *crib_output_new (void);
void crib_output_free (CribOutput *output);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribOutput, crib_output_free)

/* Copies @item. */
void crib_output_add (CribOutput *output, const CribItem *item);

/* The items, borrowed until the next is added. */
const CribItem *crib_output_get_items (CribOutput *output, gsize *count);

/* @output may be nullptr. */
CribOutputCounts crib_output_get_counts (CribOutput *output);

/* The approximate memory use in bytes. */
gsize crib_output_get_size (CribOutput *output);

/* Writes the text items, joined by newlines, as one JSON string. */
void crib_output_write_json (GString *out, CribOutput *output);

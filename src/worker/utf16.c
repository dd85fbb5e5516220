#include "worker/utf16.h"

#include <unicode/utf16.h>
#include <unicode/utf8.h>

/* ASCII is copied in blocks of this length, for which the compiler emits vector instructions. */
static constexpr gsize BLOCK_LENGTH = 16;

/* These two copy one block, and return whether it was all ASCII. If not, the copy is not valid. */
static bool
widen_block (const guchar *restrict bytes, guint16 *restrict code_units)
{
  guchar bits = 0;

  for (gsize i = 0; i < BLOCK_LENGTH; i++)
    bits |= code_units[i] = bytes[i];
  return bits < 0x80;
}

static bool
narrow_block (const guint16 *restrict code_units, guchar *restrict bytes)
{
  guint16 bits = 0;

  for (gsize i = 0; i < BLOCK_LENGTH; i++)
    {
      bits |= code_units[i];
      bytes[i] = (guchar) code_units[i];
    }
  return bits < 0x80;
}

gsize
crib_utf16_from_text (CribSpan text, guint16 *code_units)
{
  const guchar *bytes = (const guchar *) text.data;
  gsize unit_count = 0;

  for (gsize i = 0; i < text.length;)
    {
      for (; text.length - i >= BLOCK_LENGTH && widen_block (bytes + i, code_units + unit_count);
           i += BLOCK_LENGTH)
        unit_count += BLOCK_LENGTH;
      for (gsize block_end = MIN (text.length, i + BLOCK_LENGTH); i < block_end;)
        {
          UChar32 character;

          U8_NEXT_UNSAFE (bytes, i, character);
          U16_APPEND_UNSAFE (code_units, unit_count, character);
        }
    }
  return unit_count;
}

GString *
crib_utf16_to_text (const guint16 *code_units, gsize length)
{
  GString *text = g_string_sized_new (3 * length);
  guchar *bytes = (guchar *) text->str;
  gsize byte_count = 0;

  for (gsize i = 0; i < length;)
    {
      for (; length - i >= BLOCK_LENGTH && narrow_block (code_units + i, bytes + byte_count);
           i += BLOCK_LENGTH)
        byte_count += BLOCK_LENGTH;
      for (gsize block_end = MIN (length, i + BLOCK_LENGTH); i < block_end;)
        {
          UChar32 character;

          U16_NEXT_OR_FFFD (code_units, i, length, character);
          U8_APPEND_UNSAFE (bytes, byte_count, character);
        }
    }
  return g_string_set_size (text, byte_count);
}

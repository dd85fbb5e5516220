#include "vector.h"

#include <math.h>

#define EACH_BYTE(byte) (G_GUINT64_CONSTANT (0x0101010101010101) * (byte))

static const double negative_powers_of_ten[] = {
  1e0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8
};

typedef struct
{
  const char *position, *end;
} Cursor;

static inline bool
consume_character (Cursor *cursor, char expected)
{
  bool is_there = cursor->position < cursor->end && *cursor->position == expected;

  cursor->position += is_there;
  return is_there;
}

static inline void
skip_space (Cursor *cursor)
{
  while (cursor->position < cursor->end && (guchar) *cursor->position <= ' '
         && g_ascii_isspace (*cursor->position))
    cursor->position++;
}

/* Parses up to eight digits in parallel (SWAR), and returns their count. */
static inline int
parse_digits (Cursor *cursor, double *value)
{
  guint64 word = 0;

  if (G_LIKELY (cursor->end - cursor->position >= (gssize) sizeof word))
    memcpy (&word, cursor->position, sizeof word);
  else
    memcpy (&word, cursor->position, (gsize) (cursor->end - cursor->position));
  word = GUINT64_FROM_LE (word) ^ EACH_BYTE ('0');

  /* A digit is now a byte below 10: neither it nor its sum with 6 has a bit in the high nibble. */
  guint64 non_digits = (word | (word + EACH_BYTE (6))) & EACH_BYTE (0xF0);
  int count = non_digits != 0 ? __builtin_ctzll (non_digits) / 8 : 8;

  /* Shift out the non-digits, then combine adjacent groups of 1, 2 and 4 digits. */
  word = count > 0 ? word << (64 - 8 * count) : 0;
  word = (word * 10 + (word >> 8)) & G_GUINT64_CONSTANT (0x00FF00FF00FF00FF);
  word = (word * 100 + (word >> 16)) & G_GUINT64_CONSTANT (0x0000FFFF0000FFFF);
  *value = (guint32) (word * 10000 + (word >> 32));
  cursor->position += count;
  return count;
}

static inline bool
parse_integer (Cursor *cursor, double *value)
{
  const char *start = cursor->position;

  for (*value = 0; cursor->position < cursor->end && (guchar) (*cursor->position - '0') < 10;
       cursor->position++)
    *value = *value * 10 + (*cursor->position - '0');
  return cursor->position > start;
}

static inline bool
add_fraction (Cursor *cursor, double *value)
{
  const char *start = cursor->position;
  double scale = 1;

  for (int count = 8; count == 8;)
    {
      double digits;

      count = parse_digits (cursor, &digits);
      scale *= negative_powers_of_ten[count];
      *value += digits * scale;
    }
  return cursor->position > start;
}

static bool
apply_exponent (Cursor *cursor, double *value)
{
  bool is_negative = consume_character (cursor, '-');
  double exponent;

  if (!is_negative)
    consume_character (cursor, '+');
  if (!parse_integer (cursor, &exponent))
    return false;
  if (*value != 0)
    *value *= pow (10, is_negative ? -exponent : exponent);
  return true;
}

static inline bool
parse_number (Cursor *cursor, double *number)
{
  /* Signs are random, so a branch on them would be mispredicted half of the time. */
  double sign = 1 - 2 * consume_character (cursor, '-');
  double value;

  if (!parse_integer (cursor, &value)
      || (consume_character (cursor, '.') && !add_fraction (cursor, &value))
      || ((consume_character (cursor, 'e') || consume_character (cursor, 'E'))
          && !apply_exponent (cursor, &value)))
    return false;
  *number = sign * value;
  return true;
}

bool
vector_parse (CribSpan json, double *values, gsize count)
{
  if (json.length == 0)
    return false;

  Cursor cursor = { json.data, json.data + json.length };
  for (gsize i = 0; i < count; i++)
    {
      skip_space (&cursor);
      if (!consume_character (&cursor, i == 0 ? '[' : ','))
        return false;
      skip_space (&cursor);
      if (!parse_number (&cursor, &values[i]))
        return false;
    }
  skip_space (&cursor);
  if (count == 0 || !consume_character (&cursor, ']'))
    return false;
  skip_space (&cursor);
  return cursor.position == cursor.end;
}

double
vector_compute_cosine (const double *a, const double *b, gsize count)
{
  double ab = 0, aa = 0, bb = 0;

  for (gsize i = 0; i < count; i++)
    {
      ab += a[i] * b[i];
      aa += a[i] * a[i];
      bb += b[i] * b[i];
    }
  return aa != 0 && bb != 0 ? ab / (sqrt (aa) * sqrt (bb)) : 0;
}

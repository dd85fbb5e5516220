/* Each encoding of a secret is a pattern. Every fourth 4-gram of each pattern is in one hash table,
 * so any 7 bytes of a pattern contain an indexed gram. A scan looks up the gram at each offset of
 * the text, and extends a hit in both directions.
 */
#include "base/redactor.h"

#include "base/json-writer.h"

#define ALPHANUMERIC G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS

constexpr gsize GRAM_LENGTH = sizeof (guint32);
constexpr int HASH_BITS = 14;

static_assert (CRIB_MIN_SECRET_LENGTH >= GRAM_LENGTH);

/* The lengths from which a match is unlikely to be a coincidence. */
constexpr gsize MIN_ENCODED_LENGTH = 8;         /* an encoding other than the secret itself */
constexpr gsize MIN_TRUNCATED_LENGTH = 8;       /* a prefix or suffix next to a truncation */
constexpr gsize MIN_TRUNCATED_WORD_LENGTH = 12; /* the same, if it looks like a word */
constexpr gsize MIN_FRAGMENT_LENGTH = 20;       /* any part of a token, anywhere */

typedef struct
{
  CribCertainty certainty;
  bool is_token; /* unlike a passphrase or a JSON key file, it has no public parts of any length */
  bool is_escapable; /* JSON or a URL may escape it, so its canonical form counts at any length */
  gsize length;
  char text[];
} Pattern;

typedef struct
{
  guint32 value;
  guint32 next; /* the index of the next gram in its bucket, or 0 */
  const Pattern *pattern;
  gsize offset;
} Gram;

struct CribRedactor
{
  GHashTable *patterns; /* from text to Pattern */
  GArray *grams;        /* index 0 is unused */
  CribCertainty max_certainty;
  guint32 buckets[1 << HASH_BITS];
};

typedef struct
{
  CribSpan text;
  bool is_canonical;
  CribCertainty min_certainty;
  GArray *ranges;
} Scan;

CribRedactor *
crib_redactor_new (void)
{
  CribRedactor *redactor = g_new0 (CribRedactor, 1);

  redactor->patterns = g_hash_table_new_full (g_str_hash, g_str_equal, nullptr, g_free);
  redactor->grams = g_array_set_size (g_array_new (false, true, sizeof (Gram)), 1);
  return redactor;
}

void
crib_redactor_free (CribRedactor *redactor)
{
  g_hash_table_unref (redactor->patterns);
  g_array_unref (redactor->grams);
  g_free (redactor);
}

static inline guint32
read_gram (const char *bytes)
{
  guint32 value;

  memcpy (&value, bytes, sizeof value);
  return value;
}

static inline guint32
hash_gram (guint32 value)
{
  return (value * 0x9E3779B1u) >> (32 - HASH_BITS);
}

static Pattern *
index_pattern (CribRedactor *redactor, const char *text)
{
  gsize length = strlen (text);
  Pattern *pattern = g_malloc0 (sizeof *pattern + length + 1);

  pattern->is_token = strspn (text, ALPHANUMERIC "-._~+/=") == length;
  pattern->length = length;
  memcpy (pattern->text, text, length + 1);
  g_hash_table_insert (redactor->patterns, pattern->text, pattern);
  for (gsize offset = 0; offset + GRAM_LENGTH <= length; offset += GRAM_LENGTH)
    {
      guint32 value = read_gram (text + offset);
      guint32 *bucket = &redactor->buckets[hash_gram (value)];
      Gram gram = { value, *bucket, pattern, offset };

      *bucket = redactor->grams->len;
      g_array_append_val (redactor->grams, gram);
    }
  return pattern;
}

/* Returns nullptr if @text is shorter than @min_length. */
static Pattern *
add_pattern (CribRedactor *redactor, const char *text, gsize min_length, CribCertainty certainty)
{
  if (strlen (text) < min_length)
    return nullptr;

  Pattern *pattern =
    g_hash_table_lookup (redactor->patterns, text) ?: index_pattern (redactor, text);
  pattern->certainty = MAX (pattern->certainty, certainty);
  redactor->max_certainty = MAX (redactor->max_certainty, certainty);
  return pattern;
}

static void
add_canonical_pattern (CribRedactor *redactor, const char *text, CribCertainty certainty)
{
  g_autoptr (GString) canonical = crib_canonical_new (crib_span (text));
  bool is_escapable = text[strspn (text, ALPHANUMERIC)] != '\0';
  Pattern *pattern =
    add_pattern (redactor, canonical->str,
                 is_escapable ? CRIB_MIN_SECRET_LENGTH : MIN_ENCODED_LENGTH, certainty);

  if (pattern != nullptr)
    pattern->is_escapable |= is_escapable;
}

/* Both alphabets at each of the three alignments, without the characters that also depend on a
 * neighbouring byte.
 */
static void
add_base64_patterns (CribRedactor *redactor, const char *secret, CribCertainty certainty)
{
  for (int shift = 0; shift < 3; shift++)
    {
      g_autofree char *shifted = g_strdup_printf ("%*s%s", shift, "", secret);
      g_autofree char *encoded = g_base64_encode ((const guchar *) shifted, strlen (shifted));
      char *pattern = encoded + (shift * 8 + 5) / 6;

      encoded[strlen (shifted) * 8 / 6] = '\0';
      add_pattern (redactor, pattern, MIN_ENCODED_LENGTH, certainty);
      g_strdelimit (g_strdelimit (pattern, "+", '-'), "/", '_');
      add_pattern (redactor, pattern, MIN_ENCODED_LENGTH, certainty);
    }
}

void
crib_redactor_add_secret (CribRedactor *redactor, const char *secret, CribCertainty certainty)
{
  g_return_if_fail (redactor != nullptr && secret != nullptr);

  if (strlen (secret) < CRIB_MIN_SECRET_LENGTH)
    return;

  g_autofree char *valid = g_utf8_make_valid (secret, -1);
  g_autofree char *percent_encoded = g_uri_escape_string (secret, nullptr, false);
  g_autoptr (GString) quoted = g_string_new (nullptr);

  /* Without its backslashes and white space, a secret's canonical form can be too short to index.
   */
  crib_json_append_quoted (quoted, crib_span (valid));
  g_string_truncate (quoted, quoted->len - 1);

  add_pattern (redactor, valid, CRIB_MIN_SECRET_LENGTH, certainty);
  add_pattern (redactor, quoted->str + 1, CRIB_MIN_SECRET_LENGTH, certainty);
  add_canonical_pattern (redactor, valid, certainty);
  add_canonical_pattern (redactor, percent_encoded, certainty);
  add_base64_patterns (redactor, secret, certainty);
}

bool
crib_redactor_has_secrets (const CribRedactor *redactor, CribCertainty min_certainty)
{
  return g_hash_table_size (redactor->patterns) > 0 && redactor->max_certainty >= min_certainty;
}

static bool
has_digit (CribSpan text)
{
  for (gsize i = 0; i < text.length; i++)
    if (g_ascii_isdigit (text.data[i]))
      return true;
  return false;
}

static bool
is_word_like (CribSpan text)
{
  for (gsize i = 1; i < text.length; i++)
    if (g_ascii_islower (text.data[i - 1]) && g_ascii_isupper (text.data[i]))
      return false;
  return !has_digit (text);
}

/* Whether @text may have been truncated at @offset: what is before it, or else after it, is
 * nothing, a line break or an ellipsis.
 */
static bool
is_truncation_point (CribSpan text, gsize offset, bool looks_before)
{
  static const char *const markers[] = { "\n", "\r", "…", "..." };
  gsize available = looks_before ? offset : text.length - offset;

  for (gsize i = 0; i < G_N_ELEMENTS (markers); i++)
    {
      gsize length = strlen (markers[i]);

      if (length <= available
          && memcmp (text.data + offset - (looks_before ? length : 0), markers[i], length) == 0)
        return true;
    }
  return available == 0;
}

/* @range of the text equals the bytes of @pattern from @pattern_offset on. */
static bool
is_disclosure (const Scan *scan, CribRange range, const Pattern *pattern, gsize pattern_offset)
{
  CribSpan match = { pattern->text + pattern_offset, range.end - range.start };

  if (match.length == pattern->length)
    return !scan->is_canonical || pattern->is_escapable || match.length >= MIN_ENCODED_LENGTH;
  if (match.length >= MIN_FRAGMENT_LENGTH && pattern->is_token && has_digit (match))
    return true;
  if (scan->is_canonical || match.length < MIN_TRUNCATED_LENGTH
      || (match.length < MIN_TRUNCATED_WORD_LENGTH && is_word_like (match)))
    return false;
  if (pattern_offset == 0)
    return is_truncation_point (scan->text, range.end, false);
  return pattern_offset + match.length == pattern->length
         && is_truncation_point (scan->text, range.start, true);
}

/* @gram occurs at @offset of the text. */
static void
extend_match (const Scan *scan, const Gram *gram, gsize offset)
{
  const Pattern *pattern = gram->pattern;
  const char *in_text = scan->text.data + offset, *in_pattern = pattern->text + gram->offset;
  gsize max_before = MIN (offset, gram->offset);
  gsize max_after = MIN (scan->text.length - offset, pattern->length - gram->offset);
  gsize before = 0, after = GRAM_LENGTH;

  while (before < max_before && *(in_text - before - 1) == *(in_pattern - before - 1))
    if (++before == GRAM_LENGTH)
      return; /* the previous gram of the pattern has found this match */
  while (after < max_after && in_text[after] == in_pattern[after])
    after++;

  CribRange range = { offset - before, offset + after };
  if (!is_disclosure (scan, range, pattern, gram->offset - before))
    return;

  /* Overlapping matches in a repetitive text must not each take memory. */
  CribRange *last = scan->ranges->len > 0
                      ? &g_array_index (scan->ranges, CribRange, scan->ranges->len - 1)
                      : nullptr;
  if (last != nullptr && last->start <= range.start && range.start < last->end)
    last->end = MAX (last->end, range.end);
  else
    g_array_append_val (scan->ranges, range);
}

static void
scan_text (const CribRedactor *redactor, const Scan *scan)
{
  const Gram *grams = (const Gram *) redactor->grams->data;

  for (gsize offset = 0; offset + GRAM_LENGTH <= scan->text.length; offset++)
    {
      guint32 value = read_gram (scan->text.data + offset);

      for (guint32 i = redactor->buckets[hash_gram (value)]; i != 0; i = grams[i].next)
        if (grams[i].value == value && grams[i].pattern->certainty >= scan->min_certainty)
          extend_match (scan, &grams[i], offset);
    }
}

static int
compare_ranges (gconstpointer a, gconstpointer b)
{
  const CribRange *first = a, *second = b;

  return (first->start > second->start) - (first->start < second->start);
}

static bool
is_inside_character (CribSpan text, gsize offset)
{
  return offset > 0 && offset < text.length && ((guchar) text.data[offset] & 0xC0) == 0x80;
}

/* Sorts @ranges, widens them to whole characters of @text, and merges those that overlap. */
static void
normalize_ranges (GArray *ranges, CribSpan text)
{
  guint count = 0;

  g_array_sort (ranges, compare_ranges);
  for (guint i = 0; i < ranges->len; i++)
    {
      CribRange *all = (CribRange *) ranges->data, range = all[i];

      while (is_inside_character (text, range.start))
        range.start--;
      while (is_inside_character (text, range.end))
        range.end++;
      if (count > 0 && range.start < all[count - 1].end)
        all[count - 1].end = MAX (all[count - 1].end, range.end);
      else
        all[count++] = range;
    }
  g_array_set_size (ranges, count);
}

GArray *
crib_redactor_find_secrets (const CribRedactor *redactor,
                            CribSpan text,
                            CribCertainty min_certainty)
{
  GArray *ranges = g_array_new (false, false, sizeof (CribRange));

  if (text.length < GRAM_LENGTH || !crib_redactor_has_secrets (redactor, min_certainty))
    return ranges;

  g_autoptr (GString) canonical = crib_canonical_new (text);
  if (canonical->len < text.length)
    {
      scan_text (redactor,
                 &(Scan){ crib_span_from_gstring (canonical), true, min_certainty, ranges });
      normalize_ranges (ranges, crib_span_from_gstring (canonical));
      crib_canonical_map_ranges (text, ranges);
    }

  /* The text itself too: a `%` or backslash before a secret changes its canonical form. */
  scan_text (redactor, &(Scan){ text, false, min_certainty, ranges });
  normalize_ranges (ranges, text);
  return ranges;
}

CribSpan
crib_redactor_trim_partial_secret (const CribRedactor *redactor, CribSpan text)
{
  gsize trimmed_length = 0;
  GHashTableIter iter;

  g_hash_table_iter_init (&iter, redactor->patterns);
  for (gpointer value; g_hash_table_iter_next (&iter, nullptr, &value);)
    {
      const Pattern *pattern = value;

      for (gsize length = MIN (pattern->length - 1, text.length);
           pattern->certainty >= CRIB_SECRET_LIKELY && length >= GRAM_LENGTH; length--)
        if (memcmp (text.data + text.length - length, pattern->text, length) == 0)
          trimmed_length = MAX (trimmed_length, length);
    }
  return (CribSpan){ text.data, text.length - trimmed_length };
}

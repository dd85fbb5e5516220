#include "search/semantic/wordpiece.h"

#include "base/error.h"
#include "base/utf8.h"

#define CONTINUATION "##"

constexpr glong MAX_WORD_CHARACTERS = 100;
constexpr gsize MIN_MEAN_PIECE_BYTES = 3;    /* a word with shorter pieces is fragmented */
constexpr float FRAGMENTED_COVERAGE = 0.65F; /* not 0, because `mkdir` and `xlsx` fragment too */

struct CribWordpiece
{
  char *vocabulary;
  GHashTable *ids; /* piece, borrowed from `vocabulary` → id + 1 */
  gsize max_piece_length;
  guint32 unknown, start, end;
};

typedef struct
{
  const CribWordpiece *wordpiece;
  GArray *ids;
  GString *word; /* the current word's characters so far */
  GString *piece;
  guint word_count;
  float coverage; /* summed over the words */
} Tokenizer;

static bool
lookup_id (const CribWordpiece *wordpiece, const char *piece, guint32 *id)
{
  guint found = GPOINTER_TO_UINT (g_hash_table_lookup (wordpiece->ids, piece));

  *id = found - 1;
  return found != 0;
}

CribWordpiece *
crib_wordpiece_new (CribSpan vocabulary, GError **error)
{
  g_autoptr (CribWordpiece) wordpiece = g_new0 (CribWordpiece, 1);
  char *rest = wordpiece->vocabulary = crib_span_dup (vocabulary);

  wordpiece->ids = g_hash_table_new (g_str_hash, g_str_equal);
  for (guint line = 1; rest != nullptr && *rest != '\0'; line++)
    {
      char *piece = strsep (&rest, "\n");

      wordpiece->max_piece_length = MAX (wordpiece->max_piece_length, strlen (piece));
      g_hash_table_insert (wordpiece->ids, piece, GUINT_TO_POINTER (line));
    }
  if (lookup_id (wordpiece, "[UNK]", &wordpiece->unknown)
      && lookup_id (wordpiece, "[CLS]", &wordpiece->start)
      && lookup_id (wordpiece, "[SEP]", &wordpiece->end))
    return g_steal_pointer (&wordpiece);
  crib_set_error_invalid (error, "The vocabulary lacks [UNK], [CLS] or [SEP]");
  return nullptr;
}

void
crib_wordpiece_free (CribWordpiece *wordpiece)
{
  g_hash_table_unref (wordpiece->ids);
  g_free (wordpiece->vocabulary);
  g_free (wordpiece);
}

/* Appends the id of the longest piece at @offset in the word. Returns its length, or 0 if none. */
static gsize
append_longest_piece (Tokenizer *tokenizer, gsize offset)
{
  GString *piece = g_string_assign (tokenizer->piece, offset > 0 ? CONTINUATION : "");
  gsize prefix_length = piece->len;
  guint32 id;

  g_string_append_len (
    piece, tokenizer->word->str + offset,
    (gssize) MIN (tokenizer->word->len - offset, tokenizer->wordpiece->max_piece_length));
  for (; piece->len > prefix_length; g_string_truncate (piece, piece->len - 1))
    if (lookup_id (tokenizer->wordpiece, piece->str, &id))
      {
        g_array_append_val (tokenizer->ids, id);
        break;
      }
  return piece->len - prefix_length;
}

static void
record_coverage (Tokenizer *tokenizer, guint piece_count)
{
  const GString *word = tokenizer->word;

  if (!g_unichar_isalpha (g_utf8_get_char (word->str)))
    return;
  tokenizer->word_count++;
  if (piece_count > 0 && crib_utf8_is_ascii (crib_span_from_gstring (word)))
    tokenizer->coverage +=
      piece_count == 1 || word->len >= piece_count * MIN_MEAN_PIECE_BYTES ? 1 : FRAGMENTED_COVERAGE;
}

/* The whole word becomes [UNK] if any part of it is not in the vocabulary. */
static void
flush_word (Tokenizer *tokenizer)
{
  GString *word = tokenizer->word;
  guint previous_count = tokenizer->ids->len;
  bool is_known = g_utf8_strlen (word->str, -1) <= MAX_WORD_CHARACTERS;

  for (gsize offset = 0, length = 0; is_known && offset < word->len; offset += length)
    is_known = (length = append_longest_piece (tokenizer, offset)) > 0;
  record_coverage (tokenizer, is_known ? tokenizer->ids->len - previous_count : 0);
  if (!is_known)
    g_array_append_val (g_array_set_size (tokenizer->ids, previous_count),
                        tokenizer->wordpiece->unknown);
  g_string_truncate (word, 0);
}

static bool
is_single_character_word (gunichar c)
{
  static const gunichar ideographs[][2] = {
    { 0x3400, 0x4dbf },   { 0x4e00, 0x9fff },   { 0xf900, 0xfaff },   { 0x20000, 0x2a6df },
    { 0x2a700, 0x2b81f }, { 0x2b920, 0x2ceaf }, { 0x2f800, 0x2fa1f },
  };
  GUnicodeType type = g_unichar_type (c);

  if (c < 0x80)
    return g_ascii_ispunct (c);
  for (gsize i = 0; i < G_N_ELEMENTS (ideographs); i++)
    if (c >= ideographs[i][0] && c <= ideographs[i][1])
      return true;
  return type >= G_UNICODE_CONNECT_PUNCTUATION && type <= G_UNICODE_OPEN_PUNCTUATION;
}

static bool
is_ignored (gunichar c)
{
  GUnicodeType type = g_unichar_type (c);

  return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT || type == G_UNICODE_PRIVATE_USE
         || type == G_UNICODE_NON_SPACING_MARK || c == 0xfffd;
}

static void
read_character (Tokenizer *tokenizer, gunichar c)
{
  if (is_single_character_word (c))
    {
      flush_word (tokenizer);
      g_string_append_unichar (tokenizer->word, c);
      flush_word (tokenizer);
    }
  else if (g_unichar_isspace (c) && c != '\f')
    flush_word (tokenizer);
  else if (!is_ignored (c))
    g_string_append_unichar (tokenizer->word, g_unichar_tolower (c));
}

GArray *
crib_wordpiece_tokenize (const CribWordpiece *wordpiece,
                         const char *text,
                         guint max_tokens,
                         float *coverage)
{
  g_autoptr (GString) word = g_string_new (nullptr);
  g_autoptr (GString) piece = g_string_new (nullptr);
  GArray *ids = g_array_new (false, false, sizeof (guint32));
  Tokenizer tokenizer = { wordpiece, g_array_append_val (ids, wordpiece->start), word, piece };

  for (; *text != '\0' && ids->len < max_tokens; text = g_utf8_next_char (text))
    {
      gunichar parts[G_UNICHAR_MAX_DECOMPOSITION_LENGTH];
      gsize count =
        g_unichar_fully_decompose (g_utf8_get_char (text), false, parts, G_N_ELEMENTS (parts));

      for (gsize i = 0; i < count; i++)
        read_character (&tokenizer, parts[i]);
    }
  flush_word (&tokenizer);

  if (coverage != nullptr)
    *coverage = tokenizer.coverage / (float) MAX (tokenizer.word_count, 1);
  return g_array_append_val (g_array_set_size (ids, MIN (ids->len, max_tokens - 1)),
                             wordpiece->end);
}

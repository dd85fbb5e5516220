#include "search/lexical/tokenizer.h"

#include "base/utf8.h"

#include <stdlib.h>

constexpr gsize MAX_CHARACTERS = 8192;
constexpr int MAX_WORD_BYTES = 64; /* longer words are hashes or encoded data */
constexpr glong MIN_PREFIX_LENGTH = 3;

typedef enum : guint8
{
  BREAK,
  LOWER, /* or caseless */
  UPPER,
  DIGIT,
  UNSPACED,
} CharacterClass;

typedef struct
{
  gunichar folded;
  CharacterClass class;
} Character;

typedef struct
{
  CribWordFunc on_word;
  gpointer data;
} Sink;

static bool
is_unspaced (gunichar c)
{
  switch (g_unichar_get_script (c))
    {
    case G_UNICODE_SCRIPT_HAN:
    case G_UNICODE_SCRIPT_HIRAGANA:
    case G_UNICODE_SCRIPT_KATAKANA:
    case G_UNICODE_SCRIPT_HANGUL:
    case G_UNICODE_SCRIPT_THAI:
    case G_UNICODE_SCRIPT_LAO:
    case G_UNICODE_SCRIPT_KHMER:
    case G_UNICODE_SCRIPT_MYANMAR:
      return true;
    default:
      return c == 0x30fc; /* the prolonged sound mark, common to both kana scripts */
    }
}

static Character
fold_character (gunichar c)
{
  gunichar base = c;

  if (c < 0x80 && g_ascii_isupper (c))
    return (Character){ c - 'A' + 'a', UPPER };
  if (c < 0x80)
    return (Character){ c, g_ascii_islower (c) ? LOWER : g_ascii_isdigit (c) ? DIGIT : BREAK };
  if (!g_unichar_isalnum (c) && g_unichar_type (c) != G_UNICODE_SPACING_MARK
      && g_unichar_type (c) != G_UNICODE_NON_SPACING_MARK)
    return (Character){ c, BREAK };
  if (is_unspaced (c))
    return (Character){ c, UNSPACED };

  g_unichar_fully_decompose (c, false, &base, 1);
  /* Converting to upper case first maps both Greek sigmas to one character. */
  return (Character){ g_unichar_tolower (g_unichar_toupper (base)),
                      g_unichar_isupper (c) ? UPPER : LOWER };
}

/* Returns the folded @text and two BREAK sentinels, so that lookahead needs no bounds check. */
static Character *
fold_text (CribSpan text, gsize *count)
{
  g_autofree char *composed = nullptr;
  Character *characters;

  text = crib_utf8_get_head (text, MAX_CHARACTERS);
  if (!crib_utf8_is_ascii (text))
    text =
      crib_span (composed = g_utf8_normalize (text.data, (gssize) text.length, G_NORMALIZE_NFKC));

  characters = g_new (Character, text.length + 2);
  *count = 0;
  for (gsize i = 0; i < text.length; i += g_utf8_skip[(guchar) text.data[i]])
    {
      gunichar c = g_utf8_get_char (text.data + i);

      if (c == 0xdf) /* ß */
        characters[(*count)++] = fold_character (c = 's');
      characters[(*count)++] = fold_character (c);
    }
  characters[*count] = characters[*count + 1] = (Character){ 0, BREAK };
  return characters;
}

static void
emit_word (const Sink *sink, const Character *start, const Character *end)
{
  char word[MAX_WORD_BYTES + 8];
  int length = 0;

  for (; start < end && length <= MAX_WORD_BYTES; start++)
    length += g_unichar_to_utf8 (start->folded, word + length);
  word[length] = '\0';
  if (length > 1 && length <= MAX_WORD_BYTES)
    sink->on_word (word, sink->data);
}

static const Character *
split_unspaced (const Sink *sink, const Character *cursor)
{
  if (cursor[1].class != UNSPACED)
    emit_word (sink, cursor, cursor + 1);
  for (; cursor[1].class == UNSPACED; cursor++)
    emit_word (sink, cursor, cursor + 2);
  return cursor + 1;
}

/* True at the `|` in get|Page, utf|8 and HTTP|Server, but not inside a plural such as "URLs". */
static bool
is_word_boundary (const Character *cursor)
{
  if (cursor[0].class != cursor[-1].class)
    return cursor[-1].class != UPPER || cursor[0].class == DIGIT;
  return cursor[0].class == UPPER && cursor[1].class == LOWER
         && (cursor[1].folded != 's' || cursor[2].class == LOWER);
}

static const Character *
split_compound (const Sink *sink, const Character *start)
{
  const Character *part = start;
  const Character *cursor = start + 1;

  for (; cursor->class != BREAK && cursor->class != UNSPACED; cursor++)
    if (is_word_boundary (cursor))
      {
        emit_word (sink, part, cursor);
        part = cursor;
      }
  if (part != start)
    emit_word (sink, part, cursor);
  emit_word (sink, start, cursor);
  return cursor;
}

void
crib_tokenize_text (CribSpan text, CribWordFunc on_word, gpointer data)
{
  const Sink sink = { on_word, data };
  gsize count;
  g_autofree Character *characters = fold_text (text, &count);

  for (const Character *cursor = characters; cursor < characters + count;)
    if (cursor->class == BREAK)
      cursor++;
    else if (cursor->class == UNSPACED)
      cursor = split_unspaced (&sink, cursor);
    else
      cursor = split_compound (&sink, cursor);
}

static int
compare_words (const void *a, const void *b)
{
  return strcmp (a, b);
}

bool
crib_term_is_stop_word (const char *word)
{
  /* Sorted for bsearch(). */
  static const char stop_words[][8] = {
    "about",  "above",   "after",  "again", "all",    "also",    "am",      "an",     "and",
    "any",    "are",     "as",     "at",    "be",     "because", "been",    "before", "being",
    "below",  "between", "both",   "but",   "by",     "can",     "could",   "did",    "do",
    "does",   "doing",   "don",    "down",  "during", "each",    "for",     "from",   "had",
    "has",    "have",    "having", "he",    "her",    "here",    "him",     "his",    "how",
    "if",     "in",      "into",   "is",    "it",     "its",     "just",    "ll",     "may",
    "me",     "might",   "more",   "most",  "must",   "my",      "myself",  "need",   "no",
    "nor",    "not",     "of",     "off",   "on",     "once",    "only",    "or",     "other",
    "our",    "out",     "over",   "own",   "please", "re",      "same",    "shall",  "she",
    "should", "so",      "some",   "such",  "than",   "that",    "the",     "their",  "them",
    "then",   "there",   "these",  "they",  "this",   "those",   "through", "to",     "too",
    "under",  "until",   "up",     "us",    "ve",     "very",    "want",    "was",    "we",
    "were",   "what",    "when",   "where", "which",  "while",   "who",     "whom",   "why",
    "will",   "with",    "would",  "you",   "your",
  };

  return bsearch (word, stop_words, G_N_ELEMENTS (stop_words), sizeof *stop_words, compare_words)
         != nullptr;
}

bool
crib_term_is_generic_verb (const char *word)
{
  /* Sorted for bsearch(). */
  static const char verbs[][10] = {
    "add",      "call", "check",  "create", "delete", "fetch", "find",   "generate",
    "get",      "list", "look",   "lookup", "make",   "open",  "read",   "remove",
    "retrieve", "run",  "search", "set",    "show",   "start", "update", "write",
  };

  return bsearch (word, verbs, G_N_ELEMENTS (verbs), sizeof *verbs, compare_words) != nullptr;
}

bool
crib_term_is_prefix (const char *word)
{
  return g_utf8_strlen (word, -1) >= MIN_PREFIX_LENGTH || is_unspaced (g_utf8_get_char (word));
}

#include "document.h"

#include "search/lexical/tokenizer.h"

#include <libstemmer.h>
#include <zlib.h>

constexpr guint MAX_CACHED_WORDS = 200000;

typedef struct
{
  Term term;        /* 0 for a stop word */
  guint last_chunk; /* the value of chunk_count when the word was last added to a passage */
} Word;

struct Analyzer
{
  struct sb_stemmer *stemmer;
  GHashTable *words; /* word → Word, so that each is stemmed once */
  guint chunk_count;

  /* For the current chunk. */
  GArray *terms;
  GString *passage, *previous_word;
};

Analyzer *
analyzer_new (void)
{
  Analyzer *analyzer = g_new (Analyzer, 1);

  *analyzer = (Analyzer){
    .stemmer = sb_stemmer_new ("english", nullptr),
    .words = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free),
    .terms = g_array_new (false, false, sizeof (Term)),
    .passage = g_string_new (nullptr),
    .previous_word = g_string_new (nullptr),
  };
  return analyzer;
}

void
analyzer_free (Analyzer *analyzer)
{
  sb_stemmer_delete (analyzer->stemmer);
  g_hash_table_unref (analyzer->words);
  g_array_unref (analyzer->terms);
  g_string_free (analyzer->passage, true);
  g_string_free (analyzer->previous_word, true);
  g_free (analyzer);
}

static Word *
intern_word (Analyzer *analyzer, const char *text)
{
  Word *word = g_hash_table_lookup (analyzer->words, text);

  if (word != nullptr)
    return word;
  word = g_new0 (Word, 1);
  if (!crib_term_is_stop_word (text))
    {
      const sb_symbol *stem =
        sb_stemmer_stem (analyzer->stemmer, (const sb_symbol *) text, (int) strlen (text));

      word->term =
        (Term) crc32 (0, stem, (uInt) sb_stemmer_length (analyzer->stemmer)) & ~TERM_FREQUENCY_MASK;
    }
  g_hash_table_insert (analyzer->words, g_strdup (text), word);
  return word;
}

/* The model reads only the start of a passage, so the passage omits repeated words, words with
 * digits, and compounds, which the tokenizer emits directly after their last part.
 */
static void
add_word (const char *text, gpointer data)
{
  Analyzer *analyzer = data;
  Word *word = intern_word (analyzer, text);
  bool is_compound =
    analyzer->previous_word->len > 0 && g_str_has_suffix (text, analyzer->previous_word->str);

  if (word->term != 0)
    g_array_append_val (analyzer->terms, word->term);
  if (word->last_chunk != analyzer->chunk_count && !is_compound
      && strpbrk (text, G_CSET_DIGITS) == nullptr)
    {
      g_string_append_c (g_string_append (analyzer->passage, text), ' ');
      word->last_chunk = analyzer->chunk_count;
    }
  g_string_assign (analyzer->previous_word, text);
}

static int
compare_terms (gconstpointer a, gconstpointer b)
{
  return (*(const Term *) a > *(const Term *) b) - (*(const Term *) a < *(const Term *) b);
}

/* Sets `passage` and `terms` from the @count @texts. */
static void
analyze_texts (Analyzer *analyzer, const CribSpan *texts, gsize count)
{
  guint distinct_count = 0;

  if (g_hash_table_size (analyzer->words) > MAX_CACHED_WORDS)
    g_hash_table_remove_all (analyzer->words);
  analyzer->chunk_count++;
  g_array_set_size (analyzer->terms, 0);
  g_string_truncate (analyzer->passage, 0);
  g_string_truncate (analyzer->previous_word, 0);
  for (gsize i = 0; i < count; i++)
    crib_tokenize_text (texts[i], add_word, analyzer);
  g_array_sort (analyzer->terms, compare_terms);

  Term *terms = (Term *) analyzer->terms->data;
  for (guint start = 0, end = 0; start < analyzer->terms->len; start = end)
    {
      while (end < analyzer->terms->len && terms[end] == terms[start])
        end++;
      terms[distinct_count++] = terms[start] | MIN (end - start, TERM_FREQUENCY_MASK);
    }
  g_array_set_size (analyzer->terms, distinct_count);
}

GArray *
analyzer_parse_query (Analyzer *analyzer, const char *query)
{
  analyze_texts (analyzer, (CribSpan[]){ crib_span (query) }, 1);
  for (guint i = 0; i < analyzer->terms->len; i++)
    g_array_index (analyzer->terms, Term, i) &= ~TERM_FREQUENCY_MASK;
  return g_array_copy (analyzer->terms);
}

const char *
analyzer_append_chunk (Analyzer *analyzer, const char *path, const Chunk *chunk, GString *document)
{
  g_autofree char *valid_path = g_utf8_make_valid (path, -1);
  const CribSpan texts[] = { crib_span (valid_path), chunk->scope, chunk->text };

  analyze_texts (analyzer, texts, G_N_ELEMENTS (texts));

  ChunkRecord record = { store_compute_key (crib_span_from_gstring (analyzer->passage)),
                         analyzer->terms->len };
  crib_span_append (document, (CribSpan){ (const char *) &record, sizeof record });
  crib_span_append (document,
                    (CribSpan){ analyzer->terms->data, record.term_count * sizeof (Term) });
  return analyzer->passage->str;
}

bool
document_read_chunk (CribSpan *document, ChunkRecord *record, GArray *terms)
{
  if (document->length < sizeof *record)
    return false;
  memcpy (record, document->data, sizeof *record);
  if (record->term_count > (document->length - sizeof *record) / sizeof (Term))
    return false;
  if (terms != nullptr)
    g_array_append_vals (g_array_set_size (terms, 0), document->data + sizeof *record,
                         (guint) record->term_count);

  gsize length = sizeof *record + record->term_count * sizeof (Term);
  *document = (CribSpan){ document->data + length, document->length - length };
  return true;
}

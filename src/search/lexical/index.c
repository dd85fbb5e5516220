#include "search/lexical/index.h"

#include "base/name-matching.h"
#include "os/install-directory.h"
#include "search/fields.h"
#include "search/lexical/stemmer.h"
#include "search/lexical/tokenizer.h"

#include <math.h>
#include <stdlib.h>

constexpr float BM25_K1 = 1.2F;
constexpr float BM25_B = 0.6F;
constexpr float PREFIX_WEIGHT = 0.3F; /* a whole word's weight is 1 */

typedef enum : guint8
{
  TERM_CONTENT,
  TERM_GENERIC_VERB,
  TERM_NUMBER, /* usually an argument, which does not describe the tool */
  TERM_STOP_WORD,
} TermKind;

static const float term_weights[] = {
  [TERM_CONTENT] = 1.0F,
  [TERM_GENERIC_VERB] = 1.0F,
  [TERM_NUMBER] = 0.3F,
  [TERM_STOP_WORD] = 0.2F,
};

static const float field_weights[CRIB_FIELD_COUNT] = {
  [CRIB_FIELD_NAME] = 2.0F,           [CRIB_FIELD_GROUP] = 1.0F,     [CRIB_FIELD_SUMMARY] = 1.0F,
  [CRIB_FIELD_DETAILS] = 0.7F,        [CRIB_FIELD_PARAMETER] = 0.5F, [CRIB_FIELD_ENUM_VALUE] = 0.5F,
  [CRIB_FIELD_PARAMETER_HELP] = 0.3F,
};

typedef struct
{
  guint slot;
  float frequency; /* the sum of the field weights of all occurrences */
} Posting;

typedef struct
{
  bool is_stop_word; /* indexed only in names, to distinguish turn_on from turn_off */
  GArray *postings;
} Term;

typedef struct
{
  bool is_used;
  float length; /* the sum of its postings' frequencies */
} Document;

struct CribLexicalIndex
{
  const CribStemmerModule *module;
  struct sb_stemmer *stemmer;
  GHashTable *terms;      /* stem → Term */
  GHashTable *words;      /* word → borrowed Term, so that each word is stemmed once */
  GArray *documents;      /* by slot */
  gpointer *sorted_words; /* the keys of `words`; nullptr from a change until the next query */
};

static void
free_term (gpointer term)
{
  g_array_unref (((Term *) term)->postings);
  g_free (term);
}

CribLexicalIndex *
crib_lexical_index_new (GError **error)
{
  const CribStemmerModule *module =
    crib_install_directory_load_symbol ("toolcrib-stemmer.so", "crib_stemmer_module", error);

  if (module == nullptr)
    return nullptr;

  CribLexicalIndex *index = g_new0 (CribLexicalIndex, 1);
  index->module = module;
  index->stemmer = module->create ("english", nullptr);
  index->terms = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, free_term);
  index->words = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr);
  index->documents = g_array_new (false, true, sizeof (Document));
  return index;
}

void
crib_lexical_index_free (CribLexicalIndex *index)
{
  g_free (index->sorted_words);
  g_array_unref (index->documents);
  g_hash_table_unref (index->words);
  g_hash_table_unref (index->terms);
  index->module->destroy (index->stemmer);
  g_free (index);
}

/* A stop word gets a key that no stem equals, so that "being" does not match "beings". */
static char *
dup_stem (CribLexicalIndex *index, const char *word)
{
  if (crib_term_is_stop_word (word))
    return g_strconcat (" ", word, nullptr);
  return g_strdup ((const char *) index->module->stem (index->stemmer, (const sb_symbol *) word,
                                                       (int) strlen (word)));
}

static Term *
intern_word (CribLexicalIndex *index, const char *word)
{
  Term *term = g_hash_table_lookup (index->words, word);

  if (term != nullptr)
    return term;

  g_autofree char *stem = dup_stem (index, word);
  term = g_hash_table_lookup (index->terms, stem);
  if (term == nullptr)
    {
      term = g_new (Term, 1);
      *term = (Term){ crib_term_is_stop_word (word), g_array_new (false, false, sizeof (Posting)) };
      g_hash_table_insert (index->terms, g_steal_pointer (&stem), term);
    }
  g_hash_table_insert (index->words, g_strdup (word), term);
  return term;
}

typedef struct
{
  CribLexicalIndex *index;
  guint slot;
  CribField field;
} Insertion;

static void
add_word (const char *word, gpointer data)
{
  const Insertion *insertion = data;
  Term *term = intern_word (insertion->index, word);
  GArray *postings = term->postings;
  float weight = field_weights[insertion->field];

  if (term->is_stop_word && insertion->field != CRIB_FIELD_NAME)
    return;
  if (postings->len == 0
      || g_array_index (postings, Posting, postings->len - 1).slot != insertion->slot)
    g_array_append_vals (postings, &(Posting){ .slot = insertion->slot }, 1);

  g_array_index (postings, Posting, postings->len - 1).frequency += weight;
  g_array_index (insertion->index->documents, Document, insertion->slot).length += weight;
}

static void
add_field (CribField field, CribSpan text, gpointer insertion)
{
  ((Insertion *) insertion)->field = field;
  crib_tokenize_text (text, add_word, insertion);
}

void
crib_lexical_index_add_tool (CribLexicalIndex *index, guint slot, const CribTool *tool)
{
  g_clear_pointer (&index->sorted_words, g_free);
  g_array_set_size (index->documents, MAX (index->documents->len, slot + 1));
  g_assert (!g_array_index (index->documents, Document, slot).is_used);
  g_array_index (index->documents, Document, slot).is_used = true;
  crib_fields_visit_tool (tool, add_field, &(Insertion){ index, slot });
}

static void
remove_stale_postings (gpointer stem, gpointer term, gpointer documents)
{
  GArray *array = ((Term *) term)->postings;
  Posting *postings = (Posting *) array->data;
  guint kept_count = 0;

  for (guint i = 0; i < array->len; i++)
    if (((Document *) documents)[postings[i].slot].is_used)
      postings[kept_count++] = postings[i];
  g_array_set_size (array, kept_count);
}

static gboolean
is_term_unused (gpointer key, gpointer term, gpointer data)
{
  return ((Term *) term)->postings->len == 0;
}

void
crib_lexical_index_prune_slots (CribLexicalIndex *index, const GPtrArray *tools)
{
  g_clear_pointer (&index->sorted_words, g_free);
  for (guint slot = 0; slot < index->documents->len; slot++)
    if (tools->pdata[slot] == nullptr)
      g_array_index (index->documents, Document, slot) = (Document){ 0 };
  g_hash_table_foreach (index->terms, remove_stale_postings, index->documents->data);
  g_hash_table_foreach_remove (index->words, is_term_unused, nullptr);
  g_hash_table_foreach_remove (index->terms, is_term_unused, nullptr);
}

typedef struct
{
  CribLexicalIndex *index;
  GHashTable *scored_stems;
  GPtrArray *stop_terms; /* scored last */
  CribLexicalMatch *matches;

  /* For the current term: its frequency by slot, and the slots where that is nonzero. */
  float *frequencies;
  GArray *matching_slots;

  float document_count, mean_length;
  guint term_count; /* excludes stop words, as does idf_sum */
  float idf_sum;
} Scorer;

static void
collect_postings (Scorer *scorer, const Term *term, float weight)
{
  for (guint i = 0; term != nullptr && i < term->postings->len; i++)
    {
      const Posting *posting = &g_array_index (term->postings, Posting, i);
      float *frequency = &scorer->frequencies[posting->slot];

      if (*frequency == 0)
        g_array_append_val (scorer->matching_slots, posting->slot);
      *frequency = MAX (*frequency, weight * posting->frequency);
    }
}

static void
collect_prefix_postings (Scorer *scorer, const char *prefix)
{
  CribLexicalIndex *index = scorer->index;
  guint word_count = g_hash_table_size (index->words), low = 0;

  if (index->sorted_words == nullptr)
    {
      index->sorted_words = g_hash_table_get_keys_as_array (index->words, nullptr);
      qsort (index->sorted_words, word_count, sizeof (gpointer), crib_name_compare);
    }
  for (guint high = word_count; low < high;)
    {
      guint middle = low + (high - low) / 2;

      if (strcmp (index->sorted_words[middle], prefix) < 0)
        low = middle + 1;
      else
        high = middle;
    }
  for (; low < word_count && g_str_has_prefix (index->sorted_words[low], prefix); low++)
    {
      const Term *term = g_hash_table_lookup (index->words, index->sorted_words[low]);

      if (!term->is_stop_word)
        collect_postings (scorer, term, PREFIX_WEIGHT);
    }
}

/* Adds the current term's score to each match. A stop word only raises a nonzero score. */
static void
score_postings (Scorer *scorer, TermKind kind)
{
  float match_count = (float) scorer->matching_slots->len;
  float idf = logf (1 + (scorer->document_count - match_count + 0.5F) / (match_count + 0.5F));

  for (guint i = 0; i < scorer->matching_slots->len; i++)
    {
      guint slot = g_array_index (scorer->matching_slots, guint, i);
      CribLexicalMatch *match = &scorer->matches[slot];
      float length =
        g_array_index (scorer->index->documents, Document, slot).length / scorer->mean_length;
      float frequency = scorer->frequencies[slot] / (1 - BM25_B + BM25_B * length);

      if (kind != TERM_STOP_WORD || match->score > 0)
        match->score +=
          term_weights[kind] * idf * frequency * (BM25_K1 + 1) / (frequency + BM25_K1);
      match->term_count += kind != TERM_STOP_WORD;
      match->has_content_term |= kind == TERM_CONTENT;
      scorer->frequencies[slot] = 0;
    }
  g_array_set_size (scorer->matching_slots, 0);
  if (kind != TERM_STOP_WORD)
    {
      scorer->term_count++;
      scorer->idf_sum += idf;
    }
}

static TermKind
classify_word (const char *word)
{
  if (crib_term_is_generic_verb (word))
    return TERM_GENERIC_VERB;
  return word[strspn (word, G_CSET_DIGITS)] == '\0' ? TERM_NUMBER : TERM_CONTENT;
}

static void
score_word (const char *word, gpointer data)
{
  Scorer *scorer = data;
  char *stem = dup_stem (scorer->index, word);
  Term *term = g_hash_table_lookup (scorer->index->terms, stem);

  if (!g_hash_table_add (scorer->scored_stems, stem))
    return;
  if (crib_term_is_stop_word (word))
    {
      g_ptr_array_add (scorer->stop_terms, term);
      return;
    }
  collect_postings (scorer, term, 1);
  if (crib_term_is_prefix (word))
    collect_prefix_postings (scorer, word);
  score_postings (scorer, classify_word (word));
}

guint
crib_lexical_index_score_query (CribLexicalIndex *index,
                                const char *query,
                                CribLexicalMatch *matches)
{
  g_autoptr (GHashTable) stems = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr);
  g_autoptr (GPtrArray) stop_terms = g_ptr_array_new ();
  g_autoptr (GArray) matching_slots = g_array_new (false, false, sizeof (guint));
  g_autofree float *frequencies = g_new0 (float, index->documents->len);
  Scorer scorer = { index, stems, stop_terms, matches, frequencies, matching_slots };

  for (guint slot = 0; slot < index->documents->len; slot++)
    {
      scorer.document_count += (float) g_array_index (index->documents, Document, slot).is_used;
      scorer.mean_length += g_array_index (index->documents, Document, slot).length;
    }
  scorer.mean_length /= MAX (scorer.document_count, 1);

  crib_tokenize_text (crib_span (query), score_word, &scorer);
  for (guint i = 0; i < stop_terms->len; i++)
    {
      collect_postings (&scorer, stop_terms->pdata[i], 1);
      score_postings (&scorer, TERM_STOP_WORD);
    }

  /* A BM25 sum grows with the query's length and the catalog's size, so it is normalized. */
  for (guint slot = 0; slot < index->documents->len; slot++)
    if (matches[slot].score > 0)
      matches[slot].score /= sqrtf (scorer.idf_sum);
  return scorer.term_count;
}

#include "bm25.h"

#include <math.h>

constexpr float BM25_K1 = 1.2F;
constexpr float BM25_B = 0.6F;

typedef struct
{
  guint text_index;
  guint frequency;
} Posting;

struct Bm25
{
  GArray *query_terms;
  GPtrArray *postings; /* for each query term, an array of Posting */
  GArray *lengths;     /* of the completed texts, in terms */
  guint current_length;
  guint64 total_length;
};

Bm25 *
bm25_new (GArray *query_terms)
{
  Bm25 *bm25 = g_new0 (Bm25, 1);

  bm25->query_terms = g_array_ref (query_terms);
  bm25->postings = g_ptr_array_new_with_free_func ((GDestroyNotify) g_array_unref);
  bm25->lengths = g_array_new (false, false, sizeof (guint));
  for (guint i = 0; i < query_terms->len; i++)
    g_ptr_array_add (bm25->postings, g_array_new (false, false, sizeof (Posting)));
  return bm25;
}

void
bm25_free (Bm25 *bm25)
{
  g_array_unref (bm25->query_terms);
  g_ptr_array_unref (bm25->postings);
  g_array_unref (bm25->lengths);
  g_free (bm25);
}

static void
add_occurrences (GArray *postings, guint text_index, guint frequency)
{
  if (postings->len == 0
      || g_array_index (postings, Posting, postings->len - 1).text_index != text_index)
    g_array_append_vals (postings, &(Posting){ .text_index = text_index }, 1);
  g_array_index (postings, Posting, postings->len - 1).frequency += frequency;
}

void
bm25_add_terms (Bm25 *bm25, const GArray *terms)
{
  const GArray *query = bm25->query_terms;
  guint query_index = 0;

  for (guint i = 0; i < terms->len; i++)
    {
      Term term = g_array_index (terms, Term, i) & ~TERM_FREQUENCY_MASK;
      guint frequency = g_array_index (terms, Term, i) & TERM_FREQUENCY_MASK;

      bm25->current_length += frequency;
      while (query_index < query->len && g_array_index (query, Term, query_index) < term)
        query_index++;
      if (query_index < query->len && g_array_index (query, Term, query_index) == term)
        add_occurrences (bm25->postings->pdata[query_index], bm25->lengths->len, frequency);
    }
}

void
bm25_end_text (Bm25 *bm25)
{
  g_array_append_val (bm25->lengths, bm25->current_length);
  bm25->total_length += bm25->current_length;
  bm25->current_length = 0;
}

float *
bm25_compute_scores (const Bm25 *bm25)
{
  float *scores = g_new0 (float, bm25->lengths->len);
  float text_count = (float) bm25->lengths->len;
  float mean_length = (float) bm25->total_length / MAX (text_count, 1);
  float max_score = 0;

  for (guint term = 0; term < bm25->postings->len; term++)
    {
      const GArray *postings = bm25->postings->pdata[term];
      float match_count = (float) postings->len;
      float idf = logf (1 + (text_count - match_count + 0.5F) / (match_count + 0.5F));

      for (guint i = 0; i < postings->len; i++)
        {
          Posting posting = g_array_index (postings, Posting, i);
          float length =
            (float) g_array_index (bm25->lengths, guint, posting.text_index) / mean_length;
          float frequency = (float) posting.frequency / (1 - BM25_B + BM25_B * length);

          scores[posting.text_index] += idf * frequency * (BM25_K1 + 1) / (frequency + BM25_K1);
          max_score = MAX (max_score, scores[posting.text_index]);
        }
    }
  for (guint i = 0; i < bm25->lengths->len && max_score > 0; i++)
    scores[i] /= max_score;
  return scores;
}

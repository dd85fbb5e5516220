#include "search/rank.h"

#include <math.h>

/* docs/search.md describes how these values were chosen. */
constexpr float LEXICAL_WEIGHT = 0.1F;           /* the cosine's weight is 1 */
constexpr float COSINE_PER_LEXICAL_SCORE = 0.2F; /* lower bound when estimating a pending cosine */
constexpr float MIN_SCORE = 0.22F;
constexpr float MIN_VERB_ONLY_SIMILARITY = 0.3F;
constexpr float MIN_SCORE_RATIO = 0.5F;   /* to the best score */
constexpr float MIN_LEXICAL_RATIO = 0.2F; /* to the best lexical score, without a cosine */

/* For the tools of a namespace that the query names. */
constexpr float LEXICAL_GROUP_FACTOR = 1.5F;
constexpr float HYBRID_GROUP_FACTOR = 1.1F;

constexpr int BUCKET_COUNT = 64; /* lexical scores on a log scale, four buckets per doubling */

typedef struct
{
  CribTool *tool;
  CribNameMatch name_match;
  float score;
  guint slot;
  float factor; /* affects the order, but no threshold */
} Candidate;

static bool
has_cosine (const CribRankFeatures *features, guint slot)
{
  return features->cosines != nullptr && !isnan (features->cosines[slot]);
}

static float
get_group_factor (const CribRankFeatures *features)
{
  return features->cosines != nullptr ? HYBRID_GROUP_FACTOR : LEXICAL_GROUP_FACTOR;
}

static int
get_bucket (float lexical_score)
{
  int bucket = BUCKET_COUNT / 2 + (int) floorf (4 * log2f (lexical_score));

  return CLAMP (bucket, 0, BUCKET_COUNT - 1);
}

/* Sets each of @max_cosines to the highest cosine among the lexical matches up to that bucket.
 * Without this estimate, a tool with a pending embedding would rank below every similar tool.
 */
static void
compute_max_cosines (const CribRankFeatures *features, float max_cosines[BUCKET_COUNT])
{
  for (guint slot = 0; slot < features->tools->len; slot++)
    if (features->lexical_matches[slot].score > 0 && has_cosine (features, slot))
      {
        float *max_cosine = &max_cosines[get_bucket (features->lexical_matches[slot].score)];

        *max_cosine = MAX (*max_cosine, features->cosines[slot]);
      }
  for (int bucket = 1; bucket < BUCKET_COUNT; bucket++)
    max_cosines[bucket] = MAX (max_cosines[bucket], max_cosines[bucket - 1]);
}

/* @max_cosines does not apply to a tool that matches only a generic verb of a longer query. */
static float
estimate_cosine (const CribRankFeatures *features, guint slot, const float *max_cosines)
{
  const CribLexicalMatch *match = &features->lexical_matches[slot];
  float min_cosine = COSINE_PER_LEXICAL_SCORE * match->score;

  if (match->score == 0
      || !(match->has_content_term || match->term_count == features->query_term_count))
    return min_cosine;
  return MAX (min_cosine, max_cosines[get_bucket (match->score)]);
}

static bool
is_relevant (const CribRankFeatures *features, guint slot, float similarity, float score)
{
  const CribLexicalMatch *match = &features->lexical_matches[slot];

  if (match->term_count == 0)
    return score >= MIN_SCORE;
  if (match->term_count == features->query_term_count)
    return true;

  /* The verb in "find a dentist" also raises the cosine with `find`, so @score counts it twice. */
  if (!match->has_content_term)
    return similarity >= MIN_VERB_ONLY_SIMILARITY;

  /* A low cosine rejects a matching content term only in proportion to the vocabulary coverage. */
  return score >= MIN_SCORE * features->vocabulary_coverage;
}

/* Returns 0 if the tool in @slot is irrelevant to the query. */
static float
compute_score (const CribRankFeatures *features, guint slot, const float *max_cosines)
{
  float lexical_score = features->lexical_matches[slot].score;

  if (features->cosines == nullptr)
    return lexical_score;
  if (!has_cosine (features, slot))
    return features->vocabulary_coverage * estimate_cosine (features, slot, max_cosines)
           + LEXICAL_WEIGHT * lexical_score;

  float similarity = features->vocabulary_coverage * MAX (features->cosines[slot], 0);
  float score = similarity + LEXICAL_WEIGHT * lexical_score;
  return is_relevant (features, slot, similarity, score) ? score : 0;
}

static int
compare_candidates (gconstpointer a, gconstpointer b)
{
  const Candidate *first = a, *second = b;

  if (first->name_match != second->name_match)
    return first->name_match > second->name_match ? -1 : 1;
  if (first->score * first->factor != second->score * second->factor)
    return first->score * first->factor > second->score * second->factor ? -1 : 1;
  return strcmp (first->tool->name, second->tool->name);
}

/* Returns the best Candidates that pass the filter of @query, in order, up to its limit. */
static GArray *
select_candidates (const CribRankFeatures *features, const CribQuery *query)
{
  g_autoptr (GArray) candidates = g_array_new (false, false, sizeof (Candidate));
  GArray *selected = g_array_new (false, false, sizeof (Candidate));
  float max_cosines[BUCKET_COUNT] = { 0 };

  compute_max_cosines (features, max_cosines);
  for (guint slot = 0; slot < features->tools->len; slot++)
    {
      Candidate candidate = { features->tools->pdata[slot], features->name_matches[slot],
                              compute_score (features, slot, max_cosines), slot,
                              features->group_matches[slot] ? get_group_factor (features) : 1 };

      if (candidate.score > 0 || candidate.name_match != CRIB_NAME_MATCH_NONE)
        g_array_append_val (candidates, candidate);
    }
  g_array_sort (candidates, compare_candidates);
  for (guint i = 0; i < candidates->len; i++)
    {
      const Candidate *next = &g_array_index (candidates, Candidate, i);

      if (selected->len >= query->limit
          && !(query->lists_all && next->name_match == CRIB_NAME_MATCH_GROUP))
        continue;
      if (query->filter == nullptr || query->filter (next->tool, query->filter_data))
        g_array_append_vals (selected, next, 1);
    }
  return selected;
}

GArray *
crib_rank_tools (const CribRankFeatures *features, const CribQuery *query)
{
  g_autoptr (GArray) selected = select_candidates (features, query);
  const Candidate *candidates = (Candidate *) selected->data;
  GArray *matches = g_array_new (false, false, sizeof (CribMatch));
  float max_score = 0, max_lexical_score = 0;

  for (guint i = 0; i < selected->len; i++)
    {
      max_score = MAX (max_score, candidates[i].score);
      max_lexical_score =
        MAX (max_lexical_score, features->lexical_matches[candidates[i].slot].score);
    }
  for (guint i = 0; i < selected->len; i++)
    {
      const Candidate *next = &candidates[i];
      CribMatch match = { next->tool,
                          next->score * next->factor
                            + (float) next->name_match
                                * (max_score * get_group_factor (features) + 1),
                          next->name_match == CRIB_NAME_MATCH_GROUP, next->score * next->factor };
      float lexical_score = features->lexical_matches[next->slot].score;

      if (next->name_match != CRIB_NAME_MATCH_NONE
          || (has_cosine (features, next->slot)
                ? next->score >= MIN_SCORE_RATIO * max_score
                : lexical_score >= MIN_LEXICAL_RATIO * max_lexical_score))
        g_array_append_val (matches, match);
    }
  return matches;
}

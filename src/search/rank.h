/* rank.h: combines each tool's lexical and semantic scores, and selects the matches. */
#pragma once

#include "search/lexical/index.h"
#include "search/lexical/name-matcher.h"
#include "search/search.h"

/* The arrays are indexed by slot. */
typedef struct
{
  const GPtrArray *tools; /* nullptr for a free slot */
  const CribNameMatch *name_matches;
  const bool *group_matches; /* the query names the tool's namespace */
  const CribLexicalMatch *lexical_matches;
  guint query_term_count;
  const float *cosines;      /* NAN where the embedding is pending; nullptr for lexical ranking */
  float vocabulary_coverage; /* of the query, from 0 to 1; scales the cosines */
} CribRankFeatures;

/* Returns an array of CribMatch, as crib_search_rank_catalog() does. */
[[nodiscard]] GArray *crib_rank_tools (const CribRankFeatures *features, const CribQuery *query);

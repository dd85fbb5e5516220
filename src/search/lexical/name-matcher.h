/* name-matcher.h: finds the tools whose names occur in a query. Slots are as in index.h. */
#pragma once

#include "catalog/tool.h"

typedef struct CribNameMatcher CribNameMatcher;

typedef enum : guint8
{
  CRIB_NAME_MATCH_NONE,
  CRIB_NAME_MATCH_GROUP,      /* the whole query is the name of the tool's namespace */
  CRIB_NAME_MATCH_NORMALIZED, /* differs in case or separators, or lacks the namespace */
  CRIB_NAME_MATCH_EXACT,
} CribNameMatch;

/* @tools is indexed by slot, with nullptr for a free slot. It is borrowed and must not change. */
[[nodiscard]] CribNameMatcher *crib_name_matcher_new (const GPtrArray *tools);
void crib_name_matcher_free (CribNameMatcher *matcher);

/* Returns the match of each slot with @query. Within other text, a name that is an ordinary word
 * matches only in quotes or before "tool": "read the news" does not match `read`.
 */
[[nodiscard]] CribNameMatch *crib_name_matcher_match_query (CribNameMatcher *matcher,
                                                            const char *query);

/* Returns for each slot whether consecutive words of @query are the name of its namespace. */
[[nodiscard]] bool *crib_name_matcher_match_groups (CribNameMatcher *matcher, const char *query);

/* index.h: an inverted index that scores tools against a query with BM25F.
 *
 * The caller assigns each tool a slot number, and reuses free slots to keep the numbers small.
 */
#pragma once

#include "catalog/tool.h"

typedef struct CribLexicalIndex CribLexicalIndex;

/* Fails if the stemmer module cannot be loaded. */
[[nodiscard]] CribLexicalIndex *crib_lexical_index_new (GError **error);
void crib_lexical_index_free (CribLexicalIndex *index);

/* Indexes @tool in the free @slot. @tool is not retained. */
void crib_lexical_index_add_tool (CribLexicalIndex *index, guint slot, const CribTool *tool);

/* Frees every slot that is nullptr in @tools, in one pass over the index. */
void crib_lexical_index_prune_slots (CribLexicalIndex *index, const GPtrArray *tools);

typedef struct
{
  float score;           /* 0 if no term matches; about 3 if the query is a rare name */
  guint term_count;      /* matching terms, excluding stop words */
  bool has_content_term; /* one of them is neither a generic verb nor a number */
} CribLexicalMatch;

/* Fills in @matches, which is zeroed and has an element for every slot ever used. Returns the
 * number of distinct terms in @query, excluding stop words.
 */
guint crib_lexical_index_score_query (CribLexicalIndex *index,
                                      const char *query,
                                      CribLexicalMatch *matches);

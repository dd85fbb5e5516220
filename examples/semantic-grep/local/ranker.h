/* ranker.h: ranks chunks against one query, by BM25 and by the cosine of their embeddings. */
#pragma once

#include "index.h"

typedef struct Ranker Ranker;

typedef struct
{
  const SourceFile *file;
  guint chunk_index; /* within the file */
  float score;
} RankedChunk;

/* @query_vector is nullptr for lexical ranking. @coverage, from 0 to 1, scales the cosines. */
[[nodiscard]] Ranker *ranker_new (const char *query,
                                  const CribVector *query_vector,
                                  float coverage);
void ranker_free (Ranker *ranker);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Ranker, ranker_free)

/* Returns the visitor that adds an index's content to @ranker. */
IndexVisitor ranker_get_visitor (Ranker *ranker);

/* Returns an array of at most @limit RankedChunk, best first. */
[[nodiscard]] GArray *ranker_select_chunks (const Ranker *ranker, guint limit);

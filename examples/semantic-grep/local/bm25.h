/* bm25.h: scores a stream of texts against one query. It keeps only the query terms' postings. */
#pragma once

#include "document.h"

typedef struct Bm25 Bm25;

/* Takes a reference to @query_terms, from analyzer_parse_query(). */
[[nodiscard]] Bm25 *bm25_new (GArray *query_terms);
void bm25_free (Bm25 *bm25);

/* Adds the sorted @terms to the current text. It may be called repeatedly for one text. */
void bm25_add_terms (Bm25 *bm25, const GArray *terms);
void bm25_end_text (Bm25 *bm25);

/* Returns a score for each text, in order, scaled so that the highest is 1. */
[[nodiscard]] float *bm25_compute_scores (const Bm25 *bm25);

/* document.h: converts a file's chunks to the terms and passages by which they are ranked. */
#pragma once

#include "chunker.h"
#include "store.h"

/* A hash of a stem. In a document, the low bits hold its frequency in the chunk. */
typedef guint32 Term;
constexpr Term TERM_FREQUENCY_MASK = 0xf;

/* A document is a sequence of these records, one per chunk, each followed by its sorted terms. */
typedef struct
{
  StoreKey passage_key;
  gsize term_count;
} ChunkRecord;

typedef struct Analyzer Analyzer;

[[nodiscard]] Analyzer *analyzer_new (void);
void analyzer_free (Analyzer *analyzer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Analyzer, analyzer_free)

/* Returns the sorted, distinct terms of @query, with a frequency of 0. */
[[nodiscard]] GArray *analyzer_parse_query (Analyzer *analyzer, const char *query);

/* Appends the record and terms of @chunk, from the file at @path, to @document. Returns the text
 * to embed for @chunk, borrowed until the next call.
 */
const char *analyzer_append_chunk (Analyzer *analyzer,
                                   const char *path,
                                   const Chunk *chunk,
                                   GString *document);

/* Removes the first chunk from @document, and copies it to @record and, unless that is nullptr, to
 * the array @terms. Returns false at the end.
 */
bool document_read_chunk (CribSpan *document, ChunkRecord *record, GArray *terms);

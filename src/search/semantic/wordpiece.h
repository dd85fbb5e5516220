/* wordpiece.h: BERT's uncased tokenizer. Thread-safe. */
#pragma once

#include "base/span.h"

typedef struct CribWordpiece CribWordpiece;

/* Copies @vocabulary, which has one token per line. A token's id is its line index. */
[[nodiscard]] CribWordpiece *crib_wordpiece_new (CribSpan vocabulary, GError **error);
void crib_wordpiece_free (CribWordpiece *wordpiece);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribWordpiece, crib_wordpiece_free)

/* Returns an array of at most @max_tokens guint32: [CLS], the first ids of the valid UTF-8 @text,
 * and [SEP]. A literal "[SEP]" in @text is tokenized as ordinary text.
 *
 * Sets @coverage, unless it is nullptr, to how well the English vocabulary covers the words, from 0
 * to 1. Other words split into short fragments, whose embeddings are all similar.
 */
[[nodiscard]] GArray *crib_wordpiece_tokenize (const CribWordpiece *wordpiece,
                                               const char *text,
                                               guint max_tokens,
                                               float *coverage);

/* index.h: brings a project's store up to date with its files, and passes its content to a visitor.
 *
 * Keys are derived from what a value depends on, so a stored value is either current or
 * unreferenced, and concurrent updates cannot conflict.
 */
#pragma once

#include "file-list.h"
#include "search/semantic/encoder.h"

typedef struct Index Index;

typedef struct
{
  void (*on_document) (const SourceFile *file, CribSpan document, gpointer data);
  void (*on_embedding) (StoreKey passage_key, const CribVector *vector, gpointer data);
  gpointer data;
} IndexVisitor;

typedef struct
{
  guint file_count, pending_file_count;
  guint chunk_count;         /* in the files that are not pending */
  guint pending_chunk_count; /* those without an embedding; 0 if there is no model */
  const GError *store_error, *model_error;
} IndexStatus;

/* Lists the files under @root, and loads the model if it is installed. @root is borrowed. */
[[nodiscard]] Index *index_open (const char *root, GError **error);
void index_free (Index *index);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Index, index_free)

/* Embeds @text and sets @coverage as crib_wordpiece_tokenize() does. Fails if there is no model. */
[[nodiscard]] bool index_embed_text (Index *index,
                                     const char *text,
                                     CribVector *vector,
                                     float *coverage);

/* Visits the stored embeddings and documents, then analyzes and visits new and changed files until
 * the monotonic time @deadline. Call it once. @visitor may be nullptr.
 */
void index_update_documents (Index *index, const IndexVisitor *visitor, gint64 deadline);

/* Then computes and visits the missing embeddings, until @deadline or an error. */
void index_update_embeddings (Index *index, gint64 deadline);

IndexStatus index_get_status (const Index *index);

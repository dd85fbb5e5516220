/* embedding-index.h: an embedding for each tool, from the cache or from worker threads.
 *
 * Slots are as in lexical/index.h. Call these functions only from the default main context's
 * thread. A worker's result becomes visible in that context's next iteration.
 */
#pragma once

#include "search/semantic/model.h"

typedef struct CribEmbeddingIndex CribEmbeddingIndex;

/* Starts loading the model on a worker thread; fails if its files are missing. The main loop calls
 * @on_ready, if set, when the model has loaded and when the last pending embedding is complete.
 */
[[nodiscard]] CribEmbeddingIndex *crib_embedding_index_new (GDestroyNotify on_ready,
                                                            gpointer data,
                                                            GError **error);

/* Waits for the running jobs, and cancels the queued ones. */
void crib_embedding_index_free (CribEmbeddingIndex *index);

/* Whether the model failed to load and its files have changed since. */
bool crib_embedding_index_should_reload (const CribEmbeddingIndex *index);

/* For each slot of @tools that changed, discards the old embedding and loads or queues the new one.
 */
void crib_embedding_index_set_tools (CribEmbeddingIndex *index, const GPtrArray *tools);

/* Whether the model is still loading or the embedding of @slot is still queued. */
bool crib_embedding_index_is_pending (const CribEmbeddingIndex *index, guint slot);

/* As crib_search_get_delay(). */
gint64 crib_embedding_index_get_delay (const CribEmbeddingIndex *index, bool for_new_tools);

/* Blocks until all jobs are complete. Fails if the model could not be loaded. */
[[nodiscard]] bool crib_embedding_index_wait_for_jobs (CribEmbeddingIndex *index,
                                                       CribProgressFunc on_progress,
                                                       gpointer data,
                                                       GError **error);

/* Returns each slot's cosine with @query, or NAN if it is pending, and sets @coverage as
 * crib_wordpiece_tokenize() does. Returns nullptr if no cosine is available or @coverage is 0.
 */
[[nodiscard]] float *crib_embedding_index_compute_cosines (const CribEmbeddingIndex *index,
                                                           const char *query,
                                                           float *coverage);

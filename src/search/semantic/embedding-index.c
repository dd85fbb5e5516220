#include "search/semantic/embedding-index.h"

#include "search/fields.h"
#include "search/semantic/cache.h"

#include <math.h>

constexpr guint MAX_AWAITED_JOBS = 64;
constexpr gint64 MAX_DELAY_US = 5 * G_TIME_SPAN_SECOND;
constexpr guint MAX_BACKGROUND_THREADS = 4;

/* Reference-counted: the slot and the job each hold a reference. */
typedef struct
{
  const CribTool *tool;   /* identifies the slot's content; never dereferenced */
  CribCacheRecord record; /* only the worker thread accesses it until `is_ready` */
  char *passage;          /* nullptr for the job that only loads the model */
  bool is_ready;
  gint is_cancelled; /* atomic */
} Entry;

struct CribEmbeddingIndex
{
  char *directory;
  char *fingerprint;
  char *cache_path;
  GPtrArray *entries;    /* by slot; nullptr for a free slot */
  gint64 delay_deadline; /* set at each change, so that a slow disk delays only one query */
  GDestroyNotify on_ready;
  gpointer data;

  GPtrArray *threads;
  GAsyncQueue *jobs;      /* entries; the index itself is the sentinel that ends a thread */
  GAsyncQueue *results;   /* completed entries */
  GSource *wakeup_source; /* made ready after each push to `results` */
  guint pending_count;    /* jobs not yet popped from `results` */
  bool has_loaded;        /* a job has completed, so the main thread may read `encoder` */

  gsize load_once;
  CribEncoder *encoder; /* nullptr if loading failed with `error` */
  GError *error;
};

static void
clear_entry (gpointer entry)
{
  g_free (((Entry *) entry)->passage);
}

static void
unref_entry (gpointer entry)
{
  g_atomic_rc_box_release_full (entry, clear_entry);
}

static void
cancel_entry (gpointer data)
{
  Entry *entry = data;

  if (entry == nullptr)
    return;
  g_atomic_int_set (&entry->is_cancelled, true);
  unref_entry (entry);
}

/* Thread-safe. After a failure, search continues with the lexical scores. */
static bool
encode_or_warn (const CribEmbeddingIndex *index, const GArray *tokens, CribVector *vector)
{
  g_autoptr (GError) error = nullptr;

  if (crib_encoder_embed_tokens (index->encoder, tokens, vector, &error))
    return true;
  g_warning ("%s", error->message);
  return false;
}

/* Runs on a worker thread. */
static void
run_job (CribEmbeddingIndex *index, Entry *entry)
{
  if (g_once_init_enter (&index->load_once))
    {
      index->encoder = crib_encoder_new (index->directory, &index->error);
      g_once_init_leave (&index->load_once, true);
    }
  if (index->encoder != nullptr && entry->passage != nullptr
      && !g_atomic_int_get (&entry->is_cancelled))
    {
      g_autoptr (GArray) tokens =
        crib_encoder_tokenize_text (index->encoder, entry->passage, nullptr);

      if (encode_or_warn (index, tokens, &entry->record.vector))
        crib_cache_append_record (index->cache_path, &entry->record);
    }
  g_async_queue_push (index->results, entry);
  g_source_set_ready_time (index->wakeup_source, 0);
}

static gpointer
run_jobs (gpointer data)
{
  CribEmbeddingIndex *index = data;

  for (gpointer job; (job = g_async_queue_pop (index->jobs)) != index;)
    run_job (index, job);
  return nullptr;
}

static void
join_thread (gpointer thread)
{
  g_thread_join (thread);
}

/* GThreadPool's threads cannot be joined, so their oneDNN destructors would race with exit(). */
static void
spawn_threads (CribEmbeddingIndex *index, guint count)
{
  while (index->threads->len < count)
    g_ptr_array_add (index->threads, g_thread_new ("embedding", run_jobs, index));
}

/* Consumes a reference to @entry, which complete_job() releases. */
static void
start_job (CribEmbeddingIndex *index, Entry *entry)
{
  index->pending_count++;
  g_async_queue_push (index->jobs, entry);
}

static void
complete_job (CribEmbeddingIndex *index, Entry *entry)
{
  index->pending_count--;
  index->has_loaded = entry->is_ready = true;
  unref_entry (entry);
}

static gboolean
on_jobs_completed (gpointer data)
{
  CribEmbeddingIndex *index = data;
  bool had_loaded = index->has_loaded;

  for (Entry *entry; (entry = g_async_queue_try_pop (index->results)) != nullptr;)
    complete_job (index, entry);
  if (index->on_ready != nullptr && (!had_loaded || index->pending_count == 0))
    index->on_ready (index->data);
  return G_SOURCE_CONTINUE;
}

static gboolean
dispatch_wakeup (GSource *wakeup_source, GSourceFunc callback, gpointer data)
{
  g_source_set_ready_time (wakeup_source, -1);
  return callback (data);
}

CribEmbeddingIndex *
crib_embedding_index_new (GDestroyNotify on_ready, gpointer data, GError **error)
{
  static GSourceFuncs wakeup_funcs = { .dispatch = dispatch_wakeup };
  g_autofree char *directory = crib_model_dup_directory ();
  char *fingerprint = crib_model_dup_fingerprint (directory, error);

  if (fingerprint == nullptr)
    return nullptr;

  CribEmbeddingIndex *index = g_new (CribEmbeddingIndex, 1);
  *index = (CribEmbeddingIndex){
    .directory = g_steal_pointer (&directory),
    .fingerprint = fingerprint,
    .cache_path = crib_cache_dup_path (),
    .entries = g_ptr_array_new_with_free_func (cancel_entry),
    .on_ready = on_ready,
    .data = data,
    .threads = g_ptr_array_new_with_free_func (join_thread),
    .jobs = g_async_queue_new (),
    .results = g_async_queue_new_full (unref_entry),
    .wakeup_source = g_source_new (&wakeup_funcs, sizeof (GSource)),
  };
  g_source_set_callback (index->wakeup_source, on_jobs_completed, index, nullptr);
  g_source_attach (index->wakeup_source, nullptr);
  spawn_threads (index, CLAMP (g_get_num_processors () / 2, 1, MAX_BACKGROUND_THREADS));
  start_job (index, g_atomic_rc_box_new0 (Entry));
  return index;
}

void
crib_embedding_index_free (CribEmbeddingIndex *index)
{
  g_ptr_array_unref (index->entries);
  for (guint i = 0; i < index->threads->len; i++)
    g_async_queue_push (index->jobs, index);
  g_ptr_array_unref (index->threads);
  g_async_queue_unref (index->jobs);
  g_async_queue_unref (index->results);
  g_source_destroy (index->wakeup_source);
  g_source_unref (index->wakeup_source);
  g_clear_pointer (&index->encoder, crib_encoder_free);
  g_clear_error (&index->error);
  g_free (index->cache_path);
  g_free (index->fingerprint);
  g_free (index->directory);
  g_free (index);
}

bool
crib_embedding_index_should_reload (const CribEmbeddingIndex *index)
{
  if (!index->has_loaded || index->encoder != nullptr)
    return false;

  g_autofree char *fingerprint = crib_model_dup_fingerprint (index->directory, nullptr);
  return g_strcmp0 (fingerprint, index->fingerprint) != 0;
}

void
crib_embedding_index_set_tools (CribEmbeddingIndex *index, const GPtrArray *tools)
{
  g_autoptr (CribCache) cache = nullptr;

  g_ptr_array_set_size (index->entries, (int) tools->len);
  for (guint slot = 0; slot < tools->len; slot++)
    {
      const CribTool *tool = tools->pdata[slot];
      Entry *entry = index->entries->pdata[slot];

      if (entry != nullptr && entry->tool == tool)
        continue;
      g_clear_pointer (&index->entries->pdata[slot], cancel_entry);
      if (tool == nullptr)
        continue;

      g_autofree char *passage = crib_fields_dup_passage (tool);
      entry = index->entries->pdata[slot] = g_atomic_rc_box_new0 (Entry);
      entry->tool = tool;
      if (cache == nullptr)
        cache = crib_cache_load_file (index->cache_path);
      crib_cache_record_set_key (&entry->record, index->fingerprint, passage);
      entry->is_ready = crib_cache_lookup_vector (cache, &entry->record);
      if (!entry->is_ready)
        {
          entry->passage = g_steal_pointer (&passage);
          start_job (index, g_atomic_rc_box_acquire (entry));
        }
    }
  if (cache != nullptr)
    index->delay_deadline = g_get_monotonic_time () + MAX_DELAY_US;
}

static bool
is_ready (const CribEmbeddingIndex *index, guint slot)
{
  const Entry *entry = index->entries->pdata[slot];

  return entry != nullptr && entry->is_ready;
}

static bool
is_any_ready (const CribEmbeddingIndex *index)
{
  for (guint slot = 0; slot < index->entries->len; slot++)
    if (is_ready (index, slot))
      return true;
  return false;
}

bool
crib_embedding_index_is_pending (const CribEmbeddingIndex *index, guint slot)
{
  return !index->has_loaded || !is_ready (index, slot);
}

gint64
crib_embedding_index_get_delay (const CribEmbeddingIndex *index, bool for_new_tools)
{
  guint new_count = index->pending_count - !index->has_loaded;

  if ((for_new_tools && new_count > 0 && new_count <= MAX_AWAITED_JOBS)
      || (!index->has_loaded && is_any_ready (index)))
    return MAX (index->delay_deadline - g_get_monotonic_time (), 0);
  return 0;
}

bool
crib_embedding_index_wait_for_jobs (CribEmbeddingIndex *index,
                                    CribProgressFunc on_progress,
                                    gpointer data,
                                    GError **error)
{
  guint total = index->pending_count;

  spawn_threads (index, MIN (g_get_num_processors (), total));
  while (index->pending_count > 0)
    {
      complete_job (index, g_async_queue_pop (index->results));
      on_progress (total - index->pending_count, total, data);
    }

  if (index->encoder == nullptr)
    g_propagate_error (error, g_error_copy (index->error));
  return index->encoder != nullptr;
}

float *
crib_embedding_index_compute_cosines (const CribEmbeddingIndex *index,
                                      const char *query,
                                      float *coverage)
{
  if (!index->has_loaded || index->encoder == nullptr || !is_any_ready (index))
    return nullptr;

  g_autoptr (GArray) tokens = crib_encoder_tokenize_text (index->encoder, query, coverage);
  CribVector query_vector;
  if (*coverage == 0 || !encode_or_warn (index, tokens, &query_vector))
    return nullptr;

  float *cosines = g_new (float, index->entries->len);
  for (guint slot = 0; slot < index->entries->len; slot++)
    {
      const Entry *entry = index->entries->pdata[slot];

      cosines[slot] = is_ready (index, slot)
                        ? crib_vector_get_cosine (&query_vector, &entry->record.vector)
                        : NAN;
    }
  return cosines;
}

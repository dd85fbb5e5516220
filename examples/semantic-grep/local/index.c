#include "index.h"

#include "document.h"
#include "search/semantic/model.h"

constexpr guint MAX_PASSAGE_TOKENS = 128;

/* Unreferenced embeddings are kept up to this many plus the chunk count, because switching branches
 * or reverting an edit makes them current again. */
constexpr guint MIN_SPARE_EMBEDDINGS = 1000;

struct Index
{
  const char *root;
  Store *store;
  Analyzer *analyzer;
  IndexVisitor visitor;

  CribEncoder *encoder; /* nullptr if loading failed with `model_error` */
  GError *model_error;
  StoreKey model_key; /* an embedding's key is this XOR its passage key */

  GPtrArray *files;
  GHashTable *pending_files;    /* key → SourceFile that has not been visited */
  GPtrArray *unembedded_files;  /* each has a chunk in `pending_passages` */
  GHashTable *pending_passages; /* passage key → chunk count */
  GHashTable *embeddings;       /* passage key → whether a chunk references it */
  GArray *stale_keys;           /* of documents */
  guint chunk_count, pending_chunk_count;
};

static void
load_model (Index *index)
{
  g_autofree char *directory = crib_model_dup_directory ();
  g_autofree char *fingerprint = crib_model_dup_fingerprint (directory, &index->model_error);

  if (fingerprint == nullptr
      || (index->encoder = crib_encoder_new (directory, &index->model_error)) == nullptr)
    return;
  crib_encoder_set_max_tokens (index->encoder, MAX_PASSAGE_TOKENS);
  index->model_key = store_compute_key (crib_span (fingerprint));
}

Index *
index_open (const char *root, GError **error)
{
  GPtrArray *files = list_source_files (root, error);

  if (files == nullptr)
    return nullptr;

  Index *index = g_new (Index, 1);
  *index = (Index){
    .root = root,
    .store = store_open (root),
    .analyzer = analyzer_new (),
    .files = files,
    .pending_files = g_hash_table_new (nullptr, nullptr),
    .unembedded_files = g_ptr_array_new (),
    .pending_passages = g_hash_table_new (nullptr, nullptr),
    .embeddings = g_hash_table_new (nullptr, nullptr),
    .stale_keys = g_array_new (false, false, sizeof (StoreKey)),
  };
  for (guint i = 0; i < files->len; i++)
    g_hash_table_insert (index->pending_files,
                         GSIZE_TO_POINTER (((SourceFile *) files->pdata[i])->key), files->pdata[i]);
  load_model (index);
  return index;
}

void
index_free (Index *index)
{
  g_array_unref (index->stale_keys);
  g_hash_table_unref (index->embeddings);
  g_hash_table_unref (index->pending_passages);
  g_ptr_array_unref (index->unembedded_files);
  g_hash_table_unref (index->pending_files);
  g_ptr_array_unref (index->files);
  g_clear_error (&index->model_error);
  g_clear_pointer (&index->encoder, crib_encoder_free);
  analyzer_free (index->analyzer);
  store_free (index->store);
  g_free (index);
}

bool
index_embed_text (Index *index, const char *text, CribVector *vector, float *coverage)
{
  if (index->model_error != nullptr)
    return false;

  g_autoptr (GArray) tokens = crib_encoder_tokenize_text (index->encoder, text, coverage);
  return crib_encoder_embed_tokens (index->encoder, tokens, vector, &index->model_error);
}

static void
visit_embedding (StoreKey key, CribSpan value, gpointer data)
{
  Index *index = data;
  CribVector vector;

  if (value.length != sizeof vector)
    return;
  memcpy (&vector, value.data, sizeof vector);
  g_hash_table_insert (index->embeddings, GSIZE_TO_POINTER (key ^ index->model_key),
                       GINT_TO_POINTER (false));
  if (index->visitor.on_embedding != nullptr)
    index->visitor.on_embedding (key ^ index->model_key, &vector, index->visitor.data);
}

/* Records that a chunk references @passage_key. Returns whether its embedding exists. */
static bool
reference_embedding (Index *index, gpointer passage_key)
{
  if (g_hash_table_contains (index->embeddings, passage_key))
    {
      g_hash_table_insert (index->embeddings, passage_key, GINT_TO_POINTER (true));
      return true;
    }

  guint chunk_count = GPOINTER_TO_UINT (g_hash_table_lookup (index->pending_passages, passage_key));
  g_hash_table_insert (index->pending_passages, passage_key, GUINT_TO_POINTER (chunk_count + 1));
  index->pending_chunk_count++;
  return false;
}

static void
visit_document (StoreKey key, CribSpan document, gpointer data)
{
  Index *index = data;
  SourceFile *file = g_hash_table_lookup (index->pending_files, GSIZE_TO_POINTER (key));
  bool is_embedded = true;

  if (file == nullptr)
    {
      g_array_append_val (index->stale_keys, key);
      return;
    }
  g_hash_table_remove (index->pending_files, GSIZE_TO_POINTER (key));
  if (index->visitor.on_document != nullptr)
    index->visitor.on_document (file, document, index->visitor.data);
  for (ChunkRecord record; document_read_chunk (&document, &record, nullptr); index->chunk_count++)
    if (index->encoder != nullptr)
      is_embedded &= reference_embedding (index, GSIZE_TO_POINTER (record.passage_key));
  if (!is_embedded)
    g_ptr_array_add (index->unembedded_files, file);
}

static void
analyze_file (Index *index, const SourceFile *file)
{
  g_autofree char *text = source_file_read_text (file, index->root);
  g_autoptr (GArray) chunks = split_into_chunks (text ?: "");
  g_autoptr (GString) document = g_string_new (nullptr);

  for (guint i = 0; i < chunks->len; i++)
    analyzer_append_chunk (index->analyzer, file->path, &g_array_index (chunks, Chunk, i),
                           document);
  visit_document (file->key, crib_span_from_gstring (document), index);
  if (text != nullptr && !file->is_racy)
    store_set_value (index->store, STORE_DOCUMENTS, file->key, crib_span_from_gstring (document));
}

static void
delete_if_unreferenced (gpointer passage_key, gpointer is_referenced, gpointer data)
{
  Index *index = data;

  if (!GPOINTER_TO_INT (is_referenced))
    store_set_value (index->store, STORE_EMBEDDINGS,
                     GPOINTER_TO_SIZE (passage_key) ^ index->model_key, CRIB_SPAN_NONE);
}

void
index_update_documents (Index *index, const IndexVisitor *visitor, gint64 deadline)
{
  if (visitor != nullptr)
    index->visitor = *visitor;
  if (index->encoder != nullptr)
    store_scan_table (index->store, STORE_EMBEDDINGS, visit_embedding, index);
  store_scan_table (index->store, STORE_DOCUMENTS, visit_document, index);
  for (guint i = 0; i < index->stale_keys->len; i++)
    store_set_value (index->store, STORE_DOCUMENTS, g_array_index (index->stale_keys, StoreKey, i),
                     CRIB_SPAN_NONE);
  for (guint i = 0; i < index->files->len && g_get_monotonic_time () < deadline; i++)
    {
      const SourceFile *file = index->files->pdata[i];

      if (g_hash_table_contains (index->pending_files, GSIZE_TO_POINTER (file->key)))
        analyze_file (index, file);
    }
  if (g_hash_table_size (index->pending_files) == 0
      && g_hash_table_size (index->embeddings) > 2 * index->chunk_count + MIN_SPARE_EMBEDDINGS)
    g_hash_table_foreach (index->embeddings, delete_if_unreferenced, index);
  store_commit_writes (index->store);
}

static bool
can_continue (const Index *index, gint64 deadline)
{
  return g_get_monotonic_time () < deadline && index->model_error == nullptr
         && store_get_error (index->store) == nullptr;
}

static void
embed_file (Index *index, const SourceFile *file, gint64 deadline)
{
  g_autofree char *text = source_file_read_text (file, index->root);
  g_autoptr (GArray) chunks = split_into_chunks (text ?: "");
  g_autoptr (GString) document = g_string_new (nullptr);

  for (guint i = 0; i < chunks->len && can_continue (index, deadline); i++)
    {
      const char *passage = analyzer_append_chunk (index->analyzer, file->path,
                                                   &g_array_index (chunks, Chunk, i), document);
      StoreKey key = store_compute_key (crib_span (passage));
      guint chunk_count =
        GPOINTER_TO_UINT (g_hash_table_lookup (index->pending_passages, GSIZE_TO_POINTER (key)));
      CribVector vector;
      CribSpan value = { (const char *) &vector, sizeof vector };

      if (chunk_count == 0 || !index_embed_text (index, passage, &vector, nullptr))
        continue;
      g_hash_table_remove (index->pending_passages, GSIZE_TO_POINTER (key));
      index->pending_chunk_count -= chunk_count;
      visit_embedding (key ^ index->model_key, value, index);
      store_set_value (index->store, STORE_EMBEDDINGS, key ^ index->model_key, value);
    }
}

void
index_update_embeddings (Index *index, gint64 deadline)
{
  for (guint i = 0; i < index->unembedded_files->len && index->pending_chunk_count > 0
                    && can_continue (index, deadline);
       i++)
    embed_file (index, index->unembedded_files->pdata[i], deadline);
  store_commit_writes (index->store);
}

IndexStatus
index_get_status (const Index *index)
{
  return (IndexStatus){
    .file_count = index->files->len,
    .pending_file_count = g_hash_table_size (index->pending_files),
    .chunk_count = index->chunk_count,
    .pending_chunk_count = index->pending_chunk_count,
    .store_error = store_get_error (index->store),
    .model_error = index->model_error,
  };
}

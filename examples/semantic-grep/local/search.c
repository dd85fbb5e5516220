#include "search.h"

#include "base/error.h"
#include "chunker.h"
#include "indexer.h"
#include "ranker.h"

constexpr gint64 UPDATE_TIMEOUT_US =
  5 * G_TIME_SPAN_SECOND; /* half of a cell's default yield time */
constexpr guint MAX_FOREGROUND_EMBEDDINGS = 64;
constexpr glong MAX_QUERY_CHARACTERS = 8192; /* the tokenizer's limit */

/* Updates @index until @deadline, and returns a ranker that has visited its content. */
static Ranker *
scan_index (Index *index, const char *query, gint64 deadline)
{
  CribVector query_vector;
  float coverage = 0;
  bool has_vector = index_embed_text (index, query, &query_vector, &coverage);
  Ranker *ranker = ranker_new (query, has_vector ? &query_vector : nullptr, coverage);
  IndexVisitor visitor = ranker_get_visitor (ranker);

  index_update_documents (index, &visitor, deadline);
  if (index_get_status (index).pending_chunk_count <= MAX_FOREGROUND_EMBEDDINGS)
    index_update_embeddings (index, deadline);
  return ranker;
}

static void
report_status (const IndexStatus *status, const GError *indexer_error, Report *report)
{
  if (status->model_error != nullptr)
    report_add_note (report, "Ranked by words only. %s", status->model_error->message);
  if (status->pending_file_count > 0)
    report_add_note (
      report,
      "Indexing is incomplete: %u of %u files were searched, mainly by words. Search again later for the rest.",
      status->file_count - status->pending_file_count, status->file_count);
  else if (status->pending_chunk_count > 0)
    report_add_note (
      report,
      "Indexing is incomplete: all files were searched by words, and %u of %u chunks by meaning.",
      status->chunk_count - status->pending_chunk_count, status->chunk_count);
  if (status->store_error != nullptr)
    report_add_note (report, "The index could not be saved: %s. XDG_CACHE_HOME sets its location.",
                     status->store_error->message);
  if (indexer_error != nullptr)
    report_add_note (report, "Background indexing failed: %s", indexer_error->message);
}

/* Reads the text of @ranked from its file. Adds nothing if the file has changed in the meantime. */
static void
report_chunk (const RankedChunk *ranked, const char *root, Report *report)
{
  g_autofree char *text = source_file_read_text (ranked->file, root);
  g_autoptr (GArray) chunks = split_into_chunks (text ?: "");

  if (ranked->chunk_index >= chunks->len)
    return;

  const Chunk *chunk = &g_array_index (chunks, Chunk, ranked->chunk_index);
  report_add_match (report, &(Match){ crib_span (ranked->file->path), chunk->text,
                                      chunk->first_line, chunk->last_line, ranked->score });
}

bool
local_search_project (const char *root,
                      const char *query,
                      guint limit,
                      Report *report,
                      GError **error)
{
  gint64 deadline = g_get_monotonic_time () + UPDATE_TIMEOUT_US;

  if (g_utf8_strlen (query, -1) > MAX_QUERY_CHARACTERS)
    return crib_set_error_invalid (error, "query exceeds %ld characters; shorten it",
                                   MAX_QUERY_CHARACTERS);

  g_autoptr (Index) index = index_open (root, error);
  if (index == nullptr)
    return false;

  g_autoptr (Ranker) ranker = scan_index (index, query, deadline);
  g_autoptr (GError) indexer_error = nullptr;
  IndexStatus status = index_get_status (index);
  bool is_incomplete = status.pending_file_count > 0
                       || (status.pending_chunk_count > 0 && status.model_error == nullptr);
  if (is_incomplete && status.store_error == nullptr)
    indexer_start (root, &indexer_error);
  report_status (&status, indexer_error, report);

  g_autoptr (GArray) chunks = ranker_select_chunks (ranker, limit);
  for (guint i = 0; i < chunks->len; i++)
    report_chunk (&g_array_index (chunks, RankedChunk, i), root, report);
  return true;
}

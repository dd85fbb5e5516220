#include "ranker.h"

#include "bm25.h"

/* A chunk's score is its cosine plus these weights times the BM25 scores, which are at most 1. */
constexpr float CHUNK_LEXICAL_WEIGHT = 0.15F;
constexpr float FILE_LEXICAL_WEIGHT = 0.15F;

/* Tests, documentation and examples repeat the words of the code that they describe. */
constexpr float AUXILIARY_FILE_FACTOR = 0.8F;

/* Applied once for each better chunk of the same file, so that one file does not fill the result.
 */
constexpr float REPEATED_FILE_FACTOR = 0.8F;

constexpr float COSINE_SCALE = 1e6F; /* converts a cosine to an integer for a hash table */

/* Each kind is demoted unless the query asks for it. */
static const struct
{
  const char *path_pattern, *query_pattern;
} auxiliary_kinds[] = {
  { "(^|[/_.-])(tests?|specs?|testdata|fixtures?)[/_.-]|[a-z]Tests?[/.]",
    "\\b(test|spec\\b|fixture)" },
  { "(^|/)docs?/|\\.(md|mdx|rst|adoc|txt)$",
    "\\b(docs?\\b|documentation|documented|readme|guide|changelog|manual)" },
  { "(^|/)(examples?|samples?)/", "\\b(example|sample)" },
};

typedef struct
{
  const SourceFile *file;
  guint end_chunk; /* the index in `passage_keys` after its last chunk */
} FileRange;

struct Ranker
{
  CribVector query_vector;
  float coverage;
  GPtrArray *demoted_paths; /* of GRegex */
  Bm25 *chunk_bm25, *file_bm25;
  GHashTable *cosines;  /* passage key → cosine times COSINE_SCALE */
  GArray *files;        /* of FileRange */
  GArray *passage_keys; /* one per chunk */
};

Ranker *
ranker_new (const char *query, const CribVector *query_vector, float coverage)
{
  g_autoptr (Analyzer) analyzer = analyzer_new ();
  g_autoptr (GArray) query_terms = analyzer_parse_query (analyzer, query);
  Ranker *ranker = g_new (Ranker, 1);

  *ranker = (Ranker){
    .query_vector = query_vector != nullptr ? *query_vector : (CribVector){ 0 },
    .coverage = coverage,
    .demoted_paths = g_ptr_array_new_with_free_func ((GDestroyNotify) g_regex_unref),
    .chunk_bm25 = bm25_new (query_terms),
    .file_bm25 = bm25_new (query_terms),
    .cosines = g_hash_table_new (nullptr, nullptr),
    .files = g_array_new (false, false, sizeof (FileRange)),
    .passage_keys = g_array_new (false, false, sizeof (StoreKey)),
  };
  for (gsize i = 0; i < G_N_ELEMENTS (auxiliary_kinds); i++)
    if (!g_regex_match_simple (auxiliary_kinds[i].query_pattern, query, G_REGEX_CASELESS,
                               G_REGEX_MATCH_DEFAULT))
      g_ptr_array_add (
        ranker->demoted_paths,
        g_regex_new (auxiliary_kinds[i].path_pattern, G_REGEX_RAW, G_REGEX_MATCH_DEFAULT, nullptr));
  return ranker;
}

void
ranker_free (Ranker *ranker)
{
  g_ptr_array_unref (ranker->demoted_paths);
  bm25_free (ranker->chunk_bm25);
  bm25_free (ranker->file_bm25);
  g_hash_table_unref (ranker->cosines);
  g_array_unref (ranker->files);
  g_array_unref (ranker->passage_keys);
  g_free (ranker);
}

static void
add_embedding (StoreKey passage_key, const CribVector *vector, gpointer data)
{
  Ranker *ranker = data;
  float cosine = ranker->coverage * crib_vector_get_cosine (&ranker->query_vector, vector);

  g_hash_table_insert (ranker->cosines, GSIZE_TO_POINTER (passage_key),
                       GINT_TO_POINTER ((int) (MAX (cosine, 0) * COSINE_SCALE)));
}

static void
add_document (const SourceFile *file, CribSpan document, gpointer data)
{
  Ranker *ranker = data;
  g_autoptr (GArray) terms = g_array_new (false, false, sizeof (Term));

  for (ChunkRecord record; document_read_chunk (&document, &record, terms);)
    {
      g_array_append_val (ranker->passage_keys, record.passage_key);
      bm25_add_terms (ranker->file_bm25, terms);
      bm25_add_terms (ranker->chunk_bm25, terms);
      bm25_end_text (ranker->chunk_bm25);
    }
  bm25_end_text (ranker->file_bm25);
  g_array_append_vals (ranker->files, &(FileRange){ file, ranker->passage_keys->len }, 1);
}

IndexVisitor
ranker_get_visitor (Ranker *ranker)
{
  return (IndexVisitor){ add_document, add_embedding, ranker };
}

/* Returns each chunk's cosine. A pending one is estimated as its lexical score times the highest
 * known cosine, so that new code does not rank below all embedded code.
 */
static float *
compute_cosines (const Ranker *ranker, const float *lexical_scores)
{
  float *cosines = g_new (float, ranker->passage_keys->len);
  float max_cosine = 0;

  for (guint i = 0; i < ranker->passage_keys->len; i++)
    {
      gpointer key = GSIZE_TO_POINTER (g_array_index (ranker->passage_keys, StoreKey, i)), value;
      bool is_known = g_hash_table_lookup_extended (ranker->cosines, key, nullptr, &value);

      cosines[i] = is_known ? (float) GPOINTER_TO_INT (value) / COSINE_SCALE : -1;
      max_cosine = MAX (max_cosine, cosines[i]);
    }
  for (guint i = 0; i < ranker->passage_keys->len; i++)
    if (cosines[i] < 0)
      cosines[i] = max_cosine * lexical_scores[i];
  return cosines;
}

static float
get_path_factor (const Ranker *ranker, const char *path)
{
  for (guint i = 0; i < ranker->demoted_paths->len; i++)
    if (g_regex_match (ranker->demoted_paths->pdata[i], path, G_REGEX_MATCH_DEFAULT, nullptr))
      return AUXILIARY_FILE_FACTOR;
  return 1;
}

static int
compare_chunks (gconstpointer a, gconstpointer b)
{
  const RankedChunk *first = a, *second = b;

  if (first->score != second->score)
    return first->score > second->score ? -1 : 1;
  return first->file != second->file ? strcmp (first->file->path, second->file->path)
                                     : (int) first->chunk_index - (int) second->chunk_index;
}

static GArray *
keep_best_chunks (GArray *chunks, guint limit)
{
  g_array_sort (chunks, compare_chunks);
  return g_array_set_size (chunks, MIN (chunks->len, limit));
}

GArray *
ranker_select_chunks (const Ranker *ranker, guint limit)
{
  g_autofree float *file_scores = bm25_compute_scores (ranker->file_bm25);
  g_autofree float *chunk_scores = bm25_compute_scores (ranker->chunk_bm25);
  g_autofree float *cosines = compute_cosines (ranker, chunk_scores);
  g_autoptr (GArray) file_chunks = g_array_new (false, false, sizeof (RankedChunk));
  GArray *selected = g_array_new (false, false, sizeof (RankedChunk));

  for (guint file_index = 0, index = 0; file_index < ranker->files->len; file_index++)
    {
      FileRange range = g_array_index (ranker->files, FileRange, file_index);
      float factor = get_path_factor (ranker, range.file->path);

      g_array_set_size (file_chunks, 0);
      for (RankedChunk chunk = { range.file }; index < range.end_chunk;
           index++, chunk.chunk_index++)
        {
          chunk.score = cosines[index] + CHUNK_LEXICAL_WEIGHT * chunk_scores[index];
          if (chunk.score > 0)
            g_array_append_val (file_chunks, chunk);
        }
      keep_best_chunks (file_chunks, limit);
      for (guint i = 0; i < file_chunks->len; i++)
        {
          RankedChunk chunk = g_array_index (file_chunks, RankedChunk, i);

          chunk.score = factor * (chunk.score + FILE_LEXICAL_WEIGHT * file_scores[file_index]);
          factor *= REPEATED_FILE_FACTOR;
          g_array_append_val (selected, chunk);
        }
      if (selected->len / 2 > limit)
        keep_best_chunks (selected, limit);
    }
  return keep_best_chunks (selected, limit);
}

#include "external-index.h"

#include "common/tool.h"
#include "credentials.h"
#include "endpoint.h"
#include "vector.h"

#include <math.h>
#include <sqlite3.h>

constexpr int BUSY_TIMEOUT_MS = 5000;

typedef struct
{
  const char *path;
  sqlite3 *db;
  sqlite3_stmt *select_vectors, *select_chunk;
} Database;

typedef struct
{
  gint64 row_id;
  double score;
} ScoredRow;

static void
close_database (Database *database)
{
  sqlite3_finalize (database->select_vectors);
  sqlite3_finalize (database->select_chunk);
  sqlite3_close (database->db);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Database, close_database)

static bool
set_database_error (const Database *database, GError **error)
{
  return crib_set_error_failed (
    error, "cannot read the index at %s: %s. Delete it to use the built-in index.", database->path,
    sqlite3_errmsg (database->db));
}

/* Begins a transaction, so that all reads use one snapshot while the indexer writes. */
static bool
open_database (Database *database, GError **error)
{
  if (sqlite3_open_v2 (database->path, &database->db, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX,
                       nullptr)
      != SQLITE_OK)
    return set_database_error (database, error);

  /* The file may be part of an untrusted project, and a view in it might never terminate. */
  sqlite3 *db = database->db;
  sqlite3_db_config (db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  sqlite3_db_config (db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  sqlite3_busy_timeout (db, BUSY_TIMEOUT_MS);

  if (sqlite3_exec (db, "BEGIN", nullptr, nullptr, nullptr) != SQLITE_OK
      || sqlite3_prepare_v2 (db, "SELECT rowid, vector FROM chunks", -1, &database->select_vectors,
                             nullptr)
           != SQLITE_OK
      || sqlite3_prepare_v2 (db,
                             "SELECT file, text, start_line, end_line FROM chunks WHERE rowid = ?",
                             -1, &database->select_chunk, nullptr)
           != SQLITE_OK)
    return set_database_error (database, error);
  return true;
}

static CribSpan
get_column (sqlite3_stmt *statement, int column)
{
  const char *bytes = sqlite3_column_blob (statement, column);

  return (CribSpan){ bytes != nullptr ? bytes : "",
                     (gsize) sqlite3_column_bytes (statement, column) };
}

static int
compare_rows (gconstpointer a, gconstpointer b)
{
  double x = ((const ScoredRow *) a)->score, y = ((const ScoredRow *) b)->score;

  return (x < y) - (x > y);
}

/* Fills @rows, highest cosine first. A vector that is invalid or differs in length from @query
 * increments @skipped_count instead.
 */
static bool
rank_rows (Database *database,
           const GArray *query,
           GArray *rows,
           guint *skipped_count,
           GError **error)
{
  g_autofree double *vector = g_new (double, query->len);
  int status;

  while ((status = sqlite3_step (database->select_vectors)) == SQLITE_ROW)
    {
      ScoredRow row = { sqlite3_column_int64 (database->select_vectors, 0), NAN };

      if (vector_parse (get_column (database->select_vectors, 1), vector, query->len))
        row.score = vector_compute_cosine (&g_array_index (query, double, 0), vector, query->len);
      if (isfinite (row.score))
        g_array_append_val (rows, row);
      else
        ++*skipped_count;
    }
  g_array_sort (rows, compare_rows);
  return status == SQLITE_DONE || set_database_error (database, error);
}

/* Adds the chunk of @row and increments @match_count, unless it holds credentials. */
static bool
add_match (Database *database, ScoredRow row, Report *report, guint *match_count, GError **error)
{
  sqlite3_stmt *statement = database->select_chunk;

  sqlite3_reset (statement);
  sqlite3_bind_int64 (statement, 1, row.row_id);
  if (sqlite3_step (statement) != SQLITE_ROW)
    return set_database_error (database, error);

  g_autofree char *path = crib_span_dup (get_column (statement, 0));
  if (is_credential_path (path) || contains_private_key (get_column (statement, 1)))
    return true;
  ++*match_count;
  report_add_match (report, &(Match){ get_column (statement, 0), get_column (statement, 1),
                                      sqlite3_column_int64 (statement, 2),
                                      sqlite3_column_int64 (statement, 3), row.score });
  return true;
}

bool
external_index_search (const char *path,
                       const Config *config,
                       const char *query,
                       guint limit,
                       Report *report,
                       GError **error)
{
  g_auto (Database) database = { path };
  g_autoptr (GArray) vector =
    open_database (&database, error) ? endpoint_embed_query (config, query, error) : nullptr;
  g_autoptr (GArray) rows = g_array_new (false, false, sizeof (ScoredRow));
  guint skipped_count = 0;

  if (vector == nullptr || !rank_rows (&database, vector, rows, &skipped_count, error))
    return false;
  if (rows->len == 0 && skipped_count > 0)
    return crib_set_error_failed (
      error,
      "no vector in the index has the %u numbers that %s gives; index again, or delete %s to use the built-in index",
      vector->len, config->model, path);
  if (skipped_count > 0)
    report_add_note (report, "Skipped %u chunk(s) with a damaged or outdated vector; index again.",
                     skipped_count);
  for (guint i = 0, match_count = 0; i < rows->len && match_count < limit; i++)
    if (!add_match (&database, g_array_index (rows, ScoredRow, i), report, &match_count, error))
      return false;
  return true;
}

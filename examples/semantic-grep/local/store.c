#include "store.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sqlite3.h>
#include <zlib.h>

/* Increment when the schema, a value's layout, chunking or tokenization changes. */
#define FORMAT_VERSION "1"

#define COLUMNS "(key INTEGER PRIMARY KEY, checksum INTEGER, value BLOB)"

constexpr int BUSY_TIMEOUT_MS = 2000;
constexpr gint64 COMMIT_INTERVAL_US = G_TIME_SPAN_SECOND;
constexpr time_t MAX_UNUSED_SECONDS = (time_t) 30 * 24 * 60 * 60;

static const char *const table_names[] = { [STORE_DOCUMENTS] = "documents",
                                           [STORE_EMBEDDINGS] = "embeddings" };

typedef struct
{
  StoreTable table;
  StoreKey key;
  GBytes *value; /* nullptr to delete */
} Write;

struct Store
{
  char *path;
  sqlite3 *db;
  GArray *writes; /* queued, so that the write lock is not held while values are computed */
  gint64 commit_deadline;
  GError *error;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC (sqlite3_stmt, sqlite3_finalize)

StoreKey
store_compute_key (CribSpan bytes)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_MD5);
  StoreKey digest[16 / sizeof (StoreKey)];

  g_checksum_update (checksum, (const guchar *) bytes.data, (gssize) bytes.length);
  g_checksum_get_digest (checksum, (guint8 *) digest, &(gsize){ sizeof digest });
  return digest[0];
}

char *
store_dup_project_path (const char *root, const char *suffix)
{
  return g_strdup_printf ("%s/toolcrib/semantic-grep-" FORMAT_VERSION "/%016zx%s",
                          g_get_user_cache_dir (), store_compute_key (crib_span (root)), suffix);
}

static void
delete_database (const char *path)
{
  static const char *const suffixes[] = { "-wal", "-shm", "" };

  for (gsize i = 0; i < G_N_ELEMENTS (suffixes); i++)
    {
      g_autofree char *file_path = g_strconcat (path, suffixes[i], nullptr);

      unlink (file_path);
    }
}

static void
delete_unused_databases (const char *directory_path)
{
  g_autoptr (GDir) directory = g_dir_open (directory_path, 0, nullptr);

  for (const char *name; directory != nullptr && (name = g_dir_read_name (directory)) != nullptr;)
    {
      g_autofree char *path = g_build_filename (directory_path, name, nullptr);
      struct stat status;

      if (g_str_has_suffix (name, ".sqlite") && stat (path, &status) == 0
          && status.st_mtime < time (nullptr) - MAX_UNUSED_SECONDS)
        delete_database (path);
    }
}

/* Records the first SQLite @status that is an error. Returns whether the store is still usable. */
static bool
check_status (Store *store, int status)
{
  if (store->error != nullptr || status == SQLITE_OK || status == SQLITE_DONE)
    return store->error == nullptr;

  /* The statements are constant, so SQLITE_ERROR means that the schema or header is corrupt.
   * SQLITE_READONLY results from a corrupt version byte in the header. */
  bool is_corrupt = status == SQLITE_CORRUPT || status == SQLITE_NOTADB || status == SQLITE_ERROR
                    || status == SQLITE_READONLY;
  int system_errno =
    status == SQLITE_IOERR || status == SQLITE_CANTOPEN ? sqlite3_system_errno (store->db) : 0;

  if (is_corrupt)
    delete_database (store->path);
  return crib_set_error (&store->error, is_corrupt ? CRIB_ERROR_INVALID : CRIB_ERROR_FAILED,
                         "%s: %s", store->path,
                         system_errno != 0 ? g_strerror (system_errno) : sqlite3_errstr (status));
}

static bool
execute_sql (Store *store, const char *sql)
{
  return store->error == nullptr
         && check_status (store, sqlite3_exec (store->db, sql, nullptr, nullptr, nullptr));
}

/* Prepares the SQL that consists of @prefix, the name of @table and @suffix. */
static sqlite3_stmt *
prepare_statement (Store *store, const char *prefix, StoreTable table, const char *suffix)
{
  g_autofree char *sql = g_strjoin (" ", prefix, table_names[table], suffix, nullptr);
  sqlite3_stmt *statement = nullptr;

  if (store->error == nullptr)
    check_status (store, sqlite3_prepare_v2 (store->db, sql, -1, &statement, nullptr));
  return statement;
}

/* SQLite does not call the busy handler when two processes switch a new database to WAL at once. */
static int
enable_wal (sqlite3 *db)
{
  constexpr int retry_interval_ms = 10;
  int status = SQLITE_BUSY;

  for (int waited_ms = 0; status == SQLITE_BUSY && waited_ms < BUSY_TIMEOUT_MS;)
    if ((status = sqlite3_exec (db, "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL", nullptr,
                                nullptr, nullptr))
        == SQLITE_BUSY)
      waited_ms += sqlite3_sleep (retry_interval_ms);
  return status;
}

static void
connect_database (Store *store)
{
  if (check_status (store, sqlite3_open (store->path, &store->db))
      && check_status (store, enable_wal (store->db)))
    sqlite3_busy_timeout (store->db, BUSY_TIMEOUT_MS);

  /* fsync() is unnecessary: corruption from a power failure is detected, and costs a rebuild. */
  execute_sql (store, "PRAGMA synchronous = OFF;"
                      "CREATE TABLE IF NOT EXISTS documents " COLUMNS ";"
                      "CREATE TABLE IF NOT EXISTS embeddings " COLUMNS);
}

static void
reconnect_if_corrupt (Store *store)
{
  if (!g_error_matches (store->error, CRIB_ERROR, CRIB_ERROR_INVALID))
    return;
  g_clear_error (&store->error);
  sqlite3_close (store->db);
  connect_database (store);
}

static void
clear_write (gpointer entry)
{
  g_clear_pointer (&((Write *) entry)->value, g_bytes_unref);
}

Store *
store_open (const char *root)
{
  Store *store = g_new0 (Store, 1);

  store->path = store_dup_project_path (root, ".sqlite");
  store->writes = g_array_new (false, false, sizeof (Write));
  store->commit_deadline = g_get_monotonic_time () + COMMIT_INTERVAL_US;
  g_array_set_clear_func (store->writes, clear_write);

  /* The modification time records the last use. */
  g_autofree char *directory = g_path_get_dirname (store->path);
  if (utimensat (AT_FDCWD, store->path, nullptr, 0) != 0)
    delete_unused_databases (directory);
  if (g_mkdir_with_parents (directory, 0700) != 0)
    crib_set_error_failed (&store->error, "%s: %s", directory, g_strerror (errno));
  else
    connect_database (store);
  reconnect_if_corrupt (store);
  return store;
}

void
store_free (Store *store)
{
  sqlite3_close (store->db);
  g_array_unref (store->writes);
  g_clear_error (&store->error);
  g_free (store->path);
  g_free (store);
}

const GError *
store_get_error (const Store *store)
{
  return store->error;
}

/* SQLite detects corruption of its B-trees, but not of a row's content. */
static gint64
compute_checksum (StoreKey key, CribSpan value)
{
  return (gint64) crc32_z ((guint32) key, (const Bytef *) value.data, value.length);
}

void
store_scan_table (Store *store, StoreTable table, StoreFunc on_row, gpointer data)
{
  sqlite3_stmt *statement =
    prepare_statement (store, "SELECT key, checksum, value FROM", table, "");
  int status = SQLITE_OK;

  while (store->error == nullptr && (status = sqlite3_step (statement)) == SQLITE_ROW)
    {
      StoreKey key = (StoreKey) sqlite3_column_int64 (statement, 0);
      const char *bytes = sqlite3_column_blob (statement, 2);
      CribSpan value = { bytes ?: "", (gsize) sqlite3_column_bytes (statement, 2) };

      if (sqlite3_column_int64 (statement, 1) == compute_checksum (key, value))
        on_row (key, value, data);
      else
        check_status (store, SQLITE_CORRUPT);
    }
  check_status (store, status);
  sqlite3_finalize (statement);
  reconnect_if_corrupt (store);
}

static void
execute_write (Store *store, const Write *entry)
{
  g_autoptr (sqlite3_stmt) statement =
    entry->value != nullptr
      ? prepare_statement (store, "REPLACE INTO", entry->table, "VALUES (?, ?, ?)")
      : prepare_statement (store, "DELETE FROM", entry->table, "WHERE key = ?");

  if (statement == nullptr)
    return;
  sqlite3_bind_int64 (statement, 1, (gint64) entry->key);
  if (entry->value != nullptr)
    {
      CribSpan value = crib_span_from_bytes (entry->value);

      sqlite3_bind_int64 (statement, 2, compute_checksum (entry->key, value));
      sqlite3_bind_blob64 (statement, 3, value.data, value.length, SQLITE_STATIC);
    }
  check_status (store, sqlite3_step (statement));
}

static bool
is_deleted (const Store *store)
{
  int has_moved = false;

  sqlite3_file_control (store->db, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
  return has_moved;
}

void
store_commit_writes (Store *store)
{
  if (store->error == nullptr && is_deleted (store))
    crib_set_error_failed (&store->error, "%s was deleted", store->path);
  if (store->writes->len > 0 && execute_sql (store, "BEGIN IMMEDIATE"))
    {
      for (guint i = 0; i < store->writes->len; i++)
        execute_write (store, &g_array_index (store->writes, Write, i));
      if (!execute_sql (store, "COMMIT"))
        sqlite3_exec (store->db, "ROLLBACK", nullptr, nullptr, nullptr);
    }
  g_array_set_size (store->writes, 0);
  store->commit_deadline = g_get_monotonic_time () + COMMIT_INTERVAL_US;
}

void
store_set_value (Store *store, StoreTable table, StoreKey key, CribSpan value)
{
  Write entry = { table, key,
                  value.data != nullptr ? g_bytes_new (value.data, value.length) : nullptr };

  g_array_append_val (store->writes, entry);
  if (g_get_monotonic_time () >= store->commit_deadline)
    store_commit_writes (store);
}

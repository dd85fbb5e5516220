/* store.h: a project's cache of checksummed values under 64-bit keys, in SQLite.
 *
 * Any number of processes may use it at once. After the first error, reads yield nothing and writes
 * are dropped, so callers continue without the cache. A corrupt database is replaced by
 * an empty one.
 */
#pragma once

#include "base/span.h"

typedef struct Store Store;

typedef enum : guint8
{
  STORE_DOCUMENTS,
  STORE_EMBEDDINGS,
} StoreTable;

/* Pointer-sized, for use as a hash table key. */
typedef gsize StoreKey;

/* @value is unaligned, and is borrowed for the duration of the call. */
typedef void (*StoreFunc) (StoreKey key, CribSpan value, gpointer data);

StoreKey store_compute_key (CribSpan bytes);

/* Returns the path of the file with @suffix for the project at @root. */
[[nodiscard]] char *store_dup_project_path (const char *root, const char *suffix);

[[nodiscard]] Store *store_open (const char *root);
void store_free (Store *store);

/* Returns the first error, or nullptr. */
const GError *store_get_error (const Store *store);

void store_scan_table (Store *store, StoreTable table, StoreFunc on_row, gpointer data);

/* Queues a write of @value, or a deletion for CRIB_SPAN_NONE. Commits the queue once per second. */
void store_set_value (Store *store, StoreTable table, StoreKey key, CribSpan value);
void store_commit_writes (Store *store);

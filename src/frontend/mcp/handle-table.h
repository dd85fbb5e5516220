/* handle-table.h: objects keyed by a random handle, with LRU eviction and an idle timeout. */
#pragma once

#include <glib.h>

constexpr gsize CRIB_HANDLE_LENGTH = 26; /* 130 bits */

typedef struct CribHandleTable CribHandleTable;

typedef enum : guint8
{
  CRIB_EVICT_FIRST,
  CRIB_EVICT_LAST,
  CRIB_EVICT_NEVER, /* in use: neither evicted nor expired */
} CribEvictionPriority;

typedef struct
{
  GDestroyNotify free;
  CribEvictionPriority (*get_eviction_priority) (gpointer object); /* nullptr: CRIB_EVICT_LAST */
} CribHandleClass;

/* An object is freed from the main loop after it has been unused for at least @idle_timeout_s. */
[[nodiscard]] CribHandleTable *crib_handle_table_new (guint capacity, guint idle_timeout_s);
void crib_handle_table_free (CribHandleTable *table);

/* Takes @object, evicts others if the table is full, and returns the borrowed handle. */
const char *crib_handle_table_add (CribHandleTable *table,
                                   const CribHandleClass *class,
                                   gpointer object);

/* Both mark the returned object as used. The second tests the most recently used object first. */
gpointer crib_handle_table_lookup (CribHandleTable *table, const char *handle);
gpointer crib_handle_table_find (CribHandleTable *table, GEqualFunc matches, gconstpointer data);

/* Removes the existing @handle without freeing its object. */
void crib_handle_table_steal (CribHandleTable *table, const char *handle);

/* store.h: the values behind store() and load(). Keys are JSON strings, with their quotes.
 *
 * A view is a snapshot from the cell's start, overlaid with the cell's writes. The writes reach the
 * store only on commit, and the last commit of a key takes effect.
 */
#pragma once

#include "base/span.h"

typedef struct CribStore CribStore;
typedef struct CribStoreView CribStoreView;

[[nodiscard]] CribStore *crib_store_new (void);

/* Its views must be freed first. */
void crib_store_free (CribStore *store);

/* Replaces everything by the members of the JSON object @values. Open views are unaffected. */
void crib_store_restore (CribStore *store, CribSpan values);

/* Through this view the store may grow to @limit bytes. */
[[nodiscard]] CribStoreView *crib_store_view_new (CribStore *store, gsize limit);
void crib_store_view_free (CribStoreView *view);

gsize crib_store_view_get_remaining_bytes (CribStoreView *view);

/* The JSON, borrowed, or nullptr. */
GBytes *crib_store_view_get (CribStoreView *view, const char *key);

/* A nullptr @json deletes @key. Returns false, and changes nothing, past the view's limit. */
bool crib_store_view_set (CribStoreView *view, const char *key, GBytes *json);

bool crib_store_view_has_writes (CribStoreView *view);

/* The approximate memory use of its own writes, in bytes. */
gsize crib_store_view_get_write_size (CribStoreView *view);

/* Appends the view's own writes as a JSON object, and the keys that it deleted as a JSON array. */
void crib_store_view_serialize_writes (GString *values, GString *deleted_keys, CribStoreView *view);

/* Afterwards @view can no longer get or set. Returns false, and changes nothing, if other views'
 * commits have left too little capacity.
 */
bool crib_store_view_commit (CribStoreView *view);

/* The approximate memory use in bytes. */
gsize crib_store_get_size (CribStore *store);

/* The bytes of replaced and deleted values that its open views still retain. */
gsize crib_store_get_snapshot_size (CribStore *store);

/* cache.h: an on-disk cache of embeddings, keyed by a hash of the text and shared by all of a
 * user's processes. I/O errors are ignored, because a missing record is recomputed.
 */
#pragma once

#include "search/semantic/encoder.h"

typedef struct
{
  guint8 key[16];
  CribVector vector;
  guint8 checksum[8];
} CribCacheRecord;

typedef struct CribCache CribCache;

[[nodiscard]] char *crib_cache_dup_path (void);

/* Sets the key of @record from the inputs that determine its vector. */
void crib_cache_record_set_key (CribCacheRecord *record,
                                const char *model_fingerprint,
                                const char *text);

/* Loads a snapshot of @path, and compacts the file if it has a partial record or is too large. */
[[nodiscard]] CribCache *crib_cache_load_file (const char *path);
void crib_cache_free (CribCache *cache);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribCache, crib_cache_free)

/* Fills in the vector for @record's key, if a record with a valid checksum exists. */
bool crib_cache_lookup_vector (const CribCache *cache, CribCacheRecord *record);

/* Sets the checksum of @record and appends it to @path. Thread-safe. */
void crib_cache_append_record (const char *path, CribCacheRecord *record);

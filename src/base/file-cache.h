/* file-cache.h: a private directory of bounded size, which concurrent processes may share. */
#pragma once

#include "base/span.h"

typedef struct
{
  guint max_count;
  gsize max_bytes;
  GTimeSpan max_age;
  bool allows_any_directory; /* accepts an existing directory of any owner and mode, or a link */
  bool is_evicted_by_caller;
} CribFileCacheLimits;

/* Replaces the file @path atomically, without fsync(), and deletes the oldest other files of its
 * directory that exceed @limits. Creates the directory. Fails if another user has access to it,
 * unless @limits allow that.
 */
bool crib_file_cache_store (const char *path,
                            CribSpan content,
                            const CribFileCacheLimits *limits,
                            GError **error);

/* Deletes the oldest files of @directory until @limits allow one more of @new_size bytes. It reads
 * the status of every file, so a caller that stores many in turn calls it once for all.
 */
void crib_file_cache_evict (const char *directory,
                            gsize new_size,
                            const CribFileCacheLimits *limits);

/* Returns the text of the file @path, or nullptr if it is unreadable or exceeds @limits. */
[[nodiscard]] char *crib_file_cache_load (const char *path, const CribFileCacheLimits *limits);

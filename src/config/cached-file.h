/* cached-file.h: small files that the user can edit at any time: cached reads, atomic writes. */
#pragma once

#include "base/span.h"

/* The result of the last stat(). Initialize it to zero. */
typedef struct
{
  gint64 device, inode, size, mtime_ns, ctime_ns;
  bool is_stable; /* old enough that a later edit must change the timestamps */
} CribStatSnapshot;

/* Calls stat() on @name, relative to @directory_fd. Returns false only if it is unchanged. */
bool crib_stat_snapshot_refresh (CribStatSnapshot *snapshot, int directory_fd, const char *name);

/* A file and its last known content. Set `path` and zero the other members. */
typedef struct
{
  char *path;
  GBytes *text;        /* nullptr if it is missing or unreadable */
  char *error_message; /* if it is unreadable; starts with the path */
  CribStatSnapshot snapshot;
} CribCachedFile;

/* Rereads @file if its stat has changed, and returns whether the content or the error changed.
 * @directory_fd is its parent directory, which saves the path lookup, or AT_FDCWD.
 */
bool crib_cached_file_refresh (CribCachedFile *file, int directory_fd);
void crib_cached_file_clear (CribCachedFile *file);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CribCachedFile, crib_cached_file_clear)

/* Returns the new content, or nullptr with @error set. @old is absent if there is no file. */
typedef GString *(*CribRewriteFunc) (CribSpan old, gpointer data, GError **error);

/* Atomically replaces the content of @path, following symlinks and preserving its mode, or creates
 * it and its parent directories. A lock serializes processes. Unchanged content is not written.
 *
 * In a main loop callback it does not wait for the lock, but fails with G_FILE_ERROR_AGAIN.
 */
[[nodiscard]] bool crib_file_rewrite (const char *path,
                                      CribRewriteFunc func,
                                      gpointer data,
                                      GError **error);

/* file-watch.h: tells in one system call whether any of many files may have changed.
 *
 * Each file has its own inotify watch, since a directory's would miss a write through a hard link
 * in another directory. The caller must detect changes to the directory itself.
 */
#pragma once

#include <glib.h>

typedef struct CribFileWatch CribFileWatch;

/* Returns nullptr if the file system of @directory can change without this kernel's knowledge, or
 * if @file_count is too large a part of the user's inotify watches, or if inotify is unavailable.
 */
[[nodiscard]] CribFileWatch *crib_file_watch_new (const char *directory, guint file_count);
void crib_file_watch_free (CribFileWatch *watch);

/* Watches @path, an entry of the directory. Returns false if the caller must poll it instead: it
 * is a symlink or a mount point, or no watch is left.
 */
[[nodiscard]] bool crib_file_watch_add (CribFileWatch *watch, const char *path);

/* Whether a file or the mount table has changed, or the watches were exhausted, which releases all
 * of them. If so, @watch must be freed.
 */
bool crib_file_watch_has_changes (CribFileWatch *watch);

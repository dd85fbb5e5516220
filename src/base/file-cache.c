#include "base/file-cache.h"

#include "base/error.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <unistd.h>

typedef struct
{
  char *path;
  gsize size;
  gint64 modification_time;
} File;

static bool
ensure_directory (const char *directory, const CribFileCacheLimits *limits, GError **error)
{
  GStatBuf status;

  if (g_mkdir_with_parents (directory, 0700) != 0 || g_lstat (directory, &status) != 0)
    return crib_set_error_failed (error, "Cannot create %s: %s", directory, g_strerror (errno));
  return limits->allows_any_directory
         || (S_ISDIR (status.st_mode) && status.st_uid == geteuid () && (status.st_mode & 077) == 0)
         || crib_set_error_failed (error, "%s is not a private directory of this user: remove it",
                                   directory);
}

static int
compare_newest_first (gconstpointer first, gconstpointer second)
{
  const File *a = first, *b = second;

  return (a->modification_time < b->modification_time)
         - (a->modification_time > b->modification_time);
}

void
crib_file_cache_evict (const char *directory, gsize new_size, const CribFileCacheLimits *limits)
{
  g_autoptr (GDir) dir = g_dir_open (directory, 0, nullptr);
  g_autoptr (GArray) files = g_array_new (false, false, sizeof (File));
  gint64 min_time = g_get_real_time () - limits->max_age;
  gsize total_size = new_size;

  for (const char *name; dir != nullptr && (name = g_dir_read_name (dir)) != nullptr;)
    {
      g_autofree char *path = g_build_filename (directory, name, nullptr);
      GStatBuf status;

      if (g_lstat (path, &status) == 0)
        g_array_append_vals (
          files,
          &(File){ g_steal_pointer (&path), (gsize) status.st_size,
                   status.st_mtim.tv_sec * G_USEC_PER_SEC + status.st_mtim.tv_nsec / 1000 },
          1);
    }
  g_array_sort (files, compare_newest_first);
  for (guint i = 0; i < files->len; i++)
    {
      const File *file = &g_array_index (files, File, i);

      total_size += file->size;
      if (i + 1 >= limits->max_count || total_size > limits->max_bytes
          || file->modification_time < min_time)
        g_unlink (file->path);
      g_free (file->path);
    }
}

bool
crib_file_cache_store (const char *path,
                       CribSpan content,
                       const CribFileCacheLimits *limits,
                       GError **error)
{
  g_autofree char *directory = g_path_get_dirname (path);
  g_autofree char *temporary_path = g_strdup_printf ("%s.%08x", path, g_random_int ());

  if (!ensure_directory (directory, limits, error))
    return false;
  if (!limits->is_evicted_by_caller)
    crib_file_cache_evict (directory, content.length, limits);

  /* G_FILE_SET_CONTENTS_CONSISTENT would block the event loop in fsync(). */
  bool is_stored =
    g_file_set_contents_full (temporary_path, content.data, (gssize) content.length,
                              G_FILE_SET_CONTENTS_NONE, 0600, error)
    && (g_rename (temporary_path, path) == 0
        || crib_set_error_failed (error, "Cannot write %s: %s", path, g_strerror (errno)));
  if (!is_stored)
    g_unlink (temporary_path);
  return is_stored;
}

char *
crib_file_cache_load (const char *path, const CribFileCacheLimits *limits)
{
  GStatBuf status;
  char *text = nullptr;

  if (g_stat (path, &status) == 0 && S_ISREG (status.st_mode)
      && (gsize) status.st_size <= limits->max_bytes
      && status.st_mtime * G_USEC_PER_SEC >= g_get_real_time () - limits->max_age)
    g_file_get_contents (path, &text, nullptr, nullptr);
  return text;
}

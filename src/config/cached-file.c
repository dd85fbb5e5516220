#include "config/cached-file.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr gint64 NS_PER_MS = 1'000'000;
constexpr int MAX_FILE_MB = 16;

static gint64
convert_to_ns (struct timespec time)
{
  return (gint64) ((guint64) time.tv_sec * 1'000'000'000 + (guint64) time.tv_nsec);
}

/* File timestamps have the granularity of the kernel's clock tick, or up to two seconds on a file
 * system without fractions. Within that interval, an edit can leave the stat unchanged.
 */
static bool
is_timestamp_stable (struct timespec ctime)
{
  gint64 age_ns = g_get_real_time () * 1000 - convert_to_ns (ctime);

  return ABS (age_ns) > (ctime.tv_nsec == 0 ? 2100 : 25) * NS_PER_MS;
}

bool
crib_stat_snapshot_refresh (CribStatSnapshot *snapshot, int directory_fd, const char *name)
{
  CribStatSnapshot old = *snapshot;
  struct stat info;

  if (fstatat (directory_fd, name, &info, 0) != 0)
    {
      /* The stat of the link itself distinguishes a dangling symlink from a missing file. */
      int saved_errno = errno;

      if (fstatat (directory_fd, name, &info, AT_SYMLINK_NOFOLLOW) != 0)
        info = (struct stat){ 0 };
      info.st_size = -saved_errno;
    }

  *snapshot = (CribStatSnapshot){
    .device = (gint64) info.st_dev,
    .inode = (gint64) info.st_ino,
    .size = info.st_size,
    .mtime_ns = convert_to_ns (info.st_mtim),
    .ctime_ns = convert_to_ns (info.st_ctim),
    .is_stable = true,
  };
  if (old.is_stable && memcmp (&old, snapshot, G_STRUCT_OFFSET (CribStatSnapshot, is_stable)) == 0)
    return false;
  snapshot->is_stable = is_timestamp_stable (info.st_ctim);
  return true;
}

/* Returns an error message, or nullptr. A missing file is not an error, and leaves @text unset. */
static char *
read_file (const char *path, GBytes **text)
{
  g_autoptr (GError) error = nullptr;
  struct stat info;
  char *content;
  gsize length;

  if (stat (path, &info) != 0)
    {
      if (errno != ENOENT)
        return g_strdup_printf ("%s: %s", path, g_strerror (errno));
      if (g_file_test (path, G_FILE_TEST_IS_SYMLINK))
        return g_strdup_printf ("%s: it links to a missing file. Fix or remove the link", path);
      return nullptr;
    }

  /* Opening a FIFO would block the loop. */
  if (!S_ISREG (info.st_mode))
    return g_strdup_printf ("%s: it is not a regular file", path);
  if (info.st_size > MAX_FILE_MB << 20)
    return g_strdup_printf ("%s: it is larger than %d MB", path, MAX_FILE_MB);
  if (!g_file_get_contents (path, &content, &length, &error))
    return g_strdup_printf ("%s: it cannot be read%s", path, strrchr (error->message, ':') ?: "");
  *text = g_bytes_new_take (content, length);
  return nullptr;
}

bool
crib_cached_file_refresh (CribCachedFile *file, int directory_fd)
{
  const char *name = directory_fd == AT_FDCWD ? file->path : strrchr (file->path, '/') + 1;

  /* An error such as EMFILE can end without a change to the file. */
  if (!crib_stat_snapshot_refresh (&file->snapshot, directory_fd, name)
      && file->error_message == nullptr)
    return false;

  g_autoptr (GBytes) old_text = g_steal_pointer (&file->text);
  g_autofree char *old_error = file->error_message;

  file->error_message = read_file (file->path, &file->text);
  if (old_text != nullptr && file->text != nullptr)
    return !g_bytes_equal (old_text, file->text);
  return old_text != file->text || g_strcmp0 (old_error, file->error_message) != 0;
}

void
crib_cached_file_clear (CribCachedFile *file)
{
  g_free (file->path);
  g_free (file->error_message);
  g_clear_pointer (&file->text, g_bytes_unref);
}

static bool
set_write_error (const char *path, GError **error)
{
  return crib_set_error_failed (error, "%s cannot be written: %s", path, g_strerror (errno));
}

/* Calls chmod() because g_file_set_contents_full() applies the umask to the mode. */
static bool
replace_content (const char *path, const GString *content, GError **error)
{
  struct stat old;
  bool existed = stat (path, &old) == 0;

  if (existed && access (path, W_OK) != 0)
    return set_write_error (path, error);
  return g_file_set_contents_full (path, content->str, (gssize) content->len,
                                   G_FILE_SET_CONTENTS_CONSISTENT,
                                   existed ? (int) (old.st_mode & 0777) : 0666, error)
         && (!existed || chmod (path, old.st_mode & 07777) == 0 || set_write_error (path, error));
}

static bool
rewrite_locked_file (const char *path, CribRewriteFunc func, gpointer data, GError **error)
{
  g_autoptr (GBytes) old = nullptr;
  g_autofree char *error_message = read_file (path, &old);

  if (error_message != nullptr)
    return crib_set_error_failed (error, "%s", error_message);

  CribSpan before = old != nullptr ? crib_span_from_bytes (old) : CRIB_SPAN_NONE;
  g_autoptr (GString) after = func (before, data, error);

  return after != nullptr
         && (crib_span_equals (before, after->str) || replace_content (path, after, error));
}

bool
crib_file_rewrite (const char *path, CribRewriteFunc func, gpointer data, GError **error)
{
  g_autofree char *target = realpath (path, nullptr) ?: g_strdup (path);
  g_autofree char *directory = g_path_get_dirname (target);

  /* Lock the directory, because each rewrite gives the file a new inode. */
  int lock_fd =
    g_mkdir_with_parents (directory, 0777) == 0 ? open (directory, O_RDONLY | O_CLOEXEC) : -1;
  if (lock_fd < 0)
    return set_write_error (path, error);

  /* A CLI command can block on the lock, but a main loop callback must not. */
  bool success = false;
  if (flock (lock_fd, g_main_depth () > 0 ? LOCK_EX | LOCK_NB : LOCK_EX) != 0
      && errno == EWOULDBLOCK)
    g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_AGAIN,
                 "%s was not changed: another process holds the lock on %s. Try again.", path,
                 directory);
  else
    success = rewrite_locked_file (target, func, data, error);
  close (lock_fd);
  return success;
}

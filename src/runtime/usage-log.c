#include "runtime/usage-log.h"

#include "base/redact.h"
#include "os/async-writer.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>
#include <unistd.h>

constexpr guint FLUSH_INTERVAL_MS = 5000;
constexpr off_t MAX_FILE_BYTES = 1 << 20;
constexpr int RETENTION_DAYS = 90;

/* At exit, a lock that another process holds is retried for this long. */
constexpr int EXIT_ATTEMPT_COUNT = 200;
constexpr gulong EXIT_RETRY_US = 5000;

struct CribUsageLog
{
  const CribSettings *settings;
  const CribRedactor *redactor;
  CribUsageCounts *pending; /* nullptr while there is nothing to write */
  guint timer;
  bool has_warned;
};

char *
crib_usage_log_dup_directory (void)
{
  return g_build_filename (g_get_user_state_dir (), "toolcrib", "stats", nullptr);
}

char *
crib_usage_log_format_date (int day_count)
{
  g_autoptr (GDateTime) now = g_date_time_new_now_local ();
  g_autoptr (GDateTime) date = g_date_time_add_days (now, -day_count);

  return g_date_time_format (date, "%F");
}

static GBytes *
read_bytes (const char *path, GError **error)
{
  char *text;
  gsize length;

  return g_file_get_contents (path, &text, &length, error) ? g_bytes_new_take (text, length)
                                                           : nullptr;
}

GBytes *
crib_usage_log_read_file (const char *path, GError **error)
{
  int fd = open (path, O_RDONLY | O_CLOEXEC);

  flock (fd, LOCK_SH);

  GBytes *text = read_bytes (path, error);
  close (fd);
  return text;
}

static void
delete_expired_files (const char *directory)
{
  g_autoptr (GDir) entries = g_dir_open (directory, 0, nullptr);
  g_autofree char *oldest = crib_usage_log_format_date (RETENTION_DAYS);

  for (const char *name; entries != nullptr && (name = g_dir_read_name (entries)) != nullptr;)
    if (g_str_has_suffix (name, CRIB_USAGE_LOG_SUFFIX) && strcmp (name, oldest) < 0)
      {
        g_autofree char *path = g_build_filename (directory, name, nullptr);

        g_unlink (path);
      }
}

/* Appends the pending counts to @fd, which is open on @path and locked. Returns 0 or an errno. */
static int
append_counts (CribUsageLog *log, int fd, const char *path)
{
  g_autoptr (GString) text = g_string_new ("\n"); /* ends a line that a full disk has truncated */
  g_autoptr (GBytes) earlier =
    lseek (fd, 0, SEEK_END) > MAX_FILE_BYTES ? read_bytes (path, nullptr) : nullptr;

  if (earlier != nullptr)
    {
      crib_usage_counts_add_lines (log->pending, crib_span_from_bytes (earlier), text);
      if (text->len > MAX_FILE_BYTES / 2)
        g_string_truncate (text, 0);
      if (ftruncate (fd, 0) != 0)
        return errno;
    }
  crib_usage_counts_write_line (text, log->pending);

  g_autofree char *redacted = crib_redact_string (log->redactor, text->str, CRIB_SECRET_CERTAIN);
  return write (fd, redacted, strlen (redacted)) < 0 ? errno : 0;
}

/* Returns false, and keeps the counts, if another process holds the lock. */
static bool
flush_counts (CribUsageLog *log)
{
  g_autofree char *directory = crib_usage_log_dup_directory ();
  g_autofree char *date = crib_usage_log_format_date (0);
  g_autofree char *path = g_strconcat (directory, "/", date, CRIB_USAGE_LOG_SUFFIX, nullptr);

  if (!g_file_test (path, G_FILE_TEST_EXISTS) && g_mkdir_with_parents (directory, 0700) == 0)
    delete_expired_files (directory);

  int fd = open (path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0600);
  int error = fd < 0 || flock (fd, LOCK_EX | LOCK_NB) != 0 ? errno : append_counts (log, fd, path);

  if (fd >= 0)
    close (fd);
  if (error == EWOULDBLOCK)
    return false;
  g_clear_pointer (&log->pending, crib_usage_counts_free);

  /* A read-only or missing home directory is common in containers, and needs no remedy. */
  if (error == ENOSPC && !log->has_warned)
    {
      g_autofree char *message =
        g_strdup_printf ("%s: %s. `toolcrib stats` will be incomplete.", path, g_strerror (error));

      crib_print_warning (message);
      log->has_warned = true;
    }
  return true;
}

static gboolean
on_flush_timer (gpointer data)
{
  CribUsageLog *log = data;

  if (flush_counts (log))
    log->timer = 0;
  return log->timer != 0;
}

/* Returns nullptr if recording is off. */
static CribUsageCounts *
get_pending_counts (CribUsageLog *log)
{
  if (!log->settings->stats_enabled)
    return nullptr;
  if (log->pending == nullptr)
    {
      log->pending = crib_usage_counts_new ();
      log->timer = g_timeout_add (FLUSH_INTERVAL_MS, on_flush_timer, log);
    }
  return log->pending;
}

CribUsageLog *
crib_usage_log_new (const CribSettings *settings, const CribRedactor *redactor)
{
  return g_memdup2 (&(CribUsageLog){ settings, redactor }, sizeof (CribUsageLog));
}

void
crib_usage_log_free (CribUsageLog *log)
{
  for (int i = 0; i < EXIT_ATTEMPT_COUNT && log->pending != nullptr && !flush_counts (log); i++)
    g_usleep (EXIT_RETRY_US);
  g_clear_pointer (&log->pending, crib_usage_counts_free);
  g_clear_handle_id (&log->timer, g_source_remove);
  g_free (log);
}

void
crib_usage_log_add_cell (CribUsageLog *log, bool has_failed)
{
  CribUsageCounts *usage = get_pending_counts (log);

  if (usage == nullptr)
    return;
  usage->cells++;
  usage->failed_cells += has_failed;
}

void
crib_usage_log_add_reply (CribUsageLog *log, gsize byte_count)
{
  CribUsageCounts *usage = get_pending_counts (log);

  if (usage != nullptr)
    usage->reply_bytes += (gint64) byte_count;
}

void
crib_usage_log_add_call (CribUsageLog *log, CribCall *call, const CribValue *result)
{
  CribUsageCounts *usage = get_pending_counts (log);
  const CribTool *tool = crib_call_get_tool (call);

  if (usage == nullptr)
    return;

  /* A saved script's result is made of results that are counted already. */
  gint64 byte_count =
    result != nullptr && !tool->runs_in_cell ? (gint64) crib_value_get_span (result).length : 0;
  crib_usage_counts_add_calls (
    usage, tool->name, tool->group,
    (CribCallCounts){ 1, result != nullptr && result->kind == CRIB_VALUE_ERROR,
                      g_get_monotonic_time () - crib_call_get_start_time (call), byte_count });
  if (crib_call_get_cell_id (call) == nullptr)
    usage->reply_bytes += byte_count; /* no cell filters it */
}

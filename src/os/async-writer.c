#include "os/async-writer.h"

#include <errno.h>
#include <glib-unix.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr gsize MAX_QUEUED_WARNING_BYTES = 1 << 20;

struct CribAsyncWriter
{
  int fd;
  gsize max_write_size;
  GDestroyNotify on_drained;
  gpointer data;

  GString *queue;
  gsize offset; /* of the first unwritten byte in `queue` */
  guint64 dropped_count;
  int error;
  guint watch;
};

CribAsyncWriter *
crib_async_writer_new (int fd, GDestroyNotify on_drained, gpointer data)
{
  CribAsyncWriter *writer = g_new (CribAsyncWriter, 1);
  struct stat info;

  /* A writable pipe takes PIPE_BUF bytes without blocking. A regular file takes all in one write,
   * so that the lines of several processes do not interleave.
   */
  *writer = (CribAsyncWriter){
    .fd = fd,
    .max_write_size = fstat (fd, &info) == 0 && S_ISREG (info.st_mode) ? G_MAXSSIZE : PIPE_BUF,
    .on_drained = on_drained,
    .data = data,
    .queue = g_string_new (nullptr),
  };
  return writer;
}

void
crib_async_writer_free (CribAsyncWriter *writer)
{
  g_clear_handle_id (&writer->watch, g_source_remove);
  g_string_free (writer->queue, true);
  g_free (writer);
}

static gsize
get_queued_size (const CribAsyncWriter *writer)
{
  return writer->queue->len - writer->offset;
}

bool
crib_async_writer_flush (CribAsyncWriter *writer, int timeout_ms)
{
  struct pollfd writable = { writer->fd, POLLOUT };

  while (get_queued_size (writer) > 0 && writer->error == 0
         && TEMP_FAILURE_RETRY (poll (&writable, 1, timeout_ms)) > 0)
    {
      gssize written = write (writer->fd, writer->queue->str + writer->offset,
                              MIN (get_queued_size (writer), writer->max_write_size));

      if (written >= 0)
        writer->offset += (gsize) written;
      else if (errno == EAGAIN && timeout_ms == 0)
        break;
      else if (errno != EAGAIN && errno != EINTR)
        writer->error = errno;
    }
  if (writer->error != 0)
    writer->offset = writer->queue->len;

  /* Compacting only when half has been written keeps the copying linear. */
  if (writer->offset >= get_queued_size (writer))
    {
      g_string_erase (writer->queue, 0, (gssize) writer->offset);
      writer->offset = 0;
    }
  return get_queued_size (writer) == 0;
}

static gboolean
on_writable (int fd, GIOCondition condition, gpointer data)
{
  CribAsyncWriter *writer = data;

  if (!crib_async_writer_flush (writer, 0))
    return G_SOURCE_CONTINUE;
  writer->watch = 0;
  if (writer->on_drained != nullptr)
    writer->on_drained (writer->data);
  return G_SOURCE_REMOVE;
}

static void
schedule_flush (CribAsyncWriter *writer)
{
  if (writer->watch == 0)
    writer->watch = g_unix_fd_add (writer->fd, G_IO_OUT, on_writable, writer);
}

void
crib_async_writer_add (CribAsyncWriter *writer, CribSpan text)
{
  crib_span_append (writer->queue, text);
  schedule_flush (writer);
}

void
crib_async_writer_add_line (CribAsyncWriter *writer, CribSpan line, gsize max_queued)
{
  if (get_queued_size (writer) >= max_queued)
    {
      writer->dropped_count++;
      return;
    }
  crib_span_append (writer->queue, line);
  if (!crib_async_writer_flush (writer, 0))
    schedule_flush (writer);
}

guint64
crib_async_writer_take_dropped_count (CribAsyncWriter *writer)
{
  guint64 count = writer->dropped_count;

  writer->dropped_count = 0;
  return count;
}

int
crib_async_writer_get_error (CribAsyncWriter *writer)
{
  return writer->error;
}

static void
report_dropped_warnings (gpointer data)
{
  guint64 count = crib_async_writer_take_dropped_count (crib_async_writer_get_stderr ());
  g_autofree char *message = g_strdup_printf (
    "%" G_GUINT64_FORMAT " warnings were dropped while standard error was not being read", count);

  if (count > 0)
    crib_print_warning (message);
}

CribAsyncWriter *
crib_async_writer_get_stderr (void)
{
  static CribAsyncWriter *writer;

  if (writer == nullptr)
    writer = crib_async_writer_new (STDERR_FILENO, report_dropped_warnings, nullptr);
  return writer;
}

void
crib_print_warning (const char *message)
{
  g_autofree char *line = g_strconcat ("toolcrib: ", message, "\n", nullptr);

  crib_async_writer_add_line (crib_async_writer_get_stderr (), crib_span (line),
                              MAX_QUEUED_WARNING_BYTES);
}

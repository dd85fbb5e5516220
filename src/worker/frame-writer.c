#include "worker/frame-writer.h"

#include "ipc/cell-protocol.h"

#include <errno.h>
#include <unistd.h>

static constexpr gsize MAX_BATCH_BYTES = 32 * 1024;
static constexpr GTimeSpan FLUSH_INTERVAL = G_TIME_SPAN_MILLISECOND;
static constexpr guint WINDOW_SIZE = 4096;

/* A batch is written after this many requests, so their tools start while the script continues. */
static constexpr guint MAX_BATCH_REQUESTS = 48;

struct CribFrameWriter
{
  int fd;
  guint in_flight_count;
  GQueue queued_requests; /* of CribFrame, each followed by its head and body */

  GMutex lock; /* guards the fields below, which the flusher thread shares */
  GCond condition;
  GString *batch;
  guint batch_request_count;
  bool has_new_frames; /* since the flusher's last iteration */
  bool is_parked;      /* the flusher waits on `condition` without a timeout */
};

static void
write_all (CribFrameWriter *writer, CribSpan bytes)
{
  for (gsize offset = 0; offset < bytes.length;)
    {
      gssize count =
        TEMP_FAILURE_RETRY (write (writer->fd, bytes.data + offset, bytes.length - offset));

      if (count < 0)
        _exit (0);
      offset += (gsize) count;
    }
}

static void
write_batch (CribFrameWriter *writer)
{
  write_all (writer, crib_span_from_gstring (writer->batch));
  g_string_truncate (writer->batch, 0);
  writer->batch_request_count = 0;
}

/* Flushes periodically while frames arrive, which costs less than a wakeup for each frame. */
static gpointer
run_flusher (gpointer data)
{
  CribFrameWriter *writer = data;

  g_mutex_lock (&writer->lock);
  for (;;)
    {
      writer->is_parked = !writer->has_new_frames;
      while (writer->is_parked)
        g_cond_wait (&writer->condition, &writer->lock);
      writer->has_new_frames = false;
      g_cond_wait_until (&writer->condition, &writer->lock,
                         g_get_monotonic_time () + FLUSH_INTERVAL);
      write_batch (writer);
    }
  return nullptr;
}

CribFrameWriter *
crib_frame_writer_new (int fd)
{
  CribFrameWriter *writer = g_new (CribFrameWriter, 1);

  *writer = (CribFrameWriter){ fd, .batch = g_string_new (nullptr) };
  g_thread_unref (g_thread_new ("flusher", run_flusher, writer));
  return writer;
}

static void
append_bytes (CribFrameWriter *writer, CribSpan bytes)
{
  if (writer->batch->len + bytes.length > MAX_BATCH_BYTES)
    write_batch (writer);
  if (bytes.length > MAX_BATCH_BYTES)
    write_all (writer, bytes);
  else
    crib_span_append (writer->batch, bytes);
}

void
crib_frame_writer_send (CribFrameWriter *writer, CribFrame frame)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&writer->lock);
  char header[CRIB_FRAME_HEADER_SIZE];

  crib_frame_write_header (&frame, header);
  append_bytes (writer, (CribSpan){ header, sizeof header });
  append_bytes (writer, frame.head);
  append_bytes (writer, frame.body);

  writer->has_new_frames = true;
  if (writer->is_parked)
    g_cond_signal (&writer->condition);
  writer->is_parked = false;
}

void
crib_frame_writer_flush (CribFrameWriter *writer)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&writer->lock);

  write_batch (writer);
}

static void
send_queued_requests (CribFrameWriter *writer, guint window_size)
{
  for (; writer->in_flight_count < window_size && writer->queued_requests.length > 0;
       writer->in_flight_count++)
    {
      g_autofree CribFrame *request = g_queue_pop_head (&writer->queued_requests);

      crib_frame_writer_send (writer, *request);
    }
}

static void
queue_request (CribFrameWriter *writer, CribFrame request)
{
  CribFrame *copy = g_malloc (sizeof request + request.head.length + request.body.length);
  char *head = (char *) (copy + 1);

  *copy = request;
  copy->head.data = memcpy (head, request.head.data, request.head.length);
  copy->body.data = memcpy (head + request.head.length, request.body.data, request.body.length);
  g_queue_push_tail (&writer->queued_requests, copy);
  if (writer->in_flight_count + writer->queued_requests.length > CRIB_MAX_OPEN_REQUESTS)
    crib_frame_writer_drain_requests (writer); /* so that the host reports the limit */
}

void
crib_frame_writer_send_request (CribFrameWriter *writer, CribFrame request)
{
  if (writer->in_flight_count >= WINDOW_SIZE)
    {
      queue_request (writer, request);
      return;
    }
  writer->in_flight_count++;
  crib_frame_writer_send (writer, request);

  g_mutex_lock (&writer->lock);
  bool is_full = ++writer->batch_request_count == MAX_BATCH_REQUESTS;
  g_mutex_unlock (&writer->lock);
  if (is_full)
    {
      crib_frame_writer_flush (writer);
      g_thread_yield ();
    }
}

void
crib_frame_writer_complete_request (CribFrameWriter *writer)
{
  g_assert (writer->in_flight_count > 0);
  writer->in_flight_count--;
  send_queued_requests (writer, WINDOW_SIZE);
}

void
crib_frame_writer_drain_requests (CribFrameWriter *writer)
{
  send_queued_requests (writer, G_MAXUINT);
}

void
crib_frame_writer_reset_requests (CribFrameWriter *writer)
{
  g_queue_clear_full (&writer->queued_requests, g_free);
  writer->in_flight_count = 0;
}

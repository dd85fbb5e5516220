#include "worker/frame-reader.h"

#include "os/busy-poll.h"

#include <errno.h>
#include <unistd.h>

struct CribFrameReader
{
  int fd;
  CribBusyPoll busy_poll;
  GQueue skipped_frames; /* queued by crib_frame_reader_take_response() */
  gsize start, end;
  char buffer[32 * 1024];
};

CribFrameReader *
crib_frame_reader_new (int fd)
{
  CribFrameReader *reader = g_new0 (CribFrameReader, 1);

  reader->fd = fd;
  return reader;
}

static gsize
read_available (CribFrameReader *reader, char *destination, gsize capacity)
{
  gssize length = TEMP_FAILURE_RETRY (read (reader->fd, destination, capacity));

  if (length <= 0)
    _exit (0);
  crib_busy_poll_record_input (&reader->busy_poll);
  return (gsize) length;
}

static void
read_exactly (CribFrameReader *reader, char *destination, gsize length)
{
  for (gsize count; length > 0; destination += count, length -= count)
    {
      if (reader->start == reader->end && length >= sizeof reader->buffer)
        {
          count = read_available (reader, destination, length);
          continue;
        }
      if (reader->start == reader->end)
        {
          reader->start = 0;
          reader->end = read_available (reader, reader->buffer, sizeof reader->buffer);
        }
      count = MIN (length, reader->end - reader->start);
      memcpy (destination, reader->buffer + reader->start, count);
      reader->start += count;
    }
}

static void
read_part (CribFrameReader *reader, CribSpan *part, char *destination)
{
  read_exactly (reader, destination, part->length);
  destination[part->length] = '\0';
  part->data = destination;
}

static CribFrame *
read_frame (CribFrameReader *reader)
{
  char bytes[CRIB_FRAME_HEADER_SIZE];
  CribFrame header;

  read_exactly (reader, bytes, sizeof bytes);
  crib_frame_read_header (&header, bytes);

  CribFrame *frame = g_malloc (sizeof header + header.head.length + header.body.length + 2);
  *frame = header;
  read_part (reader, &frame->head, (char *) (frame + 1));
  read_part (reader, &frame->body, (char *) (frame + 1) + header.head.length + 1);
  return frame;
}

static bool
wait_for_input (CribFrameReader *reader, gint64 deadline)
{
  gint64 timeout_ms = (MAX (0, deadline - g_get_monotonic_time ()) + 999) / 1000;
  GPollFD input = { reader->fd, G_IO_IN };

  while ((deadline < 0 || timeout_ms > 0) && crib_busy_poll_continue (&reader->busy_poll))
    if (g_poll (&input, 1, 0) > 0)
      return true;
  return g_poll (&input, 1, deadline < 0 ? -1 : (int) MIN (timeout_ms, G_MAXINT)) > 0;
}

bool
crib_frame_reader_has_frame (CribFrameReader *reader)
{
  return reader->skipped_frames.length > 0 || reader->start < reader->end;
}

CribFrame *
crib_frame_reader_take (CribFrameReader *reader, gint64 deadline)
{
  if (reader->skipped_frames.length > 0)
    return g_queue_pop_head (&reader->skipped_frames);
  while (!crib_frame_reader_has_frame (reader) && !wait_for_input (reader, deadline))
    if (deadline >= 0)
      return nullptr;
  return read_frame (reader);
}

CribFrame *
crib_frame_reader_take_response (CribFrameReader *reader, guint32 id)
{
  const CribFrame *first = g_queue_peek_head (&reader->skipped_frames);

  if (first != nullptr && first->id == id)
    return g_queue_pop_head (&reader->skipped_frames);
  for (;;)
    {
      if (reader->start == reader->end)
        wait_for_input (reader, -1);

      CribFrame *frame = read_frame (reader);
      if (frame->id == id)
        return frame;
      g_queue_push_tail (&reader->skipped_frames, frame);
    }
}

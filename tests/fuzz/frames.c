/* Frames through a real channel, split into arbitrary writes, and through the frame validator. */
#include "cell/frame-validator.h"
#include "ipc/channel.h"

#include <sys/socket.h>
#include <unistd.h>

#define LIMIT 200

typedef struct
{
  CribChannel *channel;
  CribSpan rest; /* the sent bytes that have not been received */
  bool is_closed;
} Reader;

static void
skip_frame (Reader *reader, const CribFrame *frame)
{
  gsize length = CRIB_FRAME_HEADER_SIZE + frame->head.length + frame->body.length;

  length = MIN (length, reader->rest.length);
  reader->rest = (CribSpan){ reader->rest.data + length, reader->rest.length - length };
}

static void
on_frame (const CribFrame *frame, gpointer data)
{
  Reader *reader = data;
  g_autoptr (GBytes) body = crib_channel_ref_body (reader->channel, frame);
  const char *sent = reader->rest.data + CRIB_FRAME_HEADER_SIZE + frame->head.length;

  g_assert_cmpuint (frame->head.length + frame->body.length, <=, LIMIT);
  g_assert_cmpmem (crib_span_from_bytes (body).data, g_bytes_get_size (body), sent,
                   frame->body.length);
  crib_worker_frame_is_valid (frame);
  skip_frame (reader, frame);
}

static void
on_oversize (const CribFrame *frame, gpointer data)
{
  skip_frame (data, frame);
}

static void
on_closed (gpointer data)
{
  ((Reader *) data)->is_closed = true;
}

int
LLVMFuzzerTestOneInput (const guint8 *data, size_t size)
{
  static const CribChannelHandler handler = { on_frame, on_oversize, on_closed };
  int sockets[2];

  if (size == 0 || socketpair (AF_UNIX, SOCK_STREAM, 0, sockets) != 0)
    return 0;

  Reader reader = { .rest = { (const char *) data + 1, size - 1 } };
  reader.channel = crib_channel_new (sockets[0], sockets[0], &handler, &reader);
  crib_channel_set_limit (reader.channel, LIMIT);
  for (gsize offset = 1, step = 1 + size / 32 + data[0]; offset < size; offset += step)
    {
      g_assert_cmpint (write (sockets[1], data + offset, MIN (step, size - offset)), >, 0);
      g_main_context_iteration (nullptr, false);
    }
  close (sockets[1]);
  while (!reader.is_closed)
    g_main_context_iteration (nullptr, true);
  crib_channel_free (reader.channel);
  return 0;
}

#include "ipc/channel.h"

#include "os/pipe.h"

struct CribChannel
{
  CribPipe *pipe; /* nullptr once freed; a running on_data() still holds a reference */
  const CribChannelHandler *handler;
  gpointer data;
  gsize limit;
  gsize discard_length; /* the unread rest of an oversize frame */
};

/* Handles the frame at the start of @input, and returns its length, or 0 if it is incomplete. */
static gsize
parse_frame (CribChannel *channel, CribSpan input)
{
  CribFrame frame;

  if (channel->discard_length > 0)
    {
      gsize dropped = MIN (channel->discard_length, input.length);

      channel->discard_length -= dropped;
      return dropped;
    }
  if (input.length < CRIB_FRAME_HEADER_SIZE)
    return 0;

  crib_frame_read_header (&frame, input.data);
  gsize payload = frame.head.length + frame.body.length;
  if (payload > channel->limit)
    {
      channel->discard_length = payload;
      channel->handler->on_oversize (&frame, channel->data);
      return CRIB_FRAME_HEADER_SIZE;
    }
  if (input.length < CRIB_FRAME_HEADER_SIZE + payload)
    {
      crib_pipe_reserve_input (channel->pipe, CRIB_FRAME_HEADER_SIZE + payload);
      return 0;
    }

  frame.head.data = input.data + CRIB_FRAME_HEADER_SIZE;
  frame.body.data = frame.head.data + frame.head.length;
  channel->handler->on_frame (&frame, channel->data);
  return CRIB_FRAME_HEADER_SIZE + payload;
}

static gsize
on_data (CribSpan input, gpointer data)
{
  CribChannel *channel = g_rc_box_acquire (data);
  gsize used = 0;

  for (gsize length = 1; length > 0 && channel->pipe != nullptr; used += length)
    length = parse_frame (channel, (CribSpan){ input.data + used, input.length - used });
  g_rc_box_release (channel);
  return used;
}

static void
on_closed (gpointer data)
{
  CribChannel *channel = data;

  channel->handler->on_closed (channel->data);
}

CribChannel *
crib_channel_new (int in_fd, int out_fd, const CribChannelHandler *handler, gpointer data)
{
  static const CribPipeHandler pipe_handler = { on_data, on_closed };
  CribChannel *channel = g_rc_box_new (CribChannel);

  *channel = (CribChannel){
    .pipe = crib_pipe_new (in_fd, out_fd, &pipe_handler, channel),
    .handler = handler,
    .data = data,
    .limit = (gsize) 64 * 1024,
  };
  return channel;
}

void
crib_channel_free (CribChannel *channel)
{
  g_clear_pointer (&channel->pipe, crib_pipe_free);
  g_rc_box_release (channel);
}

void
crib_channel_set_limit (CribChannel *channel, gsize limit)
{
  channel->limit = limit;
}

GBytes *
crib_channel_ref_body (CribChannel *channel, const CribFrame *frame)
{
  return crib_pipe_ref_input (channel->pipe, frame->body);
}

void
crib_channel_send (CribChannel *channel, CribFrame frame, GBytes *body)
{
  char header[CRIB_FRAME_HEADER_SIZE];

  if (body != nullptr)
    frame.body = crib_span_from_bytes (body);
  crib_frame_write_header (&frame, header);
  crib_pipe_write (channel->pipe, (CribSpan){ header, sizeof header });
  crib_pipe_write (channel->pipe, frame.head);
  if (body != nullptr)
    crib_pipe_write_bytes (channel->pipe, body);
  else
    crib_pipe_write (channel->pipe, frame.body);
}

void
crib_channel_flush (CribChannel *channel)
{
  crib_pipe_flush (channel->pipe);
}

gsize
crib_channel_get_backlog (CribChannel *channel)
{
  return crib_pipe_get_backlog (channel->pipe);
}

/* channel.h: frames over a pipe. Callbacks run from the loop, and may free the channel. */
#pragma once

#include "ipc/frame.h"

typedef struct CribChannel CribChannel;

typedef struct
{
  /* @frame is borrowed, and has not been validated. */
  void (*on_frame) (const CribFrame *frame, gpointer data);

  /* A frame exceeds the limit. Only its lengths are set, and its payload is discarded. */
  void (*on_oversize) (const CribFrame *frame, gpointer data);

  void (*on_closed) (gpointer data);
} CribChannelHandler;

/* Takes ownership of the descriptors, as crib_pipe_new() does. */
[[nodiscard]] CribChannel *crib_channel_new (int in_fd,
                                             int out_fd,
                                             const CribChannelHandler *handler,
                                             gpointer data);
void crib_channel_free (CribChannel *channel);

/* Sets the maximum size of head and body together. The default is 64 KiB. */
void crib_channel_set_limit (CribChannel *channel, gsize limit);

/* Call from on_frame(). Returns the body as bytes that outlive the callback, without copying a
 * large one.
 */
[[nodiscard]] GBytes *crib_channel_ref_body (CribChannel *channel, const CribFrame *frame);

/* Queues @frame. If @body is not nullptr, it is sent as the body without being copied. */
void crib_channel_send (CribChannel *channel, CribFrame frame, GBytes *body);

/* See the crib_pipe functions of the same names. */
void crib_channel_flush (CribChannel *channel);
gsize crib_channel_get_backlog (CribChannel *channel);

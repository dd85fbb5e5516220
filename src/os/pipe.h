/* pipe.h: a non-blocking byte stream on the event loop.
 *
 * Writes are queued, and flushed together before the loop next polls. Callbacks run from the loop,
 * never from a call into this module, and may free the pipe.
 */
#pragma once

#include "base/span.h"

typedef struct CribPipe CribPipe;

typedef struct
{
  /* Receives all unconsumed input, and returns the number of bytes that it consumed. */
  gsize (*on_data) (CribSpan input, gpointer data);

  /* Called once, at EOF or after a write error. Writing is still possible after EOF. */
  void (*on_closed) (gpointer data);
} CribPipeHandler;

/* Takes ownership of both descriptors, which may be the same socket. Either may be -1. */
[[nodiscard]] CribPipe *crib_pipe_new (int in_fd,
                                       int out_fd,
                                       const CribPipeHandler *handler,
                                       gpointer data);

/* The first copies @bytes. The second references them, which suits large buffers. */
void crib_pipe_write (CribPipe *pipe, CribSpan bytes);
void crib_pipe_write_bytes (CribPipe *pipe, GBytes *bytes);

/* Returns the number of queued bytes that have not been written. */
gsize crib_pipe_get_backlog (CribPipe *pipe);

/* Applies backpressure: no input is read while the backlog is over @limit bytes. The other end must
 * read without waiting for its own writes to finish.
 */
void crib_pipe_set_backlog_limit (CribPipe *pipe, gsize limit);

/* Writes as much of the queue as is possible without blocking. */
void crib_pipe_flush (CribPipe *pipe);

/* Call from on_data() for an incomplete message. The next on_data() runs when @length bytes are
 * unconsumed, in one buffer that crib_pipe_ref_input() need not copy.
 */
void crib_pipe_reserve_input (CribPipe *pipe, gsize length);

/* Call from on_data(). Returns @part of the input as bytes that outlive the callback. */
[[nodiscard]] GBytes *crib_pipe_ref_input (CribPipe *pipe, CribSpan part);

/* Closes the descriptors, and discards queued output. */
void crib_pipe_free (CribPipe *pipe);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribPipe, crib_pipe_free)

/* line-framing.h: MCP's stdio framing, one message per line, in bounded memory and linear time.
 *
 * Callbacks run from the main loop, and may free the stream.
 */
#pragma once

#include "os/pipe.h"

typedef struct CribLineStream CribLineStream;

typedef struct
{
  /* Receives each non-empty line, without its BOM, LF or CRLF. The last line needs no LF. */
  void (*on_line) (CribSpan line, gpointer data);

  /* Receives the two ends of a line that exceeded the limit, for crib_rpc_find_id(). */
  void (*on_overflow) (CribSpan head, CribSpan tail, gpointer data);

  /* Runs once: at EOF, after a write error, or when a line exceeds the limit by 256 MB
   * (after on_overflow()). Writing may still work.
   */
  void (*on_closed) (gpointer data);
} CribLineStreamHandler;

/* Takes ownership of the descriptors. @limit is the maximum line length in bytes. */
[[nodiscard]] CribLineStream *crib_line_stream_new (int in_fd,
                                                    int out_fd,
                                                    gsize limit,
                                                    const CribLineStreamHandler *handler,
                                                    gpointer data);

/* Takes ownership of @json and queues it as one line. */
void crib_line_stream_write (CribLineStream *lines, GString *json);

/* Returns the borrowed pipe, for flushing and for its backlog. */
CribPipe *crib_line_stream_get_pipe (CribLineStream *lines);

void crib_line_stream_free (CribLineStream *lines);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribLineStream, crib_line_stream_free)

/* Replaces the line breaks in @json, which a copied value may contain, with spaces. */
void crib_line_stream_flatten (GString *json);

/* frame-writer.h: writes frames to the host in batches. The process exits if a write fails.
 *
 * A thread flushes every millisecond, so output that precedes an infinite loop still arrives.
 */
#pragma once

#include "ipc/frame.h"

typedef struct CribFrameWriter CribFrameWriter;

[[nodiscard]] CribFrameWriter *crib_frame_writer_new (int fd);
void crib_frame_writer_send (CribFrameWriter *writer, CribFrame frame);

/* Call before sleeping. Blocks until the batch is written. */
void crib_frame_writer_flush (CribFrameWriter *writer);

/* Flow control for asynchronous requests, so that the host never has more than it can cancel
 * quickly. A request beyond the window is queued until a response completes an earlier one.
 */
void crib_frame_writer_send_request (CribFrameWriter *writer, CribFrame request);
void crib_frame_writer_complete_request (CribFrameWriter *writer);

/* The first sends all queued requests. The second discards them and empties the window. */
void crib_frame_writer_drain_requests (CribFrameWriter *writer);
void crib_frame_writer_reset_requests (CribFrameWriter *writer);

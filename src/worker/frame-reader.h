/* frame-reader.h: blocking reads of the host's frames. The process exits at EOF. */
#pragma once

#include "ipc/frame.h"

typedef struct CribFrameReader CribFrameReader;

[[nodiscard]] CribFrameReader *crib_frame_reader_new (int fd);

/* Whether a frame, or the start of one, is buffered. */
bool crib_frame_reader_has_frame (CribFrameReader *reader);

/* Returns the next frame, or nullptr at the monotonic time @deadline unless that is -1. Its head
 * and body are NUL-terminated. Free it with g_free().
 */
[[nodiscard]] CribFrame *crib_frame_reader_take (CribFrameReader *reader, gint64 deadline);

/* Waits for the next frame that has @id. Other frames are queued, in order. */
[[nodiscard]] CribFrame *crib_frame_reader_take_response (CribFrameReader *reader, guint32 id);

/* frame.h: the unit of both wire protocols, host to worker and host to client.
 *
 * Sixteen bytes, little-endian, then a short head and an opaque body:
 *
 *   u32 head length | u32 body length | u32 id | u8 type | u8 flags | u16 unused
 */
#pragma once

#include "base/span.h"

#define CRIB_FRAME_HEADER_SIZE 16

typedef struct
{
  guint8 type, flags;
  guint32 id;
  CribSpan head, body;
} CribFrame;

/* Sets all of @frame but the two `data` pointers. */
void crib_frame_read_header (CribFrame *frame, const char header[CRIB_FRAME_HEADER_SIZE]);
void crib_frame_write_header (const CribFrame *frame, char header[CRIB_FRAME_HEADER_SIZE]);

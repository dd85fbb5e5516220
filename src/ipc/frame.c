#include "ipc/frame.h"

void
crib_frame_read_header (CribFrame *frame, const char header[CRIB_FRAME_HEADER_SIZE])
{
  guint32 words[CRIB_FRAME_HEADER_SIZE / sizeof (guint32)];

  memcpy (words, header, sizeof words);
  *frame = (CribFrame){
    .head.length = GUINT32_FROM_LE (words[0]),
    .body.length = GUINT32_FROM_LE (words[1]),
    .id = GUINT32_FROM_LE (words[2]),
    .type = (guint8) header[12],
    .flags = (guint8) header[13],
  };
}

void
crib_frame_write_header (const CribFrame *frame, char header[CRIB_FRAME_HEADER_SIZE])
{
  guint32 words[] = {
    GUINT32_TO_LE ((guint32) frame->head.length),
    GUINT32_TO_LE ((guint32) frame->body.length),
    GUINT32_TO_LE (frame->id),
    GUINT32_TO_LE (frame->type | (guint32) frame->flags << 8),
  };

  memcpy (header, words, sizeof words);
}

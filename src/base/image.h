/* image.h: whether base64 text is an image that model providers accept. One that they refuse stays
 * in the conversation and fails every later request.
 */
#pragma once

#include "base/span.h"

/* The static MIME type that the data's own signature gives: PNG, JPEG, GIF or WebP. nullptr if it
 * is none of them, or is not padded base64 without white space.
 */
const char *crib_image_detect_mime_type (CribSpan base64);

typedef struct
{
  guint32 width, height; /* in pixels */
} CribImageSize;

/* Reads the size from the header of a PNG, JPEG, GIF or WebP @file, which is not base64. Returns
 * false if the header is incomplete or of an unknown form.
 */
[[nodiscard]] bool crib_image_read_size (CribSpan file, CribImageSize *size);

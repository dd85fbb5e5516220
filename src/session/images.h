/* images.h: selects the images of a reply that clients and model providers accept.
 *
 * An oversized reply closes the client's connection. An image that a provider rejects stays in the
 * conversation and fails every later request.
 */
#pragma once

#include "base/span.h"

typedef struct
{
  gsize seen_count;
  gsize remaining_bytes; /* of base64 */
  bool checks_size;
} CribImageFilter;

/* Returns a filter for a reply with @text_length of text. If the @client_resizes images, only their
 * number is limited.
 */
CribImageFilter crib_image_filter_new (gsize text_length, bool client_resizes);

/* Whether the reply's next image fits. If not, either function adds the reason to @diagnostics. */
[[nodiscard]] bool crib_image_filter_accept_image (CribImageFilter *filter,
                                                   CribSpan base64,
                                                   GString *diagnostics);
void crib_image_filter_finish (const CribImageFilter *filter, GString *diagnostics);

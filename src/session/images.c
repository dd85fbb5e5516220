#include "session/images.h"

#include "base/image.h"
#include "session/reply-diagnostics.h"

/* The limits of Anthropic's API, which are the lowest among the large providers. */
constexpr gsize MAX_IMAGE_COUNT = 20;
constexpr gsize MAX_IMAGE_BYTES = 5 << 20; /* of base64 */
constexpr guint32 MAX_DIMENSION = 8000;

/* The stdio transport of the MCP TypeScript SDK closes when it has buffered 10 MiB. */
constexpr gsize MAX_REPLY_BYTES = 9 << 20;

/* The worst case in JSON: each character is an item of its own, and takes two units. */
constexpr gsize MAX_BYTES_PER_UTF16_UNIT = 16;

CribImageFilter
crib_image_filter_new (gsize text_length, bool client_resizes)
{
  gsize text_bytes = MIN (text_length * MAX_BYTES_PER_UTF16_UNIT, MAX_REPLY_BYTES);

  return (CribImageFilter){ .remaining_bytes = MAX_REPLY_BYTES - text_bytes,
                            .checks_size = !client_resizes };
}

/* Returns why the image cannot be in the reply, with the remedy; nullptr if it can. */
static char *
check_size (const CribImageFilter *filter, CribSpan base64)
{
  if (base64.length > MAX_IMAGE_BYTES)
    return g_strdup_printf ("it has %zu bytes of base64, and providers accept %zu. Shrink it",
                            base64.length, MAX_IMAGE_BYTES);

  g_autofree char *file = g_malloc (base64.length / 4 * 3 + 3);
  gsize length =
    g_base64_decode_step (base64.data, base64.length, (guchar *) file, &(int){ 0 }, &(guint){ 0 });
  CribImageSize size;

  if (crib_image_read_size ((CribSpan){ file, length }, &size)
      && MAX (size.width, size.height) > MAX_DIMENSION)
    return g_strdup_printf (
      "it has %ux%u pixels, and providers accept %u a side. Shrink or crop it", size.width,
      size.height, MAX_DIMENSION);
  if (base64.length > filter->remaining_bytes)
    return g_strdup_printf ("a reply holds %zu MB. Show it from another cell",
                            MAX_REPLY_BYTES >> 20);
  return nullptr;
}

bool
crib_image_filter_accept_image (CribImageFilter *filter, CribSpan base64, GString *diagnostics)
{
  if (++filter->seen_count > MAX_IMAGE_COUNT)
    return false;
  if (!filter->checks_size)
    return true;

  g_autofree char *reason = check_size (filter, base64);
  if (reason != nullptr)
    crib_diagnostics_add_line (diagnostics, "Image %zu was left out: %s.", filter->seen_count,
                               reason);
  else
    filter->remaining_bytes -= base64.length;
  return reason == nullptr;
}

void
crib_image_filter_finish (const CribImageFilter *filter, GString *diagnostics)
{
  if (filter->seen_count > MAX_IMAGE_COUNT)
    crib_diagnostics_add_line (diagnostics, "Only the first %zu of %zu images are shown.",
                               MAX_IMAGE_COUNT, filter->seen_count);
}

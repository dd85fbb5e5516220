/* The reader of image headers. */
#include "base/image.h"

int
LLVMFuzzerTestOneInput (const guint8 *data, size_t size)
{
  CribImageSize whole, prefix;
  bool has_size = crib_image_read_size ((CribSpan){ (const char *) data, size }, &whole);

  /* Bytes after the header never change the size. */
  if (crib_image_read_size ((CribSpan){ (const char *) data, size / 2 }, &prefix))
    g_assert_true (has_size && whole.width == prefix.width && whole.height == prefix.height);
  return 0;
}

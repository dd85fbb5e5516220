#include "base/image.h"

static bool
is_base64 (CribSpan text)
{
  gsize length = text.length;

  if (length % 4 != 0)
    return false;
  for (int padding = 0; padding < 2 && length > 0 && text.data[length - 1] == '='; padding++)
    length--;
  for (gsize i = 0; i < length; i++)
    if (!(g_ascii_isalnum (text.data[i]) | (text.data[i] == '+') | (text.data[i] == '/')))
      return false;
  return true;
}

const char *
crib_image_detect_mime_type (CribSpan base64)
{
  guchar start[16] = { 0 };

  if (base64.length == 0 || !is_base64 (base64))
    return nullptr;

  g_base64_decode_step (base64.data, MIN (base64.length, 16), start, &(int){ 0 }, &(guint){ 0 });
  if (memcmp (start, "\x89PNG\r\n\x1a\n", 8) == 0)
    return "image/png";
  if (memcmp (start, "\xff\xd8\xff", 3) == 0)
    return "image/jpeg";
  if (memcmp (start, "GIF8", 4) == 0)
    return "image/gif";
  if (memcmp (start, "RIFF", 4) == 0 && memcmp (start + 8, "WEBP", 4) == 0)
    return "image/webp";
  return nullptr;
}

static bool
has_bytes_at (CribSpan file, gsize offset, const char *bytes)
{
  return file.length >= offset + strlen (bytes)
         && memcmp (file.data + offset, bytes, strlen (bytes)) == 0;
}

static guint32
read_integer (CribSpan file, gsize offset, gsize byte_count, int byte_order)
{
  guint32 value = 0;

  g_assert (offset + byte_count <= file.length);
  for (gsize i = 0; i < byte_count; i++)
    value = value << 8
            | (guint8) file.data[offset + (byte_order == G_BIG_ENDIAN ? i : byte_count - 1 - i)];
  return value;
}

/* Reads a width and a height of @byte_count bytes each, which start at @offset. */
static bool
read_dimensions (CribSpan file, gsize offset, gsize byte_count, int byte_order, CribImageSize *size)
{
  if (file.length < offset + 2 * byte_count)
    return false;
  size->width = read_integer (file, offset, byte_count, byte_order);
  size->height = read_integer (file, offset + byte_count, byte_count, byte_order);
  return true;
}

/* The size is in the first start-of-frame segment: marker C0 to CF, except C4, C8 and CC. */
static bool
read_jpeg_size (CribSpan file, CribImageSize *size)
{
  for (gsize offset = 2; offset + 9 <= file.length && has_bytes_at (file, offset, "\xff");)
    {
      guint8 marker = (guint8) file.data[offset + 1];

      if ((marker & 0xf0) == 0xc0 && marker != 0xc4 && marker != 0xc8 && marker != 0xcc)
        {
          size->height = read_integer (file, offset + 5, 2, G_BIG_ENDIAN);
          size->width = read_integer (file, offset + 7, 2, G_BIG_ENDIAN);
          return true;
        }
      offset += marker == 0xff ? 1 : 2 + read_integer (file, offset + 2, 2, G_BIG_ENDIAN);
    }
  return false;
}

/* The first chunk is lossy (VP8), lossless (VP8L) or extended (VP8X). The last two store each
 * dimension minus one.
 */
static bool
read_webp_size (CribSpan file, CribImageSize *size)
{
  constexpr guint32 dimension_mask = 0x3fff;

  if (has_bytes_at (file, 12, "VP8 ") && read_dimensions (file, 26, 2, G_LITTLE_ENDIAN, size))
    *size = (CribImageSize){ size->width & dimension_mask, size->height & dimension_mask };
  else if (has_bytes_at (file, 12, "VP8X") && read_dimensions (file, 24, 3, G_LITTLE_ENDIAN, size))
    *size = (CribImageSize){ size->width + 1, size->height + 1 };
  else if (has_bytes_at (file, 12, "VP8L") && file.length >= 25)
    {
      guint32 bits = read_integer (file, 21, 4, G_LITTLE_ENDIAN);

      *size = (CribImageSize){ (bits & dimension_mask) + 1, (bits >> 14 & dimension_mask) + 1 };
    }
  else
    return false;
  return true;
}

bool
crib_image_read_size (CribSpan file, CribImageSize *size)
{
  if (has_bytes_at (file, 0, "\x89PNG"))
    return has_bytes_at (file, 12, "IHDR") && read_dimensions (file, 16, 4, G_BIG_ENDIAN, size);
  if (has_bytes_at (file, 0, "GIF8"))
    return read_dimensions (file, 6, 2, G_LITTLE_ENDIAN, size);
  if (has_bytes_at (file, 0, "\xff\xd8"))
    return read_jpeg_size (file, size);
  return has_bytes_at (file, 0, "RIFF") && read_webp_size (file, size);
}

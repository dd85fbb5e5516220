#include "session/image-files.h"

#include "base/file-cache.h"

#include <unistd.h>

constexpr gsize MAX_IMAGES_PER_CELL = 50;

static const CribFileCacheLimits limits = { 200, 256 << 20, G_TIME_SPAN_DAY };

/* The name is a hash of the content, so an image that is shown again takes no more space. */
static char *
build_path (const CribItem *image, CribSpan file)
{
  g_autofree char *hash =
    g_compute_checksum_for_data (G_CHECKSUM_SHA256, (const guchar *) file.data, file.length);

  return g_strdup_printf ("%s/toolcrib-images-%u/%.16s.%s", g_get_tmp_dir (), geteuid (), hash,
                          image->mime_type + strlen ("image/"));
}

char *
crib_image_file_save (const CribItem *image, gsize number)
{
  g_assert (image->kind == CRIB_ITEM_IMAGE && number > 0);

  if (number == MAX_IMAGES_PER_CELL + 1)
    return g_strdup_printf ("[Only a cell's first %zu images are saved]", MAX_IMAGES_PER_CELL);
  if (number > MAX_IMAGES_PER_CELL)
    return nullptr;

  g_autofree char *data = crib_span_dup (image->content);
  CribSpan file = { data };
  g_base64_decode_inplace (data, &file.length);

  g_autofree char *path = build_path (image, file);
  g_autoptr (GError) error = nullptr;
  g_autofree char *line =
    crib_file_cache_store (path, file, &limits, &error)
      ? g_strdup_printf ("[Image saved to %s (image %zu)]", path, number)
      : g_strdup_printf ("[Image %zu was not saved: %s]", number, error->message);
  return g_utf8_make_valid (line, -1);
}

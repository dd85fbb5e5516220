#include "search/semantic/bert/tensors.h"

#include "base/error.h"
#include "base/json-span.h"

#include <sys/mman.h>

static_assert (G_BYTE_ORDER == G_LITTLE_ENDIAN);

struct CribTensors
{
  GMappedFile *file;
  CribSpan header; /* JSON, preceded in the file by its 64-bit length */
  CribSpan body;
};

CribTensors *
crib_tensors_open (const char *path, GError **error)
{
  g_autoptr (GMappedFile) file = g_mapped_file_new (path, false, error);
  guint64 header_length = 0;

  if (file == nullptr)
    return nullptr;

  const char *start = g_mapped_file_get_contents (file);
  gsize length = g_mapped_file_get_length (file);
  if (length > sizeof header_length)
    memcpy (&header_length, start, sizeof header_length);
  if (header_length == 0 || header_length > length - sizeof header_length
      || header_length % sizeof (float) != 0)
    {
      crib_set_error_invalid (error, "The weights have no safetensors header");
      return nullptr;
    }

  CribTensors *tensors = g_new (CribTensors, 1);
  tensors->file = g_steal_pointer (&file);
  tensors->header = (CribSpan){ start + sizeof header_length, header_length };
  tensors->body = (CribSpan){ tensors->header.data + header_length,
                              length - sizeof header_length - header_length };
  return tensors;
}

void
crib_tensors_free (CribTensors *tensors)
{
  g_mapped_file_unref (tensors->file);
  g_free (tensors);
}

static gint64
read_offset (CribJsonSpanIter *offsets)
{
  CribSpan number;
  gint64 offset;

  return crib_json_span_next (offsets, nullptr, &number)
             && crib_json_span_get_integer (number, &offset)
           ? offset
           : -1;
}

const float *
crib_tensors_get_floats (const CribTensors *tensors,
                         const char *prefix,
                         const char *name,
                         gsize count)
{
  g_autofree char *key = g_strjoin (".", prefix, name, nullptr);
  CribSpan entry = crib_json_span_get_member (tensors->header, key);
  CribJsonSpanIter offsets =
    crib_json_span_iterate (crib_json_span_get_member (entry, "data_offsets"));
  gint64 start = read_offset (&offsets);
  gint64 end = read_offset (&offsets);

  if (!crib_json_span_equals_string (crib_json_span_get_member (entry, "dtype"), "F32") || start < 0
      || start % sizeof (float) != 0 || end != start + (gint64) (count * sizeof (float))
      || (gsize) end > tensors->body.length)
    return nullptr;
  return (const float *) (tensors->body.data + start);
}

void
crib_tensors_release_pages (CribTensors *tensors)
{
  madvise (g_mapped_file_get_contents (tensors->file), g_mapped_file_get_length (tensors->file),
           MADV_DONTNEED);
}

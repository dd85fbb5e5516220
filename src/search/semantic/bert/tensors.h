/* tensors.h: a safetensors file of 32-bit floats, mapped into memory. */
#pragma once

#include <glib.h>

typedef struct CribTensors CribTensors;

[[nodiscard]] CribTensors *crib_tensors_open (const char *path, GError **error);
void crib_tensors_free (CribTensors *tensors);

/* Returns the tensor "@prefix.@name", borrowed, or nullptr unless it has exactly @count floats. */
const float *crib_tensors_get_floats (const CribTensors *tensors,
                                      const char *prefix,
                                      const char *name,
                                      gsize count);

/* Drops the mapping's resident pages. A later access reads them from the file again. */
void crib_tensors_release_pages (CribTensors *tensors);

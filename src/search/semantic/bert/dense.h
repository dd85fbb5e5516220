/* dense.h: a fully connected layer, in 8-bit integers.
 *
 * Memory bandwidth limits a short query, and 8-bit weights are a quarter of the size of floats.
 */
#pragma once

#include <glib.h>

typedef struct CribDense CribDense;

/* Copies @biases and @weights (@output_count rows of @input_count). Fails as crib_matmul_new(). */
[[nodiscard]] CribDense *crib_dense_new (const float *weights,
                                         const float *biases,
                                         gsize input_count,
                                         gsize output_count,
                                         GError **error);
void crib_dense_free (CribDense *dense);

/* Applies the layer to each of the @row_count rows of @in, and writes the rows of @out. */
[[nodiscard]] bool crib_dense_apply (const CribDense *dense,
                                     const float *in,
                                     gsize row_count,
                                     float *out,
                                     GError **error);

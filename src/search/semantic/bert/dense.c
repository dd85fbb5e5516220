#include "search/semantic/bert/dense.h"

#include "search/semantic/bert/matmul.h"

#include <float.h>
#include <math.h>

/* Without VNNI, oneDNN adds two products in 16 bits with saturation. 2 * 255 * 64 fits. */
constexpr float MAX_WEIGHT = 64.0F;

struct CribDense
{
  gsize input_count, output_count;
  gint8 *weights; /* quantized: the real weight is this value times its row's scale */
  float *scales, *biases;
  gint32 *row_sums;   /* of `weights` */
  CribMatmul *matmul; /* borrows `weights` */
};

/* An input equals `step` * (byte - `zero`). Zero is exact, because most inputs are close to it. */
typedef struct
{
  float step;
  gint32 zero;
} Quantization;

static void
quantize_weights (CribDense *dense, gsize row_index, const float *restrict row)
{
  const gsize length = dense->input_count;
  gint8 *restrict bytes = dense->weights + row_index * length;
  float max_magnitude = FLT_EPSILON;
  gint32 sum = 0;

  for (gsize i = 0; i < length; i++)
    max_magnitude = fmaxf (max_magnitude, fabsf (row[i]));
  for (gsize i = 0; i < length; i++)
    {
      gint32 byte = (gint32) (row[i] * (MAX_WEIGHT / max_magnitude) + copysignf (0.5F, row[i]));

      bytes[i] = (gint8) byte;
      sum += byte;
    }
  dense->scales[row_index] = max_magnitude / MAX_WEIGHT;
  dense->row_sums[row_index] = sum;
}

CribDense *
crib_dense_new (const float *weights,
                const float *biases,
                gsize input_count,
                gsize output_count,
                GError **error)
{
  CribDense *dense = g_new (CribDense, 1);

  *dense = (CribDense){ input_count, output_count };
  dense->weights = g_new (gint8, input_count * output_count);
  dense->scales = g_new (float, output_count);
  dense->biases = g_memdup2 (biases, output_count * sizeof (float));
  dense->row_sums = g_new (gint32, output_count);
  for (gsize row = 0; row < output_count; row++)
    quantize_weights (dense, row, weights + row * input_count);
  dense->matmul = crib_matmul_new (dense->weights, input_count, output_count, error);
  if (dense->matmul == nullptr)
    g_clear_pointer (&dense, crib_dense_free);
  return dense;
}

void
crib_dense_free (CribDense *dense)
{
  g_clear_pointer (&dense->matmul, crib_matmul_free);
  g_free (dense->weights);
  g_free (dense->scales);
  g_free (dense->biases);
  g_free (dense->row_sums);
  g_free (dense);
}

static Quantization
quantize_inputs (const float *restrict row, gsize length, guint8 *restrict bytes)
{
  float minimum = 0, maximum = FLT_EPSILON;
  Quantization range;

  for (gsize i = 0; i < length; i++)
    {
      minimum = fminf (minimum, row[i]);
      maximum = fmaxf (maximum, row[i]);
    }
  range.step = (maximum - minimum) / (G_MAXUINT8 - 1);
  range.zero = (gint32) ceilf (-minimum / range.step);
  for (gsize i = 0; i < length; i++)
    bytes[i] = (guint8) (gint32) (row[i] / range.step + (float) range.zero + 0.5F);
  return range;
}

bool
crib_dense_apply (const CribDense *dense,
                  const float *in,
                  gsize row_count,
                  float *out,
                  GError **error)
{
  const gsize inputs = dense->input_count, outputs = dense->output_count;
  g_autofree guint8 *bytes = g_new (guint8, row_count * inputs);
  g_autofree Quantization *ranges = g_new (Quantization, row_count);
  g_autofree gint32 *products = g_new (gint32, row_count * outputs);

  for (gsize row = 0; row < row_count; row++)
    ranges[row] = quantize_inputs (in + row * inputs, inputs, bytes + row * inputs);

  if (!crib_matmul_execute (dense->matmul, bytes, row_count, products, error))
    return false;

  for (gsize row = 0; row < row_count; row++)
    for (gsize i = 0; i < outputs; i++)
      {
        gint32 product = products[row * outputs + i] - ranges[row].zero * dense->row_sums[i];

        out[row * outputs + i] =
          (float) product * ranges[row].step * dense->scales[i] + dense->biases[i];
      }
  return true;
}

/* Compares semantic_grep's vector parser with strtod(). */
#include "../../examples/semantic-grep/vector.c" /* NOLINT(bugprone-suspicious-include) */

int
LLVMFuzzerTestOneInput (const guint8 *data, size_t size)
{
  CribSpan json = { (const char *) data, size };
  gsize count = 1;

  for (gsize i = 0; i < size; i++)
    count += data[i] == ',';

  g_autofree double *values = g_new (double, count);
  if (!vector_parse (json, values, count))
    return 0;

  g_autofree char *text = crib_span_dup (json);
  g_auto (GStrv) numbers = g_strsplit_set (text, "[,", -1);
  for (gsize i = 0; i < count; i++)
    {
      double expected = g_ascii_strtod (numbers[i + 1], nullptr);

      /* Beyond these, the digits or the exponent alone may leave the range of a double. */
      if (strlen (numbers[i + 1]) < 100 && fabs (expected) > 1e-100 && fabs (expected) < 1e100)
        g_assert_cmpfloat (fabs (values[i] - expected), <=, fabs (expected) * 1e-13);
    }
  return 0;
}

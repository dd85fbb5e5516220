/* vector.h: embeddings that are serialized as JSON arrays of numbers.
 *
 * Parsing dominates the time to search an external index. This parser keeps about 15 digits, and is
 * several times faster than strtod().
 */
#pragma once

#include "base/span.h"

/* Reads exactly @count numbers into @values. Returns false if @json is anything else. */
bool vector_parse (CribSpan json, double *values, gsize count);

/* Returns 0 if either vector is zero, and a non-finite value on overflow. */
double vector_compute_cosine (const double *a, const double *b, gsize count);

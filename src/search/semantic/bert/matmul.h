/* matmul.h: multiplies 8-bit matrices with oneDNN, on the calling thread. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct CribMatmul CribMatmul;

/* @weights has @output_count rows of @input_count, and is borrowed until crib_matmul_free().
 * Returns nullptr with CRIB_ERROR_FAILED if oneDNN cannot create the primitive.
 */
CribMatmul *crib_matmul_new (const gint8 *weights,
                             gsize input_count,
                             gsize output_count,
                             GError **error);
void crib_matmul_free (CribMatmul *matmul);

/* Sets @products to @inputs times the transposed weights. Both have @row_count rows. Thread-safe.
 */
[[nodiscard]] bool crib_matmul_execute (const CribMatmul *matmul,
                                        const guint8 *inputs,
                                        gsize row_count,
                                        gint32 *products,
                                        GError **error);

G_END_DECLS

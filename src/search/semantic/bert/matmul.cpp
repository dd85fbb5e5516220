/* This file is C++ because oneDNN 2 and 3 have no common C interface to the matmul primitive. The
 * C++ interface checks every status, and throws dnnl::error.
 */
#include "search/semantic/bert/matmul.h"

#include <dnnl.hpp>

extern "C"
{
#include "base/error.h"

  /* From libgomp, whose header only GCC has. */
  void omp_set_num_threads (int thread_count);
}

using dnnl::memory;

struct CribMatmul
{
  dnnl::engine engine;
  dnnl::matmul primitive;
  memory weights;
  memory::desc scratchpad_descriptor;
  memory::dim input_count;
  memory::dim output_count;
};

namespace
{

memory::desc
describe_rows (memory::dim row_count, memory::dim column_count, memory::data_type type)
{
  return { { row_count, column_count }, type, memory::format_tag::ab };
}

/* oneDNN 2 wraps the @operands in an operation descriptor, a type that oneDNN 3 lacks. */
template <typename Primitive>
Primitive::primitive_desc
describe_primitive (const dnnl::engine &engine,
                    const dnnl::primitive_attr &attributes,
                    const auto &...operands)
{
  if constexpr (requires { typename Primitive::desc; })
    return { typename Primitive::desc (operands...), attributes, engine };
  else
    return { engine, operands..., attributes };
}

/* The setting is per thread. OpenMP's worker threads would busy-wait between calls. */
void
disable_worker_threads ()
{
  omp_set_num_threads (1);
}

} // namespace

CribMatmul *
crib_matmul_new (const gint8 *weights, gsize input_count, gsize output_count, GError **error)
{
  const auto inputs = memory::dim (input_count);
  const auto outputs = memory::dim (output_count);

  disable_worker_threads ();
  try
    {
      const dnnl::engine engine (dnnl::engine::kind::cpu, 0);
      const memory::desc transposed ({ inputs, outputs }, memory::data_type::s8,
                                     memory::format_tag::ba);
      dnnl::primitive_attr attributes;

      /* The library's own scratchpad would bind the primitive to this thread. */
      attributes.set_scratchpad_mode (dnnl::scratchpad_mode::user);

      const auto descriptor = describe_primitive<dnnl::matmul> (
        engine, attributes, describe_rows (DNNL_RUNTIME_DIM_VAL, inputs, memory::data_type::u8),
        transposed, describe_rows (DNNL_RUNTIME_DIM_VAL, outputs, memory::data_type::s32));

      return new CribMatmul{
        .engine = engine,
        .primitive = dnnl::matmul (descriptor),
        .weights = memory (transposed, engine, const_cast<gint8 *> (weights)),
        .scratchpad_descriptor = descriptor.scratchpad_desc (),
        .input_count = inputs,
        .output_count = outputs,
      };
    }
  catch (const std::exception &exception)
    {
      crib_set_error_failed (error, "oneDNN cannot create the search model's matmul: %s",
                             exception.what ());
      return nullptr;
    }
}

void
crib_matmul_free (CribMatmul *matmul)
{
  delete matmul;
}

bool
crib_matmul_execute (const CribMatmul *matmul,
                     const guint8 *inputs,
                     gsize row_count,
                     gint32 *products,
                     GError **error)
{
  const auto rows = memory::dim (row_count);

  disable_worker_threads ();
  try
    {
      const dnnl::engine &engine = matmul->engine;
      const memory source (describe_rows (rows, matmul->input_count, memory::data_type::u8), engine,
                           const_cast<guint8 *> (inputs));
      const memory destination (describe_rows (rows, matmul->output_count, memory::data_type::s32),
                                engine, products);
      const memory scratchpad (matmul->scratchpad_descriptor, engine);
      dnnl::stream stream (engine);

      matmul->primitive.execute (stream, { { DNNL_ARG_SRC, source },
                                           { DNNL_ARG_WEIGHTS, matmul->weights },
                                           { DNNL_ARG_DST, destination },
                                           { DNNL_ARG_SCRATCHPAD, scratchpad } });
      stream.wait ();
      return true;
    }
  catch (const std::exception &exception)
    {
      crib_set_error_failed (error, "oneDNN cannot execute the search model's matmul: %s",
                             exception.what ());
      return false;
    }
}

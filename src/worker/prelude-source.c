#include "worker/prelude-source.h"

static const struct
{
  const char *name;
  const guchar *source;
} modules[] = {
#include "worker/prelude-rows.inc"
};

CribSpan
crib_prelude_get_source (const char *name)
{
  for (gsize i = 0; i < G_N_ELEMENTS (modules); i++)
    if (g_str_equal (modules[i].name, name))
      return crib_span ((const char *) modules[i].source);
  g_error ("The prelude has no module %s", name);
}

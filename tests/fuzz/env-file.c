/* A dotenv file gives pairs of a name and a value, or an error. */
#include "config/env-file.h"

int
LLVMFuzzerTestOneInput (const guint8 *data, size_t size)
{
  g_autoptr (GError) error = nullptr;
  g_auto (GStrv) pairs = crib_env_file_parse ((CribSpan){ (const char *) data, size }, &error);

  g_assert_true (pairs != nullptr ? g_strv_length (pairs) % 2 == 0 : error != nullptr);
  return 0;
}

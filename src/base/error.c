#include "base/error.h"

bool
crib_set_error (GError **error, CribError code, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  g_propagate_error (error, g_error_new_valist (CRIB_ERROR, code, format, args));
  va_end (args);
  return false;
}

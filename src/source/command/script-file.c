#include "source/command/script-file.h"

#include "base/error.h"
#include "base/utf8.h"
#include "config/cached-file.h"

#include <fcntl.h>

GBytes *
crib_script_file_read (const char *path, GError **error)
{
  g_auto (CribCachedFile) file = { .path = g_strdup (path) };

  crib_cached_file_refresh (&file, AT_FDCWD);
  if (file.error_message != nullptr)
    crib_set_error_failed (error, "%s", file.error_message);
  else if (file.text == nullptr)
    crib_set_error_failed (
      error, "%s does not exist. A relative `script` starts from the TOML file's directory", path);
  else if (!crib_utf8_is_valid (crib_span_from_bytes (file.text)))
    crib_set_error_invalid (error, "%s is not UTF-8 text. Save it as UTF-8", path);
  else
    return g_steal_pointer (&file.text);
  return nullptr;
}

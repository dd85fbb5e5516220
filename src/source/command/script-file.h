/* script-file.h: reads the file that a definition's `script` names. */
#pragma once

#include <glib.h>

/* Returns valid UTF-8, or nullptr with an @error that starts with @path. */
[[nodiscard]] GBytes *crib_script_file_read (const char *path, GError **error);

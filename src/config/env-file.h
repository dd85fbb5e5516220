/* env-file.h: reads a dotenv file: `NAME=value` lines, with optional `export`, quotes and comments.
 */
#pragma once

#include "base/span.h"

/* Returns alternating names and values. Variables in a value are not expanded. The error has the
 * line number and none of the text, which could be a secret.
 */
[[nodiscard]] GStrv crib_env_file_parse (CribSpan text, GError **error);

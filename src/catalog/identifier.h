/* identifier.h: names that can follow `tools.` in JavaScript. */
#pragma once

#include <glib.h>

/* Whether @name consists of ASCII letters, digits, `_` and `$`, and does not start with a digit. */
bool crib_identifier_is_valid (const char *name);

/* Returns @name with `_` in place of each other character, and before a leading digit. */
[[nodiscard]] char *crib_identifier_from_name (const char *name);

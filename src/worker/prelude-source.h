/* prelude-source.h: the files of prelude/, which meson.build lists. */
#pragma once

#include "base/span.h"

/* Returns the NUL-terminated source of prelude/@name.js, which must exist. */
CribSpan crib_prelude_get_source (const char *name);

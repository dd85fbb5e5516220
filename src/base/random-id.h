/* random-id.h: unpredictable identifiers. */
#pragma once

#include <glib.h>

/* Returns @length lower-case letters and digits from getentropy(), with five bits each. */
[[nodiscard]] char *crib_random_id_new (gsize length);

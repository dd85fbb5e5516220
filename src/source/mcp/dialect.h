/* dialect.h: translates the spellings of other MCP clients in a server entry to toolcrib's. */
#pragma once

#include "base/json.h"

/* Returns a translated copy of the object @entry, or fails if it asks for something that toolcrib
 * cannot do. A value of the wrong type is copied for the caller to reject. No message quotes a
 * value.
 */
[[nodiscard]] json_object *crib_dialect_translate_entry (json_object *entry, GError **error);

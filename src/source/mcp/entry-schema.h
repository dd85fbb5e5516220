/* entry-schema.h: the types and permitted values of the keys of a server's entry in mcp.json. */
#pragma once

#include "base/json.h"

/* Unknown keys belong to other clients, and are accepted. No message quotes a value, which could be
 * a secret.
 */
[[nodiscard]] bool crib_entry_schema_validate (json_object *json, GError **error);

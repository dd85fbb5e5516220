/* schema-shape.h: the kind of value that a JSON Schema describes, also if it has no `type`.
 *
 * @schema may be nullptr or invalid. `$ref` and combinators such as `anyOf` are not followed.
 */
#pragma once

#include "base/json.h"

/* Whether @schema is `false`, which no value matches. */
bool crib_schema_is_false (json_object *schema);

/* Returns the borrowed schema of the members that are not in `properties`, or nullptr. */
json_object *crib_schema_find_other_members (json_object *schema);

/* Returns "object" or "array" if @schema has keywords for the contents of one; else nullptr. */
const char *crib_schema_find_structure (json_object *schema);

/* Whether `type` includes @name, or is absent and crib_schema_find_structure() returns @name. */
bool crib_schema_allows_type (json_object *schema, const char *name);

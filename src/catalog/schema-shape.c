#include "catalog/schema-shape.h"

bool
crib_schema_is_false (json_object *schema)
{
  return json_object_is_type (schema, json_type_boolean) && !json_object_get_boolean (schema);
}

json_object *
crib_schema_find_other_members (json_object *schema)
{
  json_object *patterns = crib_json_get (schema, "patternProperties", json_type_object);
  json_object *additional = json_object_object_get (schema, "additionalProperties");

  if (patterns != nullptr && json_object_object_length (patterns) == 1)
    return lh_entry_v (lh_table_head (json_object_get_object (patterns)));
  return crib_schema_is_false (additional) ? nullptr : additional;
}

const char *
crib_schema_find_structure (json_object *schema)
{
  if (json_object_object_get_ex (schema, "properties", nullptr)
      || crib_json_get_array_length (json_object_object_get (schema, "required")) > 0
      || json_object_is_type (crib_schema_find_other_members (schema), json_type_object))
    return "object";
  return json_object_object_get_ex (schema, "items", nullptr)
             || json_object_object_get_ex (schema, "prefixItems", nullptr)
           ? "array"
           : nullptr;
}

bool
crib_schema_allows_type (json_object *schema, const char *name)
{
  json_object *type = json_object_object_get (schema, "type");
  const char *single_type =
    type != nullptr ? crib_json_get_string (schema, "type") : crib_schema_find_structure (schema);

  return crib_json_contains_string (type, name) || g_strcmp0 (single_type, name) == 0;
}

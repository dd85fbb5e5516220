#include "frontend/pi/schema-compatibility.h"

#include "base/json-span.h"

constexpr gsize MAX_NAME_LENGTH = 64;

static bool check_schema (CribSpan schema);

static bool
check_name (CribSpan quoted)
{
  g_autoptr (GBytes) bytes = crib_json_span_unquote (quoted);
  CribSpan name = crib_span_from_bytes (bytes);

  for (gsize i = 0; i < name.length; i++)
    {
      char c = name.data[i];

      if (!g_ascii_isalnum (c) && c != '_' && c != '.' && c != '-')
        return false;
    }
  return name.length > 0 && name.length <= MAX_NAME_LENGTH;
}

static bool
check_properties (CribSpan properties)
{
  CribJsonSpanIter iter = crib_json_span_iterate (properties);
  CribSpan name, schema;

  while (crib_json_span_next (&iter, &name, &schema))
    if (!check_name (name) || !check_schema (schema))
      return false;
  return true;
}

static bool
check_keyword (CribSpan keyword, CribSpan value)
{
  static const char *const data_keywords[] = { "const", "enum", "default", "examples" };

  if (crib_json_span_equals_string (keyword, "properties")
      && crib_json_span_get_type (value) == CRIB_JSON_OBJECT)
    return check_properties (value);
  for (gsize i = 0; i < G_N_ELEMENTS (data_keywords); i++)
    if (crib_json_span_equals_string (keyword, data_keywords[i]))
      return true;
  return check_schema (value);
}

static bool
check_schema (CribSpan schema)
{
  CribJsonSpanIter iter = crib_json_span_iterate (schema);
  CribSpan keyword, value;

  while (crib_json_span_next (&iter, &keyword, &value))
    if (iter.is_object ? !check_keyword (keyword, value) : !check_schema (value))
      return false;
  return true;
}

bool
crib_schema_is_declarable (CribSpan schema)
{
  /* Validity bounds the depth, and so the recursion. */
  return crib_json_span_is_valid (schema) && check_schema (schema);
}

#include "catalog/argument-schema.h"

#include "base/json.h"

constexpr gsize MAX_SCHEMA_BYTES = 4 << 20;

struct CribArgumentSchema
{
  json_object *json; /* owns the strings */
  CribSchemaNode *root;
  GHashTable *nodes;          /* json_object → CribSchemaNode */
  GHashTable *property_names; /* a set */
  bool has_nested_id;         /* the base of a `$ref` may then differ from the root */
  GQueue pending;             /* json_object, whose node is not compiled yet */
};

static const struct
{
  const char *name;
  guint bit;
} type_names[] = {
  { "string", 1U << CRIB_JSON_STRING }, { "number", 1U << CRIB_JSON_NUMBER },
  { "integer", CRIB_TYPE_BIT_INTEGER }, { "boolean", 1U << CRIB_JSON_BOOLEAN },
  { "array", 1U << CRIB_JSON_ARRAY },   { "object", 1U << CRIB_JSON_OBJECT },
  { "null", 1U << CRIB_JSON_NULL },
};

const char *
crib_argument_schema_get_type_name (guint type_bit)
{
  for (gsize i = 0; i < G_N_ELEMENTS (type_names); i++)
    if (type_names[i].bit == type_bit)
      return type_names[i].name;
  return nullptr;
}

static void
node_free (gpointer data)
{
  CribSchemaNode *node = data;
  GPtrArray *arrays[] = { node->strings, node->required, node->prefix_items,
                          node->all_of,  node->any_of,   node->one_of };

  for (gsize i = 0; i < G_N_ELEMENTS (arrays); i++)
    g_clear_pointer (&arrays[i], g_ptr_array_unref);
  g_clear_pointer (&node->properties, g_hash_table_unref);
  g_free (node);
}

/* Returns nullptr unless @json is a string without NUL. */
static const char *
get_text (json_object *json)
{
  const char *text =
    json_object_is_type (json, json_type_string) ? json_object_get_string (json) : nullptr;

  return text != nullptr && strlen (text) == (gsize) json_object_get_string_len (json) ? text
                                                                                       : nullptr;
}

/* Appends @text, unless it is nullptr, to *@array, which is created on demand. */
static void
add_text (GPtrArray **array, const char *text)
{
  if (text != nullptr)
    g_ptr_array_add (*array = *array ?: g_ptr_array_new (), (gpointer) text);
}

static bool
has_keyword (json_object *json, const char *keyword)
{
  return json_object_object_get_ex (json, keyword, nullptr);
}

/* Sets `property_names` and `has_nested_id`. The parser bounds the depth of @json. */
static void
scan_document (CribArgumentSchema *schema, json_object *json, const char *keyword)
{
  for (gsize i = 0; i < crib_json_get_array_length (json); i++)
    {
      json_object *element = json_object_array_get_idx (json, i);

      if (g_str_equal (keyword, "required") && get_text (element) != nullptr)
        g_hash_table_add (schema->property_names, (gpointer) get_text (element));
      scan_document (schema, element, "");
    }
  if (!json_object_is_type (json, json_type_object))
    return;

  schema->has_nested_id |= json != schema->json && crib_json_get_string (json, "$id") != nullptr;
  json_object_object_foreach (json, key, value)
    {
      if (g_str_equal (keyword, "properties"))
        g_hash_table_add (schema->property_names, key);
      scan_document (schema, value, key);
    }
}

/* A queue replaces recursion, since a chain of references can have any length. */
static CribSchemaNode *
get_node (CribArgumentSchema *schema, json_object *json)
{
  CribSchemaNode *node = g_hash_table_lookup (schema->nodes, json);

  if (node == nullptr)
    {
      node = g_memdup2 (&(CribSchemaNode){ .types = CRIB_TYPE_BITS_ALL }, sizeof *node);
      g_hash_table_insert (schema->nodes, json, node);
      if (json_object_is_type (json, json_type_object))
        g_queue_push_tail (&schema->pending, json);
    }
  return node;
}

static GPtrArray *
get_nodes (CribArgumentSchema *schema, json_object *array)
{
  GPtrArray *nodes = crib_json_get_array_length (array) > 0 ? g_ptr_array_new () : nullptr;

  for (gsize i = 0; i < crib_json_get_array_length (array); i++)
    g_ptr_array_add (nodes, get_node (schema, json_object_array_get_idx (array, i)));
  return nodes;
}

static guint
parse_types (json_object *type)
{
  guint types = 0;

  for (gsize i = 0; i < crib_json_get_array_length (type); i++)
    types |= parse_types (json_object_array_get_idx (type, i));
  for (gsize i = 0; i < G_N_ELEMENTS (type_names); i++)
    if (g_strcmp0 (get_text (type), type_names[i].name) == 0)
      return type_names[i].bit;
  return types ?: CRIB_TYPE_BITS_ALL;
}

/* Servers fill in a default, and OpenAPI requires a read-only property only in responses. A name
 * that `properties` lacks is usually left over from a rename.
 */
static bool
may_be_omitted (const CribArgumentSchema *schema, json_object *properties, const char *name)
{
  json_object *property = json_object_object_get (properties, name);
  const char *reference = crib_json_get_string (property, "$ref");
  json_object *target =
    reference != nullptr ? crib_json_resolve_reference (schema->json, reference) : nullptr;

  return properties != nullptr
         && (property == nullptr || has_keyword (property, "default")
             || has_keyword (target, "default")
             || crib_json_get_boolean (property, "readOnly", false));
}

static bool
describes_extra_keys (json_object *json)
{
  return has_keyword (json, "propertyNames")
         || (has_keyword (json, "unevaluatedProperties")
             && crib_json_get_boolean (json, "unevaluatedProperties", true));
}

static void
compile_object_rules (CribArgumentSchema *schema, CribSchemaNode *node, json_object *json)
{
  json_object *properties = crib_json_get (json, "properties", json_type_object);
  json_object *required = json_object_object_get (json, "required");
  json_object *additional = json_object_object_get (json, "additionalProperties");

  if (properties != nullptr)
    {
      node->properties = g_hash_table_new (g_str_hash, g_str_equal);
      json_object_object_foreach (properties, name, property)
        g_hash_table_insert (node->properties, name, get_node (schema, property));
    }
  for (gsize i = 0; i < crib_json_get_array_length (required); i++)
    {
      const char *name = get_text (json_object_array_get_idx (required, i));

      if (name != nullptr && !may_be_omitted (schema, properties, name))
        add_text (&node->required, name);
    }

  if (has_keyword (json, "patternProperties")
      || (additional == nullptr && describes_extra_keys (json)))
    node->extra_keys = CRIB_EXTRA_KEYS_ALLOWED;
  else if (!crib_json_get_boolean (json, "additionalProperties", true))
    node->extra_keys = CRIB_EXTRA_KEYS_FORBIDDEN;
  else if (additional != nullptr)
    {
      node->extra_keys = CRIB_EXTRA_KEYS_ALLOWED;
      node->additional_properties = get_node (schema, additional);
    }
}

static void
compile_node (CribArgumentSchema *schema, json_object *json)
{
  CribSchemaNode *node = get_node (schema, json);
  const char *reference = crib_json_get_string (json, "$ref");
  json_object *values = json_object_object_get (json, "enum");
  json_object *items = json_object_object_get (json, "items");

  node->is_nullable =
    crib_json_get_boolean (json, "nullable", false)
    || crib_json_get_boolean (json, "x-nullable", false)
    || (has_keyword (json, "default") && !json_object_object_get (json, "default"));

  /* The drafts disagree on whether the keywords beside a `$ref` apply. */
  if (reference != nullptr)
    {
      node->all_of = g_ptr_array_new ();
      if (!schema->has_nested_id)
        g_ptr_array_add (node->all_of,
                         get_node (schema, crib_json_resolve_reference (schema->json, reference)));
      return;
    }

  node->types = parse_types (json_object_object_get (json, "type"));
  add_text (&node->strings, get_text (json_object_object_get (json, "const")));
  for (gsize i = 0; i < crib_json_get_array_length (values); i++)
    {
      json_object *value = json_object_array_get_idx (values, i);

      add_text (&node->strings, get_text (value));
      node->is_nullable |= value == nullptr;
    }
  compile_object_rules (schema, node, json);
  node->prefix_items = get_nodes (schema, json_object_object_get (json, "prefixItems") ?: items);
  node->items = json_object_is_type (items, json_type_object) ? get_node (schema, items) : nullptr;
  node->all_of = get_nodes (schema, json_object_object_get (json, "allOf"));
  node->any_of = get_nodes (schema, json_object_object_get (json, "anyOf"));
  node->one_of = get_nodes (schema, json_object_object_get (json, "oneOf"));
}

CribArgumentSchema *
crib_argument_schema_new (const char *text)
{
  CribArgumentSchema *schema = g_new0 (CribArgumentSchema, 1);

  if (text != nullptr && strlen (text) <= MAX_SCHEMA_BYTES)
    schema->json = crib_json_parse (crib_span (text), nullptr);
  schema->nodes = g_hash_table_new_full (nullptr, nullptr, nullptr, node_free);
  schema->property_names = g_hash_table_new (g_str_hash, g_str_equal);
  scan_document (schema, schema->json, "");
  schema->root = get_node (schema, schema->json);
  while (!g_queue_is_empty (&schema->pending))
    compile_node (schema, g_queue_pop_head (&schema->pending));
  return schema;
}

void
crib_argument_schema_free (CribArgumentSchema *schema)
{
  g_hash_table_unref (schema->nodes);
  g_hash_table_unref (schema->property_names);
  json_object_put (schema->json);
  g_free (schema);
}

const CribSchemaNode *
crib_argument_schema_get_root (const CribArgumentSchema *schema)
{
  return schema->root;
}

bool
crib_argument_schema_has_property (const CribArgumentSchema *schema, const char *name)
{
  return g_hash_table_contains (schema->property_names, name);
}

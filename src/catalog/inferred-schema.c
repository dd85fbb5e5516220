#include "catalog/inferred-schema.h"

#include "base/json-span.h"

static constexpr gsize MAX_SMALL_BYTES = 16 << 10;
static constexpr gsize MAX_RESULT_BYTES = 8 << 20;
static constexpr gsize MAX_NAME_BYTES = 48;
static constexpr guint MAX_LARGE_RESULTS = 2;
static constexpr guint MAX_NODES = 2000;
static constexpr guint MAX_DEPTH = 8;
static constexpr guint MAX_ELEMENTS = 20;
static constexpr guint MAX_FIELDS = 128;

/* Extends CribJsonType: an integer that the cell reads as a BigInt. */
static constexpr guint BIGINT_TYPE = CRIB_JSON_OBJECT + 1;

static const char *const type_names[] = {
  [CRIB_JSON_NULL] = "null",     [CRIB_JSON_BOOLEAN] = "boolean", [CRIB_JSON_NUMBER] = "number",
  [CRIB_JSON_STRING] = "string", [CRIB_JSON_ARRAY] = "array",     [CRIB_JSON_OBJECT] = "object",
  [BIGINT_TYPE] = "bigint",
};

/* The union of the values observed at one path. */
typedef struct Node Node;
struct Node
{
  char *name;          /* of a field */
  guint types;         /* a bit set of CribJsonType and BIGINT_TYPE */
  guint64 value_count; /* a field is optional if this is below its parent's object_count */
  guint64 object_count;
  GPtrArray *fields; /* of Node; nullptr after the objects were classified as maps */
  Node *entries;     /* the values of a map */
  Node *elements;
};

struct CribInferredSchema
{
  GPtrArray *nodes; /* owns every Node */
  Node *views[CRIB_SCHEMA_VIEW_COUNT];
  guint large_result_count;
};

static void observe_value (CribInferredSchema *inferred, Node **slot, CribSpan json, guint depth);

static void
free_node (gpointer data)
{
  Node *node = data;

  g_clear_pointer (&node->fields, g_ptr_array_unref);
  g_free (node->name);
  g_free (node);
}

CribInferredSchema *
crib_inferred_schema_new (void)
{
  CribInferredSchema *inferred = g_new0 (CribInferredSchema, 1);

  inferred->nodes = g_ptr_array_new_with_free_func (free_node);
  return inferred;
}

void
crib_inferred_schema_free (CribInferredSchema *inferred)
{
  g_ptr_array_unref (inferred->nodes);
  g_free (inferred);
}

/* Whether @name looks like an identifier, and not like an id, path, address or date. */
static bool
is_field_name (CribSpan name)
{
  guint digit_count = 0, digit_run_count = 0;

  if (name.length == 0 || name.length > MAX_NAME_BYTES || g_ascii_isdigit (name.data[0]))
    return false;
  for (gsize i = 0; i < name.length; i++)
    {
      char c = name.data[i];

      if (!g_ascii_isalnum (c) && c != '_' && c != '-' && (i > 0 || (c != '$' && c != '@')))
        return false;
      digit_count += g_ascii_isdigit (c);
      digit_run_count += g_ascii_isdigit (c) && !g_ascii_isdigit (name.data[i - 1]);
    }
  return digit_count <= 3 && digit_run_count <= 1;
}

typedef struct
{
  CribSpan name, value;
} Member;

static bool
have_same_keys (CribSpan a, CribSpan b)
{
  CribJsonSpanIter iter_a = crib_json_span_iterate (a), iter_b = crib_json_span_iterate (b);
  CribSpan key_a, key_b, value;
  guint count = 0;

  if (!iter_a.is_object || !iter_b.is_object)
    return false;
  for (; count < MAX_ELEMENTS && crib_json_span_next (&iter_a, &key_a, &value); count++)
    if (!crib_json_span_next (&iter_b, &key_b, &value) || key_a.length != key_b.length
        || memcmp (key_a.data, key_b.data, key_a.length) != 0)
      return false;
  return count > 0;
}

/* An object is a map if it has very many keys, half of them are not field names, all end in a
 * digit, or all values are objects with the same keys. */
static bool
is_map (const Member *members, guint count)
{
  guint data_key_count = 0, numbered_count = 0;
  bool is_uniform = count >= 3;

  for (guint i = 0; i < count; i++)
    {
      CribSpan name = members[i].name;

      data_key_count += !is_field_name (name);
      numbered_count += name.length > 0 && g_ascii_isdigit (name.data[name.length - 1]);
      if (i > 0 && i < MAX_ELEMENTS)
        is_uniform = is_uniform && have_same_keys (members[i - 1].value, members[i].value);
    }
  return count > MAX_FIELDS || is_uniform || (count >= 2 && numbered_count == count)
         || (data_key_count > 0 && data_key_count * 2 >= count);
}

static void
observe_field (CribInferredSchema *inferred, Node *node, const Member *member, guint depth)
{
  Node *field = nullptr;

  for (guint i = 0; field == nullptr && i < node->fields->len; i++)
    if (crib_span_equals (member->name, ((Node *) node->fields->pdata[i])->name))
      field = node->fields->pdata[i];
  observe_value (inferred, &field, member->value, depth);
  if (field == nullptr || field->name != nullptr)
    return;
  field->name = crib_span_dup (member->name);
  g_ptr_array_add (node->fields, field);
}

static void
observe_object (CribInferredSchema *inferred, Node *node, CribSpan json, guint depth)
{
  CribJsonSpanIter iter = crib_json_span_iterate (json);
  Member members[MAX_FIELDS + 1];
  guint count = 0;

  for (CribSpan key, value; count <= MAX_FIELDS && crib_json_span_next (&iter, &key, &value);)
    members[count++] = (Member){ { key.data + 1, key.length - 2 }, value };

  if (node->object_count++ == 0)
    node->fields = g_ptr_array_new ();
  if (node->fields != nullptr && (node->fields->len > MAX_FIELDS || is_map (members, count)))
    g_clear_pointer (&node->fields, g_ptr_array_unref);

  for (guint i = 0; i < count; i++)
    if (node->fields != nullptr && is_field_name (members[i].name))
      observe_field (inferred, node, &members[i], depth);
    else if (i < MAX_ELEMENTS)
      observe_value (inferred, &node->entries, members[i].value, depth);
}

static bool
is_big_integer (CribSpan number)
{
  gint64 value = 0;

  for (gsize i = 0; i < number.length; i++)
    if (!g_ascii_isdigit (number.data[i]) && (i > 0 || number.data[i] != '-'))
      return false;
  return number.length >= 16 && !crib_json_span_get_integer (number, &value);
}

/* Widens *@slot to cover @json. Creates the node if it is nullptr, unless MAX_NODES is reached. */
static void
observe_value (CribInferredSchema *inferred, Node **slot, CribSpan json, guint depth)
{
  CribJsonType type = crib_json_span_get_type (json);

  if (type == CRIB_JSON_MISSING || (*slot == nullptr && inferred->nodes->len == MAX_NODES))
    return;
  if (*slot == nullptr)
    {
      *slot = g_new0 (Node, 1);
      g_ptr_array_add (inferred->nodes, *slot);
    }

  Node *node = *slot;
  node->value_count++;
  node->types |= 1U << (type == CRIB_JSON_NUMBER && is_big_integer (json) ? BIGINT_TYPE : type);
  if (depth == MAX_DEPTH)
    return;
  if (type == CRIB_JSON_OBJECT)
    observe_object (inferred, node, json, depth + 1);
  else if (type == CRIB_JSON_ARRAY)
    {
      CribJsonSpanIter iter = crib_json_span_iterate (json);
      CribSpan element;

      for (guint i = 0; i < MAX_ELEMENTS && crib_json_span_next (&iter, nullptr, &element); i++)
        observe_value (inferred, &node->elements, element, depth + 1);
    }
}

/* Only the first member of a long text is validated, which distinguishes `[{"id":1},` from
 * `[INFO]`. */
static void
observe_text (CribInferredSchema *inferred, CribSpan text)
{
  CribJsonSpanIter iter = crib_json_span_iterate (text);
  CribSpan first;

  if (crib_json_span_next (&iter, nullptr, &first)
      && (text.length > MAX_SMALL_BYTES
            ? crib_json_span_get_type (first) != CRIB_JSON_NUMBER && crib_json_span_is_valid (first)
            : crib_json_span_is_valid (text)))
    observe_value (inferred, &inferred->views[CRIB_SCHEMA_VIEW_IN_TEXT], text, 0);
}

static void
observe_json (CribInferredSchema *inferred, CribSpan json)
{
  CribSpan parts[2], item;

  observe_value (inferred, &inferred->views[CRIB_SCHEMA_VIEW_WHOLE], json, 0);
  crib_json_span_get_members (
    json, (const char *const[]){ "structuredContent", "content", nullptr }, parts);
  observe_value (inferred, &inferred->views[CRIB_SCHEMA_VIEW_STRUCTURED], parts[0], 0);

  CribJsonSpanIter content = crib_json_span_iterate (parts[1]);
  if (parts[0].data == nullptr && crib_json_span_next (&content, nullptr, &item))
    {
      g_autoptr (GBytes) text = crib_json_span_unquote (crib_json_span_get_member (item, "text"));

      observe_text (inferred, crib_span_from_bytes (text));
    }
}

void
crib_inferred_schema_observe (CribInferredSchema *inferred, const CribValue *result)
{
  CribSpan content = crib_value_get_span (result);

  if (result->kind == CRIB_VALUE_TEXT)
    observe_value (inferred, &inferred->views[CRIB_SCHEMA_VIEW_WHOLE], crib_span ("\"\""), 0);
  if (content.length > MAX_SMALL_BYTES)
    {
      if (content.length > MAX_RESULT_BYTES || inferred->large_result_count == MAX_LARGE_RESULTS)
        return;
      inferred->large_result_count++;
    }
  if (result->kind == CRIB_VALUE_TEXT)
    observe_text (inferred, content);
  else if (result->kind == CRIB_VALUE_JSON)
    observe_json (inferred, content);
}

static json_object *
build_schema (const Node *node)
{
  if (node == nullptr)
    return nullptr;

  json_object *schema = json_object_new_object ();
  json_object *types = json_object_new_array ();
  g_autoptr (json_object) properties = json_object_new_object ();
  json_object *required = json_object_new_array ();

  for (guint type = CRIB_JSON_NULL; type <= BIGINT_TYPE; type++)
    if (node->types & (1U << type))
      json_object_array_add (types, json_object_new_string (type_names[type]));
  for (guint i = 0; node->fields != nullptr && i < node->fields->len; i++)
    {
      const Node *field = node->fields->pdata[i];

      json_object_object_add (properties, field->name, build_schema (field));
      if (field->value_count >= node->object_count)
        json_object_array_add (required, json_object_new_string (field->name));
    }
  json_object_object_add (schema, "type", types);
  json_object_object_add (schema, "items", build_schema (node->elements));
  json_object_object_add (schema, "additionalProperties", build_schema (node->entries));
  json_object_object_add (schema, "required", required);
  if (json_object_object_length (properties) > 0)
    json_object_object_add (schema, "properties", g_steal_pointer (&properties));
  return schema;
}

json_object *
crib_inferred_schema_to_json (const CribInferredSchema *inferred, CribInferredSchemaView view)
{
  return build_schema (inferred->views[view]);
}

char *
crib_inferred_schema_serialize (const CribInferredSchema *inferred)
{
  g_autoptr (json_object) views = json_object_new_array ();

  for (guint view = 0; view < CRIB_SCHEMA_VIEW_COUNT; view++)
    json_object_array_add (views, build_schema (inferred->views[view]));
  return g_strdup (json_object_to_json_string_ext (views, JSON_C_TO_STRING_PLAIN));
}

/* The inverse of build_schema(): the node of one observed value, in which optional fields count 0.
 */
static Node *
restore_node (CribInferredSchema *inferred, CribSpan schema, guint depth)
{
  if (crib_json_span_get_type (schema) != CRIB_JSON_OBJECT || depth > MAX_DEPTH
      || inferred->nodes->len == MAX_NODES)
    return nullptr;

  CribSpan types = crib_json_span_get_member (schema, "type");
  CribSpan properties = crib_json_span_get_member (schema, "properties");
  CribSpan required = crib_json_span_get_member (schema, "required");
  Node *node = g_new0 (Node, 1);

  g_ptr_array_add (inferred->nodes, node);
  for (guint type = CRIB_JSON_NULL; type <= BIGINT_TYPE; type++)
    node->types |= (guint) crib_json_span_contains_string (types, type_names[type]) << type;
  node->object_count = (node->types >> CRIB_JSON_OBJECT) & 1;
  node->elements = restore_node (inferred, crib_json_span_get_member (schema, "items"), depth + 1);
  node->entries =
    restore_node (inferred, crib_json_span_get_member (schema, "additionalProperties"), depth + 1);
  if (node->object_count == 0 || (node->entries != nullptr && properties.data == nullptr))
    return node;

  CribJsonSpanIter iter = crib_json_span_iterate (properties);
  node->fields = g_ptr_array_new ();
  for (CribSpan key, value; iter.is_object && crib_json_span_next (&iter, &key, &value);)
    {
      CribSpan name = { key.data + 1, key.length - 2 };
      Node *field = is_field_name (name) ? restore_node (inferred, value, depth + 1) : nullptr;

      if (field == nullptr)
        continue;
      field->name = crib_span_dup (name);
      field->value_count = crib_json_span_contains_string (required, field->name);
      g_ptr_array_add (node->fields, field);
    }
  return node;
}

CribInferredSchema *
crib_inferred_schema_deserialize (CribSpan json)
{
  CribInferredSchema *inferred = crib_inferred_schema_new ();
  CribJsonSpanIter iter = crib_json_span_iterate (json);
  CribSpan schema;

  for (guint view = 0;
       view < CRIB_SCHEMA_VIEW_COUNT && crib_json_span_next (&iter, nullptr, &schema); view++)
    inferred->views[view] = restore_node (inferred, schema, 0);
  return inferred;
}

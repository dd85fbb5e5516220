#include "mcp/protocol/header.h"

#include "base/error.h"
#include "base/json-span.h"

#define BASE64_PREFIX "=?base64?"
#define BASE64_SUFFIX "?="
#define ANNOTATION "x-mcp-header"

constexpr guint MAX_DEPTH = 64;

static bool
has_base64_wrapper (CribSpan text)
{
  return text.length >= strlen (BASE64_PREFIX BASE64_SUFFIX)
         && crib_span_has_prefix (text, BASE64_PREFIX)
         && crib_span_has_suffix (text, BASE64_SUFFIX);
}

static bool
is_printable (CribSpan text)
{
  for (gsize i = 0; i < text.length; i++)
    if (!g_ascii_isprint (text.data[i]) && text.data[i] != '\t')
      return false;
  return true;
}

char *
crib_mcp_header_encode (CribSpan text)
{
  if (text.length > 0 && is_printable (text) && !has_base64_wrapper (text)
      && !g_ascii_isspace (text.data[0]) && !g_ascii_isspace (text.data[text.length - 1]))
    return crib_span_dup (text);

  g_autofree char *base64 = g_base64_encode ((const guchar *) text.data, text.length);
  return g_strconcat (BASE64_PREFIX, base64, BASE64_SUFFIX, nullptr);
}

GBytes *
crib_mcp_header_decode (const char *value)
{
  CribSpan text = crib_span (value);

  if (!has_base64_wrapper (text))
    return is_printable (text) ? g_bytes_new (text.data, text.length) : nullptr;

  /* g_base64_decode() skips invalid characters, so a round trip validates the input. */
  g_autofree char *base64 =
    g_strndup (value + strlen (BASE64_PREFIX), text.length - strlen (BASE64_PREFIX BASE64_SUFFIX));
  gsize length = 0;
  g_autofree guchar *bytes = g_base64_decode (base64, &length);
  g_autofree char *reencoded = g_base64_encode (bytes, length);
  return g_str_equal (base64, reencoded) ? g_bytes_new (bytes, length) : nullptr;
}

bool
crib_mcp_header_is_name (const char *name)
{
  const char *token_characters = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "!#$%&'*+-.^_`|~";

  return name[0] != '\0' && name[strspn (name, token_characters)] == '\0';
}

static char *
encode_argument (CribSpan json)
{
  g_autoptr (GBytes) text = crib_json_span_unquote (json);
  CribJsonType type = crib_json_span_get_type (json);
  gint64 integer;

  if (text != nullptr)
    return crib_mcp_header_encode (crib_span_from_bytes (text));
  if (crib_json_span_get_integer (json, &integer))
    return g_strdup_printf ("%" G_GINT64_FORMAT, integer);
  return type == CRIB_JSON_BOOLEAN || type == CRIB_JSON_NUMBER ? crib_span_dup (json) : nullptr;
}

typedef struct
{
  CribSpan schema;
  CribSpan argument; /* the value that the schema describes */
  guint depth;
  bool is_reachable; /* from the root through `properties` alone */
} SchemaNode;

static bool
add_header (GHashTable *headers, SchemaNode node, CribSpan annotation, GError **error)
{
  g_autofree char *suffix = crib_json_span_dup_string (annotation);
  CribSpan type = crib_json_span_get_member (node.schema, "type");

  if (!node.is_reachable || node.depth == 0)
    return crib_set_error_invalid (
      error,
      ANNOTATION " is only valid on a property that is is_reachable through `properties` alone");
  if (suffix == nullptr || !crib_mcp_header_is_name (suffix))
    return crib_set_error_invalid (error, ANNOTATION " must be the name of an HTTP header");
  if (!crib_json_span_equals_string (type, "string")
      && !crib_json_span_equals_string (type, "integer")
      && !crib_json_span_equals_string (type, "boolean"))
    return crib_set_error_invalid (
      error, ANNOTATION " \"%s\" must annotate a string, integer or boolean", suffix);
  if (!g_hash_table_insert (headers, g_strconcat ("Mcp-Param-", suffix, nullptr),
                            encode_argument (node.argument)))
    return crib_set_error_invalid (error, ANNOTATION " \"%s\" is used twice", suffix);
  return true;
}

static bool visit_schema (GHashTable *headers, SchemaNode node, GError **error);

/* Visits the subschemas in @value, if @keyword is an applicator. */
static bool
visit_keyword (GHashTable *headers,
               SchemaNode node,
               CribSpan keyword,
               CribSpan value,
               GError **error)
{
  static const char *const collection_keywords[] = {
    "properties",
    "patternProperties",
    "dependentSchemas",
    "$defs",
    "definitions",
    "prefixItems",
    "oneOf",
    "anyOf",
    "allOf",
    nullptr,
  };
  static const char *const schema_keywords[] = {
    "items",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "unevaluatedItems",
    "propertyNames",
    "not",
    "if",
    "then",
    "else",
    nullptr,
  };
  bool is_single = crib_json_span_equals_any (keyword, schema_keywords);

  if (is_single && crib_json_span_get_type (value) == CRIB_JSON_OBJECT)
    return visit_schema (headers, (SchemaNode){ .schema = value, .depth = node.depth + 1 }, error);
  if (!is_single && !crib_json_span_equals_any (keyword, collection_keywords))
    return true;

  bool is_reachable = node.is_reachable && crib_json_span_equals_string (keyword, "properties");
  CribJsonSpanIter iter = crib_json_span_iterate (value);
  for (CribSpan key, schema; crib_json_span_next (&iter, &key, &schema);)
    {
      if (memmem (schema.data, schema.length, ANNOTATION, strlen (ANNOTATION)) == nullptr)
        continue;

      g_autofree char *name = crib_json_span_dup_string (key);
      CribSpan argument =
        name != nullptr ? crib_json_span_get_member (node.argument, name) : CRIB_SPAN_NONE;
      if (!visit_schema (headers, (SchemaNode){ schema, argument, node.depth + 1, is_reachable },
                         error))
        return false;
    }
  return true;
}

static bool
visit_schema (GHashTable *headers, SchemaNode node, GError **error)
{
  CribJsonSpanIter iter = crib_json_span_iterate (node.schema);

  if (!iter.is_object
      || !memmem (node.schema.data, node.schema.length, ANNOTATION, strlen (ANNOTATION)))
    return true;
  if (node.depth > MAX_DEPTH)
    return crib_set_error_invalid (error, ANNOTATION " is nested more than %u levels deep",
                                   MAX_DEPTH);
  for (CribSpan key, value; crib_json_span_next (&iter, &key, &value);)
    if (!(crib_json_span_equals_string (key, ANNOTATION)
            ? add_header (headers, node, value, error)
            : visit_keyword (headers, node, key, value, error)))
      return false;
  return true;
}

static guint
hash_name (gconstpointer name)
{
  g_autofree char *lower = g_ascii_strdown (name, -1);

  return g_str_hash (lower);
}

static gboolean
is_same_name (gconstpointer a, gconstpointer b)
{
  return g_ascii_strcasecmp (a, b) == 0;
}

GHashTable *
crib_mcp_header_get_params (CribSpan schema, CribSpan arguments, GError **error)
{
  g_autoptr (GHashTable) headers = g_hash_table_new_full (hash_name, is_same_name, g_free, g_free);

  if (!visit_schema (headers, (SchemaNode){ schema, arguments, 0, true }, error))
    return nullptr;
  return g_steal_pointer (&headers);
}

CribSpan
crib_mcp_header_get_name_param (const char *method, CribSpan params)
{
  if (g_strcmp0 (method, "resources/read") == 0)
    return crib_json_span_get_member (params, "uri");
  if (g_strcmp0 (method, "tools/call") == 0 || g_strcmp0 (method, "prompts/get") == 0)
    return crib_json_span_get_member (params, "name");
  if (g_strv_contains ((const char *[]){ "tasks/get", "tasks/update", "tasks/cancel", nullptr },
                       method ?: ""))
    return crib_json_span_get_member (params, "taskId");
  return CRIB_SPAN_NONE;
}

GHashTable *
crib_mcp_header_new_name_table (const char *method, CribSpan params)
{
  g_autoptr (GBytes) name =
    crib_json_span_unquote (crib_mcp_header_get_name_param (method, params));

  if (name == nullptr)
    return nullptr;

  GHashTable *headers = g_hash_table_new_full (g_str_hash, g_str_equal, nullptr, g_free);
  g_hash_table_insert (headers, (char *) CRIB_MCP_HEADER_NAME,
                       crib_mcp_header_encode (crib_span_from_bytes (name)));
  return headers;
}

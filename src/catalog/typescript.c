#include "catalog/typescript.h"

#include "catalog/comment.h"
#include "catalog/identifier.h"
#include "catalog/schema-shape.h"

static constexpr gsize MAX_SCHEMA_BYTES = 4 << 20;
static constexpr gsize MAX_OUTPUT_BYTES = 512 << 10;
static constexpr gsize MAX_NAME_BYTES = 64;
static constexpr guint MAX_DEPTH = 40;

#define UNKNOWN "unknown"
#define OMITTED_TYPE "/* too large to show */ " UNKNOWN
#define UNION_SEPARATOR " | "

/* How much an abridged type shows. */
typedef struct
{
  guint required_comment_bytes, optional_comment_bytes;
  guint required_depth, optional_depth; /* the levels of objects whose members are shown */
  guint union_member_count;
  guint optional_member_count, nested_optional_member_count; /* for each object */
} Detail;

/* In descending order. Many tools wrap their parameters in one optional `body`, so the second level
 * of members outlasts all comments.
 */
static const Detail detail_levels[] = {
  { G_MAXINT, G_MAXINT, MAX_DEPTH, MAX_DEPTH, G_MAXINT, G_MAXINT, G_MAXINT },
  { 240, 160, 6, 4, 32, G_MAXINT, G_MAXINT },
  { 160, 100, 4, 2, 24, G_MAXINT, G_MAXINT },
  { 100, 60, 3, 2, 12, G_MAXINT, G_MAXINT },
  { 100, 0, 4, 3, 12, G_MAXINT, G_MAXINT },
  { 100, 0, 3, 2, 12, G_MAXINT, G_MAXINT },
  { 0, 0, 3, 2, 8, G_MAXINT, G_MAXINT },
  { 0, 0, 2, 2, 4, G_MAXINT, 32 },
  { 0, 0, 2, 2, 4, G_MAXINT, 16 },
  { 0, 0, 2, 2, 2, G_MAXINT, 8 },
  { 0, 0, 2, 1, 4, G_MAXINT, 8 },
  { 0, 0, 2, 1, 4, 16, 8 },
  { 0, 0, 2, 1, 4, 8, 4 },
  { 0, 0, 1, 1, 4, 4, 0 },
  { 0, 0, 1, 1, 2, 0, 0 },
};

struct CribTypescript
{
  GString *aliases;
  GHashTable *names; /* the set of alias names in use; owns them */
  gssize budget;     /* approximate */

  /* State for the schema being converted. */
  json_object *root;
  GHashTable *alias_by_target; /* the target of a `$ref` -> its alias */
  GQueue pending;              /* targets whose alias is not written yet */
  guint depth, indent;

  /* State for an abridged type. `alias_by_target` then is the set of targets being inlined. */
  const Detail *detail; /* nullptr for a complete type */
  bool is_optional;     /* within an optional member */
  CribOmissions omissions;
};

static char *format_type (CribTypescript *ts, json_object *schema);

CribTypescript *
crib_typescript_new (void)
{
  static const char *const reserved_names[] = { "Array", "CallToolResult", "Promise", "Record" };
  CribTypescript *ts = g_new0 (CribTypescript, 1);

  ts->aliases = g_string_new (nullptr);
  ts->names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr);
  ts->alias_by_target = g_hash_table_new (nullptr, nullptr);
  ts->budget = MAX_OUTPUT_BYTES;
  for (gsize i = 0; i < G_N_ELEMENTS (reserved_names); i++)
    g_hash_table_add (ts->names, g_strdup (reserved_names[i]));
  return ts;
}

void
crib_typescript_free (CribTypescript *ts)
{
  g_string_free (ts->aliases, true);
  g_hash_table_unref (ts->names);
  g_hash_table_unref (ts->alias_by_target);
  g_free (ts);
}

const char *
crib_typescript_get_aliases (CribTypescript *ts)
{
  return ts->aliases->str;
}

static char *
format_comment (CribTypescript *ts, json_object *schema)
{
  gsize max_bytes = ts->detail == nullptr ? G_MAXSIZE
                    : ts->is_optional     ? ts->detail->optional_comment_bytes
                                          : ts->detail->required_comment_bytes;
  char *comment = crib_comment_from_schema (schema, max_bytes, &ts->omissions.has_comments);

  ts->budget -= (gssize) strlen (comment);
  return comment;
}

static char *
format_annotated_type (CribTypescript *ts, json_object *schema)
{
  g_autofree char *comment = format_comment (ts, schema);
  g_autofree char *type = format_type (ts, schema);

  return crib_comment_annotate_type (type, comment);
}

/* Any JSON value is also a TypeScript type, once the line separators are escaped. */
static char *
format_literal (CribTypescript *ts, json_object *value)
{
  g_autofree char *valid = g_utf8_make_valid (crib_json_print (value), -1);
  GString *literal = g_string_new (valid);

  g_string_replace (literal, "\u2028", "\\u2028", 0);
  g_string_replace (literal, "\u2029", "\\u2029", 0);
  ts->budget -= (gssize) literal->len + 3;
  return g_string_free (literal, false);
}

typedef char *(*FormatFunc) (CribTypescript *ts, json_object *value);

/* Returns the rendered elements of @array joined by @separator, or nullptr if it has none. */
static char *
join_types (CribTypescript *ts,
            json_object *array,
            FormatFunc format_element,
            const char *separator)
{
  if (crib_json_get_array_length (array) == 0)
    return nullptr;

  GString *list = g_string_new (nullptr);
  bool may_abridge = ts->detail != nullptr && g_str_equal (separator, UNION_SEPARATOR);
  g_autofree char *previous = nullptr;
  bool is_full = false;
  for (gsize i = 0; i < crib_json_get_array_length (array) && !is_full; i++)
    {
      if (may_abridge && i == ts->detail->union_member_count)
        {
          g_string_append_printf (list, " /* or %zu more */",
                                  crib_json_get_array_length (array) - i);
          ts->omissions.has_types = true;
          break;
        }
      is_full = ts->budget < 0;

      char *type = is_full ? g_strdup (OMITTED_TYPE)
                           : format_element (ts, json_object_array_get_idx (array, i));
      if (!may_abridge || g_strcmp0 (type, previous) != 0)
        g_string_append_printf (list, "%s%s", i > 0 ? separator : "", type);
      g_free (previous);
      previous = type;
    }
  return g_string_free (list, false);
}

/* Returns a unique alias from the last segment of @pointer, capitalized so that it is not a
 * keyword. */
static const char *
choose_alias_name (CribTypescript *ts, const char *pointer)
{
  const char *last_slash = strrchr (pointer, '/');
  g_autofree char *start =
    g_strndup (last_slash != nullptr ? last_slash + 1 : "Root", MAX_NAME_BYTES);
  char *name = crib_identifier_from_name (start);

  name[0] = g_ascii_toupper (name[0]);
  for (guint n = g_hash_table_size (ts->names); g_hash_table_contains (ts->names, name); n++)
    {
      g_autofree char *previous = name;

      name = g_strdup_printf ("%s_%u", previous, n);
    }
  g_hash_table_add (ts->names, name);
  return name;
}

static char *
inline_reference (CribTypescript *ts, json_object *target)
{
  if (!g_hash_table_add (ts->alias_by_target, target))
    {
      ts->omissions.has_types = true;
      return g_strdup ("/* recursive */ " UNKNOWN);
    }

  char *type = format_type (ts, target);
  g_hash_table_remove (ts->alias_by_target, target);
  return type;
}

static char *
resolve_reference (CribTypescript *ts, const char *reference)
{
  json_object *target = crib_json_resolve_reference (ts->root, reference);

  ts->budget -= ts->detail == nullptr ? (gssize) strlen (reference) : 0;
  if (target == nullptr)
    {
      g_autofree char *comment = g_strconcat ("not in this schema: ", reference, nullptr);

      return crib_comment_annotate_type (UNKNOWN, comment);
    }
  if (ts->detail != nullptr)
    return inline_reference (ts, target);
  if (!g_hash_table_contains (ts->alias_by_target, target))
    {
      g_hash_table_insert (ts->alias_by_target, target,
                           (gpointer) choose_alias_name (ts, reference));
      g_queue_push_tail (&ts->pending, target);
    }
  return g_strdup (g_hash_table_lookup (ts->alias_by_target, target));
}

static char *
format_array (CribTypescript *ts, json_object *schema)
{
  json_object *items = json_object_object_get (schema, "items");
  json_object *prefix = json_object_object_get (schema, "prefixItems");
  g_autofree char *tuple = join_types (ts, prefix ?: items, format_annotated_type, ", ");

  if (tuple != nullptr && !json_object_is_type (items, json_type_object))
    return g_strdup_printf ("[%s]", tuple);

  g_autofree char *item = format_annotated_type (ts, items);
  if (tuple != nullptr)
    return g_strdup_printf ("[%s, ...Array<%s>]", tuple, item);
  return g_strdup_printf (crib_identifier_is_valid (item) ? "%s[]" : "Array<%s>", item);
}

/* An object's members in both layouts, since the layout is chosen after the last member. */
typedef struct
{
  GString *line, *block;
  bool needs_block;
  guint optional_count;
} Members;

static void
add_member (CribTypescript *ts, Members *members, const char *key, json_object *schema)
{
  g_autofree char *comment = format_comment (ts, schema);
  g_autofree char *type = format_type (ts, schema);
  bool is_multiline = strchr (type, '\n') != nullptr;
  int indent = (int) ts->indent * 2;

  ts->budget -= (gssize) strlen (key) + indent;
  members->needs_block = members->needs_block || is_multiline || *comment != '\0';
  g_string_append_printf (members->line, "%s %s: %s", members->line->len > 0 ? ";" : "", key, type);
  if (is_multiline && *comment != '\0')
    g_string_append_printf (members->block, "%*s// %s\n", indent, "", comment);
  g_string_append_printf (members->block, "%*s%s: %s;", indent, "", key, type);
  if (!is_multiline && *comment != '\0')
    g_string_append_printf (members->block, " // %s", comment);
  g_string_append_c (members->block, '\n');
}

static guint
count_omitted_members (CribTypescript *ts, const Members *members)
{
  guint max_count = ts->detail == nullptr ? G_MAXUINT
                    : ts->indent > 1      ? ts->detail->nested_optional_member_count
                                          : ts->detail->optional_member_count;

  return members->optional_count - MIN (members->optional_count, max_count);
}

static void
add_property (CribTypescript *ts,
              Members *members,
              const char *name,
              bool is_required,
              json_object *schema)
{
  bool was_optional = ts->is_optional;

  members->optional_count += !is_required;
  if (ts->budget < 0 || (!is_required && count_omitted_members (ts, members) > 0))
    return;

  g_autoptr (json_object) string = json_object_new_string (name);
  g_autofree char *property_name =
    crib_identifier_is_valid (name) ? g_strdup (name) : format_literal (ts, string);
  g_autofree char *key = g_strconcat (property_name, is_required ? "" : "?", nullptr);
  ts->is_optional = was_optional || !is_required;
  add_member (ts, members, key, schema);
  ts->is_optional = was_optional;
}

/* A name in `required` but not in `properties` also becomes a member. */
static void
add_properties (CribTypescript *ts, Members *members, json_object *schema)
{
  json_object *properties = crib_json_get (schema, "properties", json_type_object);
  json_object *required = json_object_object_get (schema, "required");
  g_autoptr (GHashTable) is_required = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GPtrArray) undescribed = g_ptr_array_new ();

  for (gsize i = 0; i < crib_json_get_array_length (required); i++)
    {
      json_object *element = json_object_array_get_idx (required, i);
      char *name = (char *) json_object_get_string (element);

      if (json_object_is_type (element, json_type_string) && g_hash_table_add (is_required, name)
          && !json_object_object_get_ex (properties, name, nullptr))
        g_ptr_array_add (undescribed, name);
    }
  if (properties != nullptr)
    {
      json_object_object_foreach (properties, name, property)
        if (ts->detail == nullptr || g_hash_table_contains (is_required, name))
          add_property (ts, members, name, g_hash_table_contains (is_required, name), property);
    }
  for (guint i = 0; i < undescribed->len; i++)
    add_property (ts, members, undescribed->pdata[i], true, nullptr);
  if (properties != nullptr && ts->detail != nullptr)
    {
      json_object_object_foreach (properties, name, property)
        if (!g_hash_table_contains (is_required, name))
          add_property (ts, members, name, false, property);
    }
}

static char *
format_object (CribTypescript *ts, json_object *schema)
{
  g_autoptr (GString) line = g_string_new (nullptr);
  g_autoptr (GString) block = g_string_new (nullptr);
  Members members = { .line = line, .block = block };
  json_object *others = crib_schema_find_other_members (schema);

  if (ts->detail != nullptr && json_object_object_get (schema, "properties") != nullptr
      && ts->indent >= (ts->is_optional ? ts->detail->optional_depth : ts->detail->required_depth))
    {
      ts->omissions.has_types = true;
      return g_strdup ("object");
    }

  ts->indent++;
  add_properties (ts, &members, schema);
  if (ts->budget < 0 || (line->len > 0 && others != nullptr))
    add_member (ts, &members, "[key: string]", others);
  if (count_omitted_members (ts, &members) > 0)
    {
      g_autofree char *note =
        g_strdup_printf ("/* %u more optional */", count_omitted_members (ts, &members));

      g_string_append_printf (line, " %s", note);
      g_string_append_printf (block, "%*s%s\n", (int) ts->indent * 2, "", note);
      ts->omissions.has_types = true;
    }
  ts->indent--;

  if (members.needs_block)
    return g_strdup_printf ("{\n%s%*s}", block->str, (int) ts->indent * 2, "");
  if (line->len > 0)
    return g_strdup_printf ("{%s }", line->str);
  if (others == nullptr && json_object_object_get (schema, "properties") != nullptr)
    return g_strdup ("{}");

  g_autofree char *value = format_annotated_type (ts, others);
  return g_strdup_printf ("Record<string, %s>", value);
}

/* Returns the union of the types that the `type` keyword allows. */
static char *
format_basic_type (CribTypescript *ts, json_object *schema)
{
  static const char *const names[] = { "string", "number", "bigint", "boolean",
                                       "array",  "object", "null" };
  g_autoptr (GPtrArray) types = g_ptr_array_new_null_terminated (1, g_free, true);

  for (const char *const *name = names; name < names + G_N_ELEMENTS (names); name++)
    if (crib_schema_allows_type (schema, *name)
        || (g_str_equal (*name, "number") && crib_schema_allows_type (schema, "integer")))
      g_ptr_array_add (types, g_str_equal (*name, "array")    ? format_array (ts, schema)
                              : g_str_equal (*name, "object") ? format_object (ts, schema)
                                                              : g_strdup (*name));
  return types->len > 0 ? g_strjoinv (" | ", (char **) types->pdata) : g_strdup (UNKNOWN);
}

/* Takes ownership of @type, which may be nullptr. */
static void
add_part (GPtrArray *parts, char *type)
{
  if (type != nullptr && !g_str_equal (type, UNKNOWN))
    g_ptr_array_add (parts, type);
  else
    g_free (type);
}

/* A value must satisfy every keyword, so the result is the intersection of their types. */
static char *
format_intersection (CribTypescript *ts, json_object *schema)
{
  g_autoptr (GPtrArray) parts = g_ptr_array_new_with_free_func (g_free);
  const char *reference = crib_json_get_string (schema, "$ref");
  json_object *all = json_object_object_get (schema, "allOf");

  if (crib_schema_find_structure (schema) != nullptr)
    add_part (parts, format_basic_type (ts, schema));
  if (reference != nullptr)
    add_part (parts, resolve_reference (ts, reference));
  add_part (parts, join_types (ts, json_object_object_get (schema, "oneOf"), format_annotated_type,
                               UNION_SEPARATOR));
  add_part (parts, join_types (ts, json_object_object_get (schema, "anyOf"), format_annotated_type,
                               UNION_SEPARATOR));
  for (gsize i = 0; i < crib_json_get_array_length (all) && ts->budget >= 0; i++)
    add_part (parts, format_annotated_type (ts, json_object_array_get_idx (all, i)));

  if (parts->len == 0)
    return format_basic_type (ts, schema);

  GString *type = g_string_new (nullptr);
  for (guint i = 0; i < parts->len; i++)
    {
      const char *part = parts->pdata[i];
      bool is_wrapped = parts->len > 1 && strstr (part, " | ") != nullptr;

      g_string_append (type, i > 0 ? " & " : "");
      g_string_append_printf (type, is_wrapped ? "(%s)" : "%s", part);
    }
  return g_string_free (type, false);
}

static char *
format_type (CribTypescript *ts, json_object *schema)
{
  ts->budget -= (gssize) sizeof UNKNOWN;
  if (ts->budget < 0 || ts->depth == MAX_DEPTH)
    return g_strdup (OMITTED_TYPE);
  if (crib_schema_is_false (schema))
    return g_strdup ("never");
  if (json_object_object_get_ex (schema, "const", nullptr))
    return format_literal (ts, json_object_object_get (schema, "const"));

  ts->depth++;
  g_autofree char *type =
    join_types (ts, json_object_object_get (schema, "enum"), format_literal, UNION_SEPARATOR);
  if (type == nullptr)
    type = format_intersection (ts, schema);
  ts->depth--;
  return g_strconcat (type, crib_json_get_boolean (schema, "nullable", false) ? " | null" : "",
                      nullptr);
}

char *
crib_typescript_from_schema (CribTypescript *ts, json_object *schema)
{
  ts->root = schema;
  char *type = format_annotated_type (ts, schema);

  for (json_object *target; (target = g_queue_pop_head (&ts->pending)) != nullptr;)
    {
      const char *name = g_hash_table_lookup (ts->alias_by_target, target);
      g_autofree char *body = format_annotated_type (ts, target);

      g_string_append_printf (ts->aliases, "type %s = %s;\n", name, body);
    }
  g_hash_table_remove_all (ts->alias_by_target);
  return type;
}

char *
crib_typescript_abridge_schema (json_object *schema, gsize max_bytes, CribOmissions *omissions)
{
  for (gsize i = 0; i < G_N_ELEMENTS (detail_levels); i++)
    {
      g_autoptr (CribTypescript) ts = crib_typescript_new ();

      /* The budget overestimates the output. It only ends a hopeless attempt early. */
      ts->budget = (gssize) MIN (max_bytes, MAX_OUTPUT_BYTES) * 8;
      ts->detail = &detail_levels[i];

      g_autofree char *type = crib_typescript_from_schema (ts, schema);
      if (ts->budget >= 0 && strlen (type) <= max_bytes)
        {
          omissions->has_comments |= ts->omissions.has_comments;
          omissions->has_types |= ts->omissions.has_types;
          return g_steal_pointer (&type);
        }
    }
  omissions->has_types = true;
  return g_strdup (UNKNOWN);
}

char *
crib_typescript_from_text (CribTypescript *ts, const char *schema)
{
  g_autoptr (GError) error = nullptr;

  if (strlen (schema) > MAX_SCHEMA_BYTES)
    return g_strdup (OMITTED_TYPE);

  g_autoptr (json_object) parsed = crib_json_parse (crib_span (schema), &error);
  if (json_object_is_type (parsed, json_type_object)
      || json_object_is_type (parsed, json_type_boolean))
    return crib_typescript_from_schema (ts, parsed);

  g_autofree char *comment = g_strconcat (
    "broken schema: ", error != nullptr ? error->message : "it is not an object", nullptr);
  return crib_comment_annotate_type (UNKNOWN, comment);
}

#include "catalog/argument-check.h"

#include "base/argument.h"
#include "base/utf8.h"
#include "catalog/argument-schema.h"

#include <math.h>

constexpr guint MAX_DEPTH = 64;
constexpr guint MAX_ALL_OF_DEPTH = 3; /* of the search for a schema that allows extra keys */
constexpr guint MAX_MESSAGES = 5;
constexpr guint MAX_LISTED_VALUES = 12;
constexpr gsize MAX_QUOTED_BYTES = 100;

/* The budget counts scanned bytes, and this many for each value and each comparison of names. */
constexpr gssize STEP_COST = 32;
constexpr gssize BASE_BUDGET = 1 << 20;
constexpr gssize BUDGET_PER_INPUT_BYTE = 3;

/* The location of a value, as a list on the stack. The root is nullptr. */
typedef struct Path
{
  const struct Path *parent;
  const char *key; /* nullptr for an array's element */
  guint index;
} Path;

typedef struct
{
  const CribArgumentSchema *schema;
  CribCoercion coercion;
  gssize budget;
  guint depth;
  const char *open_object; /* the JSON of an object for which a schema allows extra keys */
  bool is_silent;          /* while the branches of a union are compared */
  guint error_count;       /* including the silent ones */
  guint message_count;
  GString *messages;
} Check;

static void check_value (Check *check,
                         const CribSchemaNode *node,
                         CribSpan value,
                         const Path *path);

/* A long text is omitted as a whole, since the redactor might not recognize a part of a secret. */
static void
append_name (GString *out, const char *name)
{
  crib_utf8_append_preview (out, crib_span (strlen (name) <= MAX_QUOTED_BYTES ? name : "…"),
                            MAX_QUOTED_BYTES);
}

static void
append_path (GString *out, const Path *path)
{
  if (path == nullptr)
    {
      g_string_append (out, "args");
      return;
    }
  append_path (out, path->parent);
  if (path->key == nullptr)
    g_string_append_printf (out, "[%u]", path->index);
  else
    append_name (g_string_append_c (out, '.'), path->key);
}

/* Counts an error. Returns the messages for the caller to complete the sentence, or nullptr. */
static GString *
begin_error (Check *check, const Path *path)
{
  check->error_count++;
  if (check->is_silent || check->message_count++ >= MAX_MESSAGES)
    return nullptr;
  check->messages =
    check->messages != nullptr ? g_string_append_c (check->messages, ' ') : g_string_new (nullptr);
  append_path (check->messages, path);
  return check->messages;
}

/* As begin_error(), for an error that CRIB_COERCION_ANY could repair. */
static GString *
begin_value_error (Check *check, const Path *path)
{
  return check->coercion != CRIB_COERCION_ANY ? begin_error (check, path) : nullptr;
}

static bool
has_budget (Check *check, gsize scanned_bytes)
{
  check->budget -= STEP_COST + (gssize) scanned_bytes;
  return check->budget >= 0;
}

static bool
is_convertible (guint types, CribSpan value)
{
  bool is_string = crib_json_span_get_type (value) == CRIB_JSON_STRING;

  if (crib_argument_is_omitted (value))
    return false;
  if ((types & 1U << CRIB_JSON_BOOLEAN) != 0 && crib_argument_read_boolean (value, &(bool){}))
    return true;
  if (!is_string)
    return false;
  if ((types & (1U << CRIB_JSON_NUMBER | CRIB_TYPE_BIT_INTEGER)) != 0
      && crib_argument_read_number (value, &(double){}))
    return true;

  g_autoptr (GBytes) text = crib_json_span_unquote (value);
  return (types & 1U << crib_json_span_get_type (crib_span_from_bytes (text))) != 0
         && crib_json_span_is_valid (crib_span_from_bytes (text));
}

static bool
has_valid_type (Check *check, const CribSchemaNode *node, CribSpan value)
{
  CribJsonType type = crib_json_span_get_type (value);

  if ((node->types & 1U << type) != 0 || (type == CRIB_JSON_NULL && node->is_nullable))
    return true;
  if (!has_budget (check, type < CRIB_JSON_ARRAY ? value.length : 0))
    return true;
  if (type == CRIB_JSON_NUMBER && (node->types & CRIB_TYPE_BIT_INTEGER) != 0)
    {
      g_autofree char *digits = crib_span_dup (value);
      double number = g_ascii_strtod (digits, nullptr);

      return number == trunc (number);
    }
  return check->coercion != CRIB_COERCION_NONE && is_convertible (node->types, value);
}

static void
report_type_error (Check *check, guint types, CribSpan value, const Path *path)
{
  GString *out = begin_value_error (check, path);
  const char *separator = " must be of type ";

  if (out == nullptr)
    return;
  for (guint bit = CRIB_TYPE_BIT_INTEGER; bit > 1U << CRIB_JSON_MISSING; bit >>= 1)
    if ((types & bit) != 0)
      {
        g_string_append_printf (out, "%s%s", separator, crib_argument_schema_get_type_name (bit));
        separator = " or ";
      }
  g_string_append_printf (
    out, ", not %s.", crib_argument_schema_get_type_name (1U << crib_json_span_get_type (value)));
}

/* Returns nullptr if @json contains NUL, which no name or value in a CribSchemaNode does. */
static char *
dup_text (CribSpan json)
{
  if (memchr (json.data, '\\', json.length) == nullptr)
    return g_utf8_make_valid (json.data + 1, (gssize) json.length - 2);

  g_autofree char *text = crib_json_span_dup_string (json);
  return text != nullptr && crib_json_span_equals_string (json, text) ? g_steal_pointer (&text)
                                                                      : nullptr;
}

static void
check_string (Check *check, const GPtrArray *strings, CribSpan value, const Path *path)
{
  g_autofree char *text =
    has_budget (check, value.length + strings->len) ? dup_text (value) : nullptr;
  auto compare = check->coercion == CRIB_COERCION_NONE ? strcmp : g_ascii_strcasecmp;

  for (guint i = 0; i < strings->len; i++)
    if (text == nullptr || compare (text, strings->pdata[i]) == 0)
      return;

  GString *out = begin_value_error (check, path);
  if (out == nullptr)
    return;
  for (guint i = 0; i < MIN (strings->len, MAX_LISTED_VALUES); i++)
    {
      append_name (g_string_append (out, i == 0 ? " must be \"" : " or \""), strings->pdata[i]);
      g_string_append_c (out, '"');
    }
  if (strings->len > MAX_LISTED_VALUES)
    g_string_append_printf (out, " or one of %u more", strings->len - MAX_LISTED_VALUES);
  g_string_append_c (out, '.');
}

/* Whether the names differ only in case, underscores and hyphens. A leading underscore is
 * significant: `_id` and `id` are distinct fields in many APIs.
 */
static bool
is_same_word (const char *first, const char *second)
{
  if ((*first == '_') != (*second == '_'))
    return false;
  for (;; first++, second++)
    {
      first += strspn (first, "_-");
      second += strspn (second, "_-");
      if (*first == '\0' || g_ascii_tolower (*first) != g_ascii_tolower (*second))
        return *first == *second;
    }
}

/* Returns the property of @node that @key misspells, if @object lacks it, or else nullptr. */
static const char *
find_intended_key (Check *check, const CribSchemaNode *node, CribSpan object, const char *key)
{
  GHashTableIter iter;
  gpointer name;

  if (node->properties == nullptr)
    return nullptr;
  g_hash_table_iter_init (&iter, node->properties);
  while (g_hash_table_iter_next (&iter, &name, nullptr) && has_budget (check, 0))
    if (is_same_word (key, name) && has_budget (check, object.length)
        && crib_json_span_get_member (object, name).data == nullptr)
      return name;
  return nullptr;
}

/* Returns the property that the key of @path misspells, or nullptr. */
static const char *
check_extra_key (Check *check, const CribSchemaNode *node, CribSpan object, const Path *path)
{
  bool is_declared = crib_argument_schema_has_property (check->schema, path->key);
  bool is_forbidden = node->extra_keys == CRIB_EXTRA_KEYS_FORBIDDEN;

  /* Another part of the schema may apply to the same object, and declare or allow the key. */
  if (!is_forbidden && (is_declared || check->open_object == object.data))
    return nullptr;

  const char *intended = find_intended_key (check, node, object, path->key);
  GString *out = intended != nullptr ? begin_error (check, path)
                 : is_forbidden      ? begin_value_error (check, path)
                                     : nullptr;

  if (out != nullptr)
    {
      g_string_append (out, intended != nullptr ? " is unknown: write " : " is unknown");
      append_name (out, intended ?: "");
      g_string_append_c (out, '.');
    }
  return intended;
}

/* Returns whether @name was among @names. Either may be nullptr. */
static bool
remove_name (GPtrArray *names, const char *name)
{
  guint index = 0;
  bool was_found = false;

  for (; names != nullptr && name != nullptr
         && g_ptr_array_find_with_equal_func (names, name, g_str_equal, &index);
       was_found = true)
    g_ptr_array_remove_index (names, index);
  return was_found;
}

static bool
has_object_rules (const CribSchemaNode *node)
{
  return node->properties != nullptr || node->required != nullptr
         || node->additional_properties != nullptr;
}

/* Whether @node, or a schema that it includes by `allOf` or `$ref`, explicitly allows extra keys.
 */
static bool
allows_extra_keys (Check *check, const CribSchemaNode *node, guint depth)
{
  guint count = node->all_of != nullptr && depth < MAX_ALL_OF_DEPTH ? node->all_of->len : 0;

  for (guint i = 0; i < count && has_budget (check, 0); i++)
    if (allows_extra_keys (check, node->all_of->pdata[i], depth + 1))
      return true;
  return node->extra_keys == CRIB_EXTRA_KEYS_ALLOWED;
}

static void
check_object (Check *check, const CribSchemaNode *node, CribSpan object, const Path *path)
{
  g_autoptr (GPtrArray) missing =
    node->required != nullptr ? g_ptr_array_copy (node->required, nullptr, nullptr) : nullptr;
  CribJsonSpanIter iter = crib_json_span_iterate (object);
  CribSpan quoted_key, value;

  while (crib_json_span_next (&iter, &quoted_key, &value))
    {
      /* A large member may have used up the budget, so the required keys get a second one. */
      if (!has_budget (check, missing != nullptr ? missing->len : 0)
          && (missing == nullptr || missing->len == 0 || check->budget < -BASE_BUDGET))
        return;

      g_autofree char *key = dup_text (quoted_key);
      if (key == nullptr)
        continue;

      Path member_path = { path, key };
      const CribSchemaNode *member =
        node->properties != nullptr ? g_hash_table_lookup (node->properties, key) : nullptr;
      bool is_required = remove_name (missing, key);

      /* Models send null for an optional key that they omit, and most servers accept that. */
      if (!is_required && crib_json_span_get_type (value) == CRIB_JSON_NULL)
        continue;
      if (member != nullptr || node->additional_properties != nullptr)
        check_value (check, member ?: node->additional_properties, value, &member_path);
      else if (node->extra_keys != CRIB_EXTRA_KEYS_ALLOWED)
        remove_name (missing, check_extra_key (check, node, object, &member_path));
    }
  for (guint i = 0; missing != nullptr && i < missing->len; i++)
    {
      GString *out = begin_value_error (check, &(Path){ path, missing->pdata[i] });

      if (out != nullptr)
        g_string_append (out, " is required.");
    }
}

static void
check_array (Check *check, const CribSchemaNode *node, CribSpan array, const Path *path)
{
  guint prefix_length = node->prefix_items != nullptr ? node->prefix_items->len : 0;
  CribJsonSpanIter iter = crib_json_span_iterate (array);
  CribSpan value;

  for (guint i = 0; (i < prefix_length || node->items != nullptr) && check->budget >= 0
                    && crib_json_span_next (&iter, nullptr, &value);
       i++)
    check_value (check, i < prefix_length ? node->prefix_items->pdata[i] : node->items, value,
                 &(Path){ path, nullptr, i });
}

/* One valid branch is enough, for `oneOf` too. Else it reports the errors of the closest branch. */
static void
check_union (Check *check, const GPtrArray *branches, CribSpan value, const Path *path)
{
  const CribSchemaNode *closest = nullptr;
  guint min_error_count = G_MAXUINT, types = 0;

  for (guint i = 0; i < branches->len && min_error_count > 0; i++)
    {
      const CribSchemaNode *branch = branches->pdata[i];
      Check trial = *check;

      types |= branch->types;
      trial.is_silent = true;
      trial.error_count = 0;
      if (has_valid_type (&trial, branch, value))
        {
          check_value (&trial, branch, value, path);
          closest = trial.error_count < min_error_count ? branch : closest;
          min_error_count = MIN (min_error_count, trial.error_count);
        }
      check->budget = trial.budget;
    }
  if (closest == nullptr)
    report_type_error (check, types, value, path);
  else if (check->is_silent)
    check->error_count += min_error_count;
  else if (min_error_count > 0)
    check_value (check, closest, value, path);
}

static void
check_value (Check *check, const CribSchemaNode *node, CribSpan value, const Path *path)
{
  CribJsonType type = crib_json_span_get_type (value);

  if (check->depth == MAX_DEPTH || !has_budget (check, 0)
      || (type == CRIB_JSON_NULL && node->is_nullable))
    return;
  if (!has_valid_type (check, node, value))
    {
      report_type_error (check, node->types, value, path);
      return;
    }

  const char *outer_open_object = check->open_object;
  if (type == CRIB_JSON_OBJECT && allows_extra_keys (check, node, 0))
    check->open_object = value.data;
  check->depth++;
  if (type == CRIB_JSON_STRING && node->strings != nullptr && (node->types & 1U << type) != 0)
    check_string (check, node->strings, value, path);
  else if (type == CRIB_JSON_OBJECT && has_object_rules (node) && has_budget (check, value.length))
    check_object (check, node, value, path);
  else if (type == CRIB_JSON_ARRAY && (node->items != nullptr || node->prefix_items != nullptr)
           && has_budget (check, value.length))
    check_array (check, node, value, path);
  for (guint i = 0; node->all_of != nullptr && i < node->all_of->len && check->budget >= 0; i++)
    check_value (check, node->all_of->pdata[i], value, path);
  if (node->any_of != nullptr)
    check_union (check, node->any_of, value, path);
  if (node->one_of != nullptr)
    check_union (check, node->one_of, value, path);
  check->depth--;
  check->open_object = outer_open_object;
}

static char *
check_json (const CribArgumentSchema *schema, CribSpan json, CribCoercion coercion)
{
  Check check = { schema, coercion, BASE_BUDGET + BUDGET_PER_INPUT_BYTE * (gssize) json.length };

  check_value (&check, crib_argument_schema_get_root (schema), json, nullptr);
  if (check.message_count > MAX_MESSAGES)
    g_string_append_printf (check.messages, " (%u more)", check.message_count - MAX_MESSAGES);
  return check.messages != nullptr ? g_string_free (check.messages, false) : nullptr;
}

char *
crib_argument_check_input (CribTool *tool, const CribValue *input, CribCoercion coercion)
{
  if (tool->parameters == nullptr)
    return nullptr;

  const CribArgumentSchema *schema = crib_tool_get_argument_schema (tool);
  CribSpan json = crib_value_get_span (input);
  bool is_omitted = json.length == 0 || crib_span_equals (json, "null");

  if (input->kind == CRIB_VALUE_JSON && !is_omitted)
    return check_json (schema, json, coercion);

  /* A string is valid as itself, and a source may read it as an object. So may it `undefined`. */
  g_autoptr (GString) literal = g_string_new (nullptr);
  crib_value_append_json (literal, input);

  g_autofree char *errors =
    check_json (schema, crib_span_from_gstring (literal), CRIB_COERCION_NONE);
  if (errors == nullptr)
    return nullptr;
  if (is_omitted)
    return check_json (schema, crib_span ("{}"), coercion);
  if (crib_json_span_get_type (json) == CRIB_JSON_OBJECT && crib_json_span_is_valid (json))
    return check_json (schema, json, coercion);
  return coercion != CRIB_COERCION_ANY ? g_steal_pointer (&errors) : nullptr;
}

static bool
has_required_keys (const CribSchemaNode *node, CribSpan object)
{
  for (guint i = 0; node->required != nullptr && i < node->required->len; i++)
    if (crib_json_span_get_member (object, node->required->pdata[i]).data == nullptr)
      return false;
  return true;
}

char *
crib_argument_check_list_undeclared (CribTool *tool, const CribValue *input)
{
  if (tool->parameters == nullptr || input->kind != CRIB_VALUE_JSON)
    return nullptr;

  const CribArgumentSchema *schema = crib_tool_get_argument_schema (tool);
  const CribSchemaNode *root = crib_argument_schema_get_root (schema);
  CribSpan object = crib_value_get_span (input), quoted_key, value;
  CribJsonSpanIter iter = crib_json_span_iterate (object);
  g_autoptr (GString) keys = nullptr;
  guint key_count = 0;

  if (!iter.is_object || root->properties == nullptr || root->extra_keys == CRIB_EXTRA_KEYS_ALLOWED)
    return nullptr;
  while (key_count < MAX_MESSAGES && crib_json_span_next (&iter, &quoted_key, &value))
    {
      g_autofree char *key = dup_text (quoted_key);

      if (key == nullptr || crib_json_span_get_type (value) == CRIB_JSON_NULL
          || crib_argument_schema_has_property (schema, key))
        continue;
      keys = key_count++ > 0 ? g_string_append (keys, ", ") : g_string_new (nullptr);
      append_path (keys, &(Path){ nullptr, key });
    }

  /* A tool that succeeds without a required key accepts another form, as Pi's edit does. */
  if (keys == nullptr || !has_required_keys (root, object))
    return nullptr;
  return g_string_free (g_steal_pointer (&keys), false);
}

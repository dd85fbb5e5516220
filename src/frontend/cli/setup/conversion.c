#include "frontend/cli/setup/conversion.h"

#include "base/error.h"

typedef struct
{
  const CribDialect *dialect;
  json_object *source, *result, *variables;
  bool is_value; /* toolcrib has escapes only in the values of `env` and `headers` */
  GError *error; /* the first one */
} Conversion;

#define REJECT(conversion, ...)                                                                    \
  crib_set_error_failed ((conversion)->error == nullptr ? &(conversion)->error : nullptr,          \
                         __VA_ARGS__)

static char *
dup_group (const GMatchInfo *match, const char *name)
{
  char *text = g_match_info_fetch_named (match, name);

  if (text != nullptr && text[0] == '\0')
    g_clear_pointer (&text, g_free);
  return text;
}

static void
append_reference (Conversion *conversion, const GMatchInfo *match, GString *out)
{
  g_autofree char *name = dup_group (match, "name") ?: g_strdup ("HOME");
  g_autofree char *fallback = dup_group (match, "default");
  json_object *env = json_object_object_get (conversion->source, "env")
                       ?: json_object_object_get (conversion->source, "environment");
  const char *own_value = crib_json_get_string (env, name);
  bool is_kept = conversion->dialect->keeps_unset_variables;

  /* In an argument, toolcrib leaves a variable of the entry's own to the program. */
  if (!conversion->is_value && own_value != nullptr
      && (!is_kept || g_getenv (name) != nullptr || strchr (own_value, '$') != nullptr))
    REJECT (conversion, "it both sets %s and has it in an argument", name);
  crib_document_add_string (conversion->variables, name);

  /* Without a default, toolcrib refuses to start a server whose value has an empty variable. */
  g_string_append_printf (out, "${%s%s}", name,
                          fallback
                            ?: is_kept && !conversion->is_value ? ""
                                                                : ":-");
}

static gboolean
convert_match (const GMatchInfo *match, GString *out, gpointer data)
{
  Conversion *conversion = data;
  g_autofree char *text = g_match_info_fetch (match, 0);
  g_autofree char *unsupported = dup_group (match, "unsupported");
  g_autofree char *reference = dup_group (match, "reference");

  if (unsupported != nullptr)
    REJECT (conversion, "only %s can resolve its %s", conversion->dialect->title, text);
  else if (reference != nullptr)
    append_reference (conversion, match, out);
  else if (conversion->is_value)
    g_string_append_printf (out, "$%s", text);
  else
    REJECT (conversion, "its command has a literal %s, which toolcrib would expand", text);
  return false;
}

static bool
is_number (json_object *value)
{
  return json_object_is_type (value, json_type_int)
         || json_object_is_type (value, json_type_double);
}

/* Converts each string in @value. */
static json_object *
convert_strings (Conversion *conversion, json_object *value)
{
  if (json_object_is_type (value, json_type_array))
    {
      json_object *array = json_object_new_array ();

      for (gsize i = 0; i < json_object_array_length (value); i++)
        json_object_array_add (array,
                               convert_strings (conversion, json_object_array_get_idx (value, i)));
      return array;
    }
  if (json_object_is_type (value, json_type_object))
    {
      json_object *object = json_object_new_object ();

      json_object_object_foreach (value, name, member)
        json_object_object_add (object, name, convert_strings (conversion, member));
      return object;
    }
  if (!json_object_is_type (value, json_type_string)
      && !(conversion->is_value && is_number (value)))
    return json_object_get (value);

  g_autofree char *pattern = g_strdup_printf ("(?<unsupported>%s)|(?<reference>%s)|%s",
                                              conversion->dialect->unsupported_pattern ?: "(?!)",
                                              conversion->dialect->variable_pattern ?: "(?!)",
                                              conversion->is_value ? "\\$|^!" : "\\$\\{|^~(?=/|$)");
  g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_DUPNAMES | G_REGEX_RAW, 0, nullptr);
  g_autofree char *text = g_regex_replace_eval (regex, json_object_get_string (value), -1, 0, 0,
                                                convert_match, conversion, nullptr);
  return json_object_new_string (text);
}

/* Returns the borrowed object @name of the result, which several keys may add to. */
static json_object *
ensure_object (Conversion *conversion, const char *name)
{
  if (json_object_object_get (conversion->result, name) == nullptr)
    json_object_object_add (conversion->result, name, json_object_new_object ());
  return json_object_object_get (conversion->result, name);
}

static void
add_header_variable (Conversion *conversion,
                     const char *header,
                     const char *variable,
                     bool is_bearer)
{
  g_autofree char *value = g_strdup_printf (is_bearer ? "Bearer ${%s}" : "${%s:-}", variable);

  crib_document_add_string (conversion->variables, variable);
  crib_json_set_string (ensure_object (conversion, "headers"), header, value);
}

static void
add_inherited_variables (Conversion *conversion, json_object *names)
{
  json_object *inherited = json_object_object_get (conversion->result, "inheritEnv");

  for (gsize i = 0; inherited != nullptr && i < json_object_array_length (names); i++)
    {
      json_object *element = json_object_array_get_idx (names, i);
      const char *name =
        crib_json_get_string (element, "name") ?: crib_document_get_element (names, i);

      if (!g_str_equal (crib_json_get_string (element, "source") ?: "local", "local"))
        REJECT (conversion, "its variable %s is not from this machine", name);
      crib_document_add_string (inherited, name);
      crib_document_add_string (conversion->variables, name);
    }
}

/* Returns false if @value does not have the type that @mapping needs. */
static bool
convert_key (Conversion *conversion, const CribKeyMapping *mapping, json_object *value)
{
  const char *target = mapping->target ?: mapping->name;
  const char *text = json_object_get_string (value) ?: "";
  g_auto (GStrv) names = crib_document_list_names (value);
  json_object *result = conversion->result;

  conversion->is_value = mapping->kind == CRIB_KEY_VALUES;
  switch (mapping->kind)
    {
    case CRIB_KEY_IGNORED:
    case CRIB_KEY_RULE:
      return true;
    case CRIB_KEY_COPIED:
      json_object_object_add (result, target, json_object_get (value));
      return true;
    case CRIB_KEY_WORDS:
      json_object_object_add (result, target, convert_strings (conversion, value));
      return true;
    case CRIB_KEY_TYPE:
      if (!g_str_equal (text, "local") && !g_str_equal (text, "remote"))
        crib_json_set_string (result, target, text);
      return true;
    case CRIB_KEY_VALUES:
      for (GStrv name = names; *name != nullptr; name++)
        json_object_object_add (
          ensure_object (conversion, target), *name,
          convert_strings (conversion, json_object_object_get (value, *name)));
      return json_object_is_type (value, json_type_object);
    case CRIB_KEY_ARGV:
      if (crib_json_get_array_length (value) == 0)
        return false;
      value = convert_strings (conversion, value);
      json_object_object_add (result, "command",
                              json_object_get (json_object_array_get_idx (value, 0)));
      json_object_array_del_idx (value, 0, 1);
      json_object_object_add (result, "args", value);
      return true;
    case CRIB_KEY_MILLISECONDS:
      if (json_object_is_type (value, json_type_object))
        value = json_object_object_get (value, "execution");
      if (is_number (value))
        json_object_object_add (result, target,
                                json_object_new_double (json_object_get_double (value) / 1000));
      return value == nullptr || is_number (value);
    case CRIB_KEY_VARIABLE_NAMES:
      if (!json_object_is_type (value, json_type_array))
        return false;
      add_inherited_variables (conversion, value);
      return true;
    case CRIB_KEY_HEADER_VARIABLES:
      for (GStrv name = names; *name != nullptr; name++)
        add_header_variable (conversion, *name, crib_json_get_string (value, *name) ?: "", false);
      return json_object_is_type (value, json_type_object);
    case CRIB_KEY_BEARER_VARIABLE:
      add_header_variable (conversion, "Authorization", text, true);
      return json_object_is_type (value, json_type_string);
    default:
      g_assert_not_reached ();
    }
}

static void
add_defaults (Conversion *conversion)
{
  const CribDialect *dialect = conversion->dialect;

  if (dialect->default_timeout_seconds > 0)
    json_object_object_add (conversion->result, "tool_timeout_sec",
                            json_object_new_double (dialect->default_timeout_seconds));
  if (dialect->inherited_variables == nullptr
      || json_object_object_get (conversion->source, "command") == nullptr)
    return;

  json_object *inherited = json_object_new_array ();
  for (const char *const *glob = dialect->inherited_variables; *glob != nullptr; glob++)
    crib_document_add_string (inherited, *glob);
  json_object_object_add (conversion->result, "inheritEnv", inherited);
}

json_object *
crib_setup_convert_entry (const CribDialect *dialect,
                          json_object *entry,
                          json_object *variables,
                          GError **error)
{
  g_autoptr (json_object) result = json_object_new_object ();
  g_auto (GStrv) keys = crib_document_list_names (entry);
  Conversion conversion = { dialect, entry, result, variables };

  add_defaults (&conversion);
  for (GStrv key = keys; *key != nullptr; key++)
    {
      const CribKeyMapping *mapping = crib_dialect_find_key (dialect, *key);

      if (mapping == nullptr)
        REJECT (&conversion, "toolcrib has no equivalent of its key \"%s\"", *key);
      else if (!convert_key (&conversion, mapping, json_object_object_get (entry, *key)))
        REJECT (&conversion, "its key \"%s\" has the wrong type", *key);
    }
  if (conversion.error == nullptr)
    return g_steal_pointer (&result);
  g_propagate_error (error, conversion.error);
  return nullptr;
}

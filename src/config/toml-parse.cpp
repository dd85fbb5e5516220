#include "config/toml-parse.h"

#include <cmath>

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

namespace
{

json_object *convert (const toml::node &node);

json_object *
convert_content (const toml::node &node)
{
  if (const auto *table = node.as_table ())
    {
      json_object *object = json_object_new_object ();

      /* json-c would cut a key at NUL, and so turn it into another. */
      for (const auto &[key, value] : *table)
        {
          g_autofree char *name = g_utf8_make_valid (key.data (), gssize (key.length ()));
          json_object_object_add (object, name, convert (value));
        }
      return object;
    }
  if (const auto *array = node.as_array ())
    {
      json_object *elements = json_object_new_array ();

      for (const auto &element : *array)
        json_object_array_add (elements, convert (element));
      return elements;
    }
  if (const auto *string = node.as_string ())
    return json_object_new_string_len (string->get ().data (), int (string->get ().length ()));
  if (const auto *integer = node.as_integer ())
    return json_object_new_int64 (integer->get ());
  if (const auto *boolean = node.as_boolean ())
    return json_object_new_boolean (json_bool (boolean->get ()));

  double number = node.value_or (HUGE_VAL);
  return json_object_new_double (std::isnan (number) ? HUGE_VAL : number);
}

json_object *
convert (const toml::node &node)
{
  json_object *value = convert_content (node);
  const toml::source_region &region = node.source ();
  auto *place = g_new (CribTomlPlace, 1);

  *place = {
    { region.begin.line, region.begin.column },
    { region.end.line, region.end.column },
    gboolean (node.is_table () && node.as_table ()->is_inline ()),
  };
  json_object_set_userdata (value, place, json_object_free_userdata);
  return value;
}

} // namespace

json_object *
crib_toml_parse_tree (const char *text, gsize length, guint *line, char **cause)
{
  toml::parse_result result = toml::parse (std::string_view (text, length));

  if (result)
    return convert (result.table ());

  std::string_view description = result.error ().description ();
  *line = result.error ().source ().begin.line;
  *cause = g_utf8_make_valid (description.data (), gssize (description.length ()));
  return nullptr;
}

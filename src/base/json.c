#include "base/json.h"

#include "base/error.h"
#include "base/utf8.h"

constexpr int MAX_DEPTH = 256;

G_DEFINE_AUTOPTR_CLEANUP_FUNC (json_tokener, json_tokener_free)

static guint
get_line_number (CribSpan text, gsize offset)
{
  guint line = 1;

  for (gsize i = 0; i < MIN (offset, text.length); i++)
    line += text.data[i] == '\n';
  return line;
}

static bool
is_after_comma (CribSpan text, gsize offset)
{
  while (offset > 0 && g_ascii_isspace (text.data[offset - 1]))
    offset--;
  return offset > 0 && text.data[offset - 1] == ',';
}

/* json-c reports comments and trailing commas, which are common, only as "unexpected". */
static const char *
describe_parse_error (enum json_tokener_error parse_error, CribSpan text, gsize offset)
{
  char next[3] = { 0 };

  if (parse_error == json_tokener_success)
    return "a value other than null expected";
  if (offset < text.length)
    memcpy (next, text.data + offset, MIN (text.length - offset, sizeof next - 1));
  if (g_str_equal (next, "//") || g_str_equal (next, "/*"))
    return "JSON allows no comments: remove this one";
  if ((next[0] == '}' || next[0] == ']') && is_after_comma (text, offset))
    return "JSON allows no comma before a closing bracket: remove it";
  if (next[0] == '\'')
    return "JSON allows no single quotes: use double quotes";
  if (parse_error == json_tokener_error_parse_string && offset < text.length
      && (guchar) next[0] < ' ')
    return "a JSON string allows no line break or tab: close the quote, or write \\n or \\t";
  return json_tokener_error_desc (parse_error);
}

static json_object *
parse_with_flags (CribSpan text, int flags, GError **error)
{
  g_autoptr (json_tokener) tokener = json_tokener_new_ex (MAX_DEPTH);
  json_tokener_set_flags (tokener, flags);

  g_autoptr (json_object) value =
    json_tokener_parse_ex (tokener, text.data != nullptr ? text.data : "", (int) text.length);
  gsize parsed = json_tokener_get_parse_end (tokener);
  if (json_tokener_get_error (tokener) == json_tokener_continue)
    value = json_tokener_parse_ex (tokener, "", 1); /* NUL marks the end of input */

  enum json_tokener_error parse_error = json_tokener_get_error (tokener);
  if (parse_error == json_tokener_success && parsed < text.length)
    parse_error = json_tokener_error_parse_unexpected;
  if (parse_error != json_tokener_success || value == nullptr)
    {
      crib_set_error_invalid (error, "line %u: %s", get_line_number (text, parsed),
                              describe_parse_error (parse_error, text, parsed));
      return nullptr;
    }
  return g_steal_pointer (&value);
}

/* Returns a copy of @text with `?` for each non-ASCII byte, or nullptr if it has none. Like such a
 * byte, `?` is valid JSON only as an unescaped character of a string.
 */
static char *
mask_non_ascii (CribSpan text)
{
  char *masked = nullptr;

  for (gsize i = 0; i < text.length; i++)
    if ((guchar) text.data[i] >= 0x80)
      {
        if (masked == nullptr)
          masked = g_memdup2 (text.data, text.length);
        masked[i] = '?';
      }
  return masked;
}

json_object *
crib_json_parse (CribSpan text, GError **error)
{
  text = crib_utf8_skip_bom (text);
  if (text.length >= G_MAXINT)
    {
      crib_set_error_invalid (error, "the JSON text is larger than 2 GB");
      return nullptr;
    }

  g_autofree char *masked = mask_non_ascii (text);
  if (masked == nullptr)
    return parse_with_flags (text, JSON_TOKENER_STRICT, error);

  /* The strict mode of json-c 0.18 rejects non-ASCII bytes, so it only checks the syntax. */
  g_autoptr (json_object) masked_value =
    parse_with_flags ((CribSpan){ masked, text.length }, JSON_TOKENER_STRICT, error);
  if (masked_value == nullptr)
    return nullptr;
  return parse_with_flags (text, JSON_TOKENER_VALIDATE_UTF8, error);
}

json_object *
crib_json_load (const char *path, GError **error)
{
  g_autofree char *text = nullptr;
  gsize length = 0;
  json_object *value = nullptr;

  if (g_file_get_contents (path, &text, &length, error))
    value = crib_json_parse ((CribSpan){ text, length }, error);
  if (value == nullptr)
    g_prefix_error (error, "%s: ", path);
  return value;
}

json_object *
crib_json_get (json_object *object, const char *name, json_type type)
{
  json_object *member = json_object_object_get (object, name);

  return json_object_is_type (member, type) ? member : nullptr;
}

const char *
crib_json_get_string (json_object *object, const char *name)
{
  return json_object_get_string (crib_json_get (object, name, json_type_string));
}

bool
crib_json_get_boolean (json_object *object, const char *name, bool fallback)
{
  json_object *member = crib_json_get (object, name, json_type_boolean);

  return member != nullptr ? json_object_get_boolean (member) : fallback;
}

gsize
crib_json_get_array_length (json_object *value)
{
  return json_object_is_type (value, json_type_array) ? json_object_array_length (value) : 0;
}

bool
crib_json_contains_string (json_object *array, const char *text)
{
  for (gsize i = 0; i < crib_json_get_array_length (array); i++)
    if (g_strcmp0 (json_object_get_string (json_object_array_get_idx (array, i)), text) == 0)
      return true;
  return false;
}

json_object *
crib_json_resolve_reference (json_object *root, const char *reference)
{
  g_autofree char *pointer =
    *reference == '#' ? g_uri_unescape_string (reference + 1, nullptr) : nullptr;
  json_object *target = nullptr;

  return pointer != nullptr && json_pointer_get (root, pointer, &target) == 0 ? target : nullptr;
}

void
crib_json_set_string (json_object *object, const char *name, const char *text)
{
  if (text != nullptr)
    json_object_object_add (object, name, json_object_new_string (text));
}

const char *
crib_json_print (json_object *value)
{
  return json_object_to_json_string_ext (value, JSON_C_TO_STRING_NOSLASHESCAPE);
}

const char *
crib_json_print_pretty (json_object *value)
{
  return json_object_to_json_string_ext (
    value, JSON_C_TO_STRING_NOSLASHESCAPE | JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED);
}

#include "common/result.h"

#include "base/utf8.h"
#include "common/tool.h"

#include <json_visit.h>

constexpr gsize TRUNCATION_NOTICE_BYTES = 512;

gsize
result_get_length (json_object *array)
{
  return array != nullptr ? json_object_array_length (array) : 0;
}

void
result_set_integer (json_object *object, const char *name, gint64 value)
{
  json_object_object_add (object, name, json_object_new_int64 (value));
}

void
result_set_boolean (json_object *object, const char *name, bool value)
{
  json_object_object_add (object, name, json_object_new_boolean (value));
}

json_object *
result_add_object (json_object *object, const char *name)
{
  json_object *member = json_object_new_object ();

  json_object_object_add (object, name, member);
  return member;
}

json_object *
result_add_array (json_object *object, const char *name)
{
  json_object *member = json_object_new_array ();

  json_object_object_add (object, name, member);
  return member;
}

void
result_copy_member (json_object *destination, json_object *source, const char *name)
{
  json_object *member = nullptr;

  if (json_object_object_get_ex (source, name, &member))
    json_object_object_add (destination, name, json_object_get (member));
}

typedef struct
{
  gsize max_string_length, max_item_count;
} Limits;

static int
apply_limits (json_object *value,
              int flags,
              json_object *parent,
              const char *key,
              size_t *index,
              void *data)
{
  const Limits *limits = data;

  if (json_object_is_type (value, json_type_array)
      && result_get_length (value) > limits->max_item_count)
    json_object_array_del_idx (value, limits->max_item_count,
                               result_get_length (value) - limits->max_item_count);
  else if (json_object_is_type (value, json_type_string))
    {
      CribSpan text = { json_object_get_string (value),
                        (gsize) json_object_get_string_len (value) };
      CribSpan prefix = crib_utf8_get_head (text, limits->max_string_length);

      if (prefix.length + strlen ("…") < text.length)
        {
          g_autofree char *truncated = g_strdup_printf ("%.*s…", (int) prefix.length, prefix.data);
          json_object_set_string (value, truncated);
        }
    }
  return JSON_C_VISIT_RETURN_CONTINUE;
}

bool
result_is_within_limit (const char *serialized)
{
  return strlen (serialized) <= TOOL_OUTPUT_LIMIT - TRUNCATION_NOTICE_BYTES;
}

bool
result_truncate (json_object *result,
                 const char *(*serialize) (json_object *),
                 gsize min_string_length)
{
  /* Upper bounds: a longer string or array exceeds the output limit by itself. */
  Limits limits = { .max_string_length = TOOL_OUTPUT_LIMIT,
                    .max_item_count = TOOL_OUTPUT_LIMIT / 2 };

  if (result_is_within_limit (serialize (result)))
    return false;
  do
    {
      if (limits.max_string_length > min_string_length)
        limits.max_string_length = MAX (limits.max_string_length * 2 / 3, min_string_length);
      else
        limits.max_item_count = limits.max_item_count * 2 / 3;
      json_c_visit (result, 0, apply_limits, &limits);
    }
  while (limits.max_item_count > 0 && !result_is_within_limit (serialize (result)));
  return true;
}

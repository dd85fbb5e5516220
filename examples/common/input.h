/* input.h: a tool's JSON input, validated against a table of its fields.
 *
 *   const char *title = nullptr;
 *   bool draft = false;
 *   const InputField fields[] = {
 *     { "title", .text = &title, .required = true },
 *     { "draft", .boolean = &draft },
 *     { nullptr },
 *   };
 *   g_autoptr (json_object) input = input_read (fields, error);
 *
 * A variable keeps its value when its field is absent or null, so its initial value is the default.
 * Strings and containers are owned by the returned object.
 */
#pragma once

#include "base/json.h"

/* Exactly one of the output pointers is set, and it determines the field's type. */
typedef struct
{
  const char *name;
  bool required;

  const char **text;          /* non-empty; see text_normalize() */
  const char *const *choices; /* allowed values; nullptr allows any */
  bool may_be_empty;

  gint64 *integer;
  gint64 minimum, maximum;

  double *number;
  bool *boolean;
  json_object **array;
  json_object **object;
} InputField;

/* Parses standard input as a JSON object and binds @fields, which end at a null name. An unknown
 * field is an error.
 */
[[nodiscard]] json_object *input_read (const InputField *fields, GError **error);

/* The three steps of input_read(), for a tool whose fields depend on one another. */
[[nodiscard]] char *input_read_text (GError **error);
[[nodiscard]] json_object *input_parse (const char *text, GError **error);
[[nodiscard]] bool input_bind (json_object *object, const InputField *fields, GError **error);

/* Like input_bind(), but ignores unknown fields: for JSON that another program owns. */
[[nodiscard]] bool input_bind_known (json_object *object, const InputField *fields, GError **error);

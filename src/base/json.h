/* json.h: json-c, for control messages and settings. Tool data uses json-span.h instead, because
 * json-c clamps large integers, truncates keys at NUL and is slow on megabytes.
 */
#pragma once

#include "base/span.h"

#include <json-c/json.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC (json_object, json_object_put)

/* Parses one value, at most 256 levels deep, after an optional BOM. The error includes the line. A
 * top-level `null` is an error too, since json-c represents it as nullptr.
 */
[[nodiscard]] json_object *crib_json_parse (CribSpan text, GError **error);

/* Reads and parses a file. The error starts with @path; a missing file is G_FILE_ERROR_NOENT. */
[[nodiscard]] json_object *crib_json_load (const char *path, GError **error);

/* Returns the borrowed member @name if @object is an object and it has @type, else nullptr. */
json_object *crib_json_get (json_object *object, const char *name, json_type type);
const char *crib_json_get_string (json_object *object, const char *name);
bool crib_json_get_boolean (json_object *object, const char *name, bool fallback);

/* Returns 0 for any other value than an array. */
gsize crib_json_get_array_length (json_object *value);

/* Whether @array is an array with an element whose text is @text. */
bool crib_json_contains_string (json_object *array, const char *text);

/* Returns the borrowed value in @root that a `$ref` such as "#/a/0" points to, or nullptr. */
json_object *crib_json_resolve_reference (json_object *root, const char *reference);

/* Adds the member unless @text is nullptr. */
void crib_json_set_string (json_object *object, const char *name, const char *text);

/* Serialize @value on one line, or indented by two spaces. @value owns the returned string. */
const char *crib_json_print (json_object *value);
const char *crib_json_print_pretty (json_object *value);

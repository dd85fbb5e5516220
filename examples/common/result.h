/* result.h: builds JSON results, and truncates them to the output limit as valid JSON. */
#pragma once

#include "base/json.h"

/* Returns the length of @array, or 0 for nullptr. */
gsize result_get_length (json_object *array);

/* Each adds a member to @object. The last two return the new, empty container, borrowed. */
void result_set_integer (json_object *object, const char *name, gint64 value);
void result_set_boolean (json_object *object, const char *name, bool value);
json_object *result_add_object (json_object *object, const char *name);
json_object *result_add_array (json_object *object, const char *name);

/* Copies the member @name, if it exists, from @source to @destination. */
void result_copy_member (json_object *destination, json_object *source, const char *name);

/* Truncates @result until the output of @serialize is within the limit, less space for a truncation
 * notice: first strings, down to @min_string_length characters, then arrays. Returns whether
 * @result exceeded the limit.
 */
bool result_truncate (json_object *result,
                      const char *(*serialize) (json_object *),
                      gsize min_string_length);

bool result_is_within_limit (const char *serialized);

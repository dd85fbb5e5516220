/* json-writer.h: appends JSON to a GString. All JSON that toolcrib generates is written here.
 *
 * Each function writes one member if @key is set, or one array element or top-level value if it is
 * nullptr, and inserts the separator. An absent value omits a member, and is otherwise `null`.
 * Keys and strings must be valid UTF-8.
 */
#pragma once

#include "base/span.h"

/* Return a new string in which an object or array has been opened. */
[[nodiscard]] GString *crib_json_new_object (void);
[[nodiscard]] GString *crib_json_new_array (void);

void crib_json_begin_object (GString *out, const char *key);
void crib_json_begin_array (GString *out, const char *key);

/* Return @out. */
GString *crib_json_end_object (GString *out);
GString *crib_json_end_array (GString *out);

/* The second accepts NUL bytes. */
void crib_json_write_string (GString *out, const char *key, const char *value);
void crib_json_write_text (GString *out, const char *key, CribSpan value);

/* @values is nullptr-terminated. */
void crib_json_write_strings (GString *out, const char *key, const char *const *values);

void crib_json_write_integer (GString *out, const char *key, gint64 value);
void crib_json_write_boolean (GString *out, const char *key, bool value);

/* Rounds the finite @value to @decimal_count decimal places. */
void crib_json_write_number (GString *out, const char *key, double value, int decimal_count);

/* Copies @json, which must be one valid value, without parsing it. */
void crib_json_write_raw (GString *out, const char *key, CribSpan json);

/* Copies a member as crib_json_span_next() returned it: @quoted_key includes its quotes. */
void crib_json_copy_member (GString *out, CribSpan quoted_key, CribSpan json);

/* Writes only the separator and @key. The next function called, with a nullptr key, adds the value.
 */
void crib_json_write_key (GString *out, const char *key);

/* Appends @text as a string literal, with no separator, for use inside text that is not JSON. */
void crib_json_append_quoted (GString *out, CribSpan text);

/* Copies the members of @object to the open object @out, except those named in @omitted, which is
 * nullptr-terminated or nullptr. Any other value than an object has no members.
 */
void crib_json_copy_members (GString *out, CribSpan object, const char *const *omitted);

/* json-span.h: scans JSON in place, without building a tree.
 *
 * Tool arguments and results are copied between messages as spans, which is fast and preserves
 * every digit and NUL. For small control messages, see json.h.
 *
 * Each function accepts arbitrary bytes, and treats an absent span as a missing value.
 */
#pragma once

#include "base/json-writer.h"

typedef enum : guint8
{
  CRIB_JSON_MISSING,
  CRIB_JSON_NULL,
  CRIB_JSON_BOOLEAN,
  CRIB_JSON_NUMBER,
  CRIB_JSON_STRING,
  CRIB_JSON_ARRAY,
  CRIB_JSON_OBJECT,
} CribJsonType;

/* Whether @json is exactly one value, at most 1,024 levels deep. UTF-8 is not checked. */
bool crib_json_span_is_valid (CribSpan json);

/* Inspects only the first character of @json. */
CribJsonType crib_json_span_get_type (CribSpan json);

typedef struct
{
  const char *cursor;
  const char *end;
  bool is_object;
} CribJsonSpanIter;

/* Iterate over an object's members or an array's elements; any other value has none. @key, which
 * may be nullptr, receives the quoted member name. A syntax error ends the iteration.
 */
CribJsonSpanIter crib_json_span_iterate (CribSpan json);
bool crib_json_span_next (CribJsonSpanIter *iter, CribSpan *key, CribSpan *value);

/* Returns the first member named @name, in linear time. To read several members of a large object,
 * use crib_json_span_get_members().
 */
CribSpan crib_json_span_get_member (CribSpan object, const char *name);

/* Sets values[i] to the member called names[i], in one pass. @names ends with nullptr. */
void crib_json_span_get_members (CribSpan object, const char *const *names, CribSpan *values);

/* Whether @json is a string whose decoded value is @text. */
bool crib_json_span_equals_string (CribSpan json, const char *text);

/* Whether @json is a string whose decoded value is in @texts, which is nullptr-terminated. */
bool crib_json_span_equals_any (CribSpan json, const char *const *texts);

/* Whether @array has an element that is the string @text. */
bool crib_json_span_contains_string (CribSpan array, const char *text);

/* Decode the string @json to valid UTF-8, with U+FFFD for lone surrogates and invalid bytes, or
 * return nullptr if it is not a string. The second truncates at the first NUL.
 */
[[nodiscard]] GBytes *crib_json_span_unquote (CribSpan json);
[[nodiscard]] char *crib_json_span_dup_string (CribSpan json);

/* Parses an integer of magnitude at most 2^53 - 1, in any notation (5, 5.0, 5e0). */
bool crib_json_span_get_integer (CribSpan json, gint64 *value);

/* Returns the first quote, backslash or control character from @cursor on, or @end. */
const char *crib_json_skip_unescaped (const char *cursor, const char *end);

/* tool-value.h: a tool's input or result, which the host passes on without parsing it. */
#pragma once

#include "base/span.h"

typedef enum : guint8
{
  CRIB_VALUE_NONE,  /* `undefined` */
  CRIB_VALUE_TEXT,  /* a string */
  CRIB_VALUE_JSON,  /* any other value */
  CRIB_VALUE_ERROR, /* `bytes` is the error message */
} CribValueKind;

/* Functions borrow a `const CribValue *`. Call crib_value_copy() to retain one. */
typedef struct
{
  CribValueKind kind;
  GBytes *bytes;           /* valid UTF-8; nullptr counts as empty */
  GBytes *details;         /* nullptr, or a JSON object: the properties of a failure's Error, or the
                              `stderr` of a successful command. Either may have a `warning` */
  bool has_replaced_bytes; /* invalid UTF-8 in a command's stdout has become U+FFFD */
  bool is_rejection;       /* an error of a call whose tool did not run */
} CribValue;

/* Each returns a value that the caller releases with crib_value_clear(). */
[[nodiscard]] CribValue crib_value_copy (const CribValue *value);
[[nodiscard]] CribValue crib_value_new (CribValueKind kind, CribSpan content);
[[nodiscard]] CribValue crib_value_new_take (CribValueKind kind, GString *content);
[[nodiscard]] CribValue crib_value_new_error (const char *format, ...) G_GNUC_PRINTF (1, 2);

void crib_value_clear (CribValue *value);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CribValue, crib_value_clear)

static inline CribSpan
crib_value_get_span (const CribValue *value)
{
  return crib_span_from_bytes (value->bytes);
}

/* Writes @value as a JSON value: text and errors as strings, CRIB_VALUE_NONE as `null`. */
void crib_value_append_json (GString *out, const CribValue *value);

/* Returns the `warning` in the details of @value, which the caller must be shown, or nullptr. */
[[nodiscard]] char *crib_value_dup_warning (const CribValue *value);

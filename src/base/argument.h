/* argument.h: the arguments that a model gives to exec, wait, a search or the pragma.
 *
 * Models quote numbers and booleans, and send null or "" for an argument that they omit. Each
 * reader leaves @value unchanged if @json is omitted, and returns false if it cannot be read.
 */
#pragma once

#include "base/span.h"

/* Whether @json is missing, null or "". */
bool crib_argument_is_omitted (CribSpan json);

[[nodiscard]] bool crib_argument_read_number (CribSpan json, double *value);

/* Also fails below @minimum. */
[[nodiscard]] bool crib_argument_read_integer (CribSpan json, gint64 minimum, gint64 *value);

/* Accepts true and false in any case, 1 and 0. */
[[nodiscard]] bool crib_argument_read_boolean (CribSpan json, bool *value);

/* Fails if the object @arguments gives a value to a key that is not among @names, which end with
 * nullptr. The error names @function, the key and @names.
 */
[[nodiscard]] bool crib_argument_check_keys (CribSpan arguments,
                                             const char *function,
                                             const char *const *names,
                                             GError **error);

/* toml.h: parses TOML into json-c trees in which each value has its source range, and writes TOML.
 *
 * No setting accepts a date, a time or NaN, so each is parsed as an infinite number.
 */
#pragma once

#include "base/json.h"
#include "config/toml-parse.h"

/* Returns the line terminator of @text. TOML forbids a lone CR, but it is accepted if there is no
 * LF.
 */
const char *crib_toml_get_newline (CribSpan text);

/* Returns the root table. The error starts "@path:line: ". */
[[nodiscard]] json_object *crib_toml_parse (CribSpan text, const char *path, GError **error);

const CribTomlRange *crib_toml_get_range (json_object *value);

/* Sets @error to "@path:line: " and the message, and returns false. A nullptr @value is line 1. */
bool crib_toml_set_error (GError **error,
                          const char *path,
                          json_object *value,
                          const char *format,
                          ...) G_GNUC_PRINTF (4, 5);

/* Fails if @table, which may be nullptr, has keys that are not in @known. The message lists them
 * with suggestions, and uses @noun for a key.
 */
bool crib_toml_check_keys (json_object *table,
                           const char *const *known,
                           const char *noun,
                           const char *path,
                           GError **error);

/* Return false or nullptr if @value has another type, is out of range, or contains NUL. */
bool crib_toml_get_integer (json_object *value, gint64 min, gint64 max, gint64 *integer);
const char *crib_toml_get_string (json_object *value);
[[nodiscard]] GStrv crib_toml_dup_strings (json_object *value);

/* Appends a string, boolean, integer, or an array or table of those, as TOML on one line. */
void crib_toml_append_value (GString *out, json_object *value);

/* Append the nullptr-terminated @keys as a dotted key. The second adds " = " and @value. */
void crib_toml_append_key (GString *out, const char *const *keys);
void crib_toml_append_pair (GString *out, const char *const *keys, json_object *value);

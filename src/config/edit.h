/* edit.h: sets and removes keys in TOML and JSON files that other programs also write. Comments,
 * order, spacing and the notation of other values are preserved.
 */
#pragma once

#include "base/json.h"

typedef struct
{
  const char *const *key; /* from the root, as in { "tools", "pi-tool-search", "tools", nullptr } */
  json_object *value;     /* borrowed; nullptr removes the key, if it exists */
} CribTomlChange;

/* Applies all of @changes or none, through crib_file_rewrite(). An invalid file is an error. */
[[nodiscard]] bool crib_toml_edit_file (const char *path,
                                        const CribTomlChange *changes,
                                        gsize change_count,
                                        GError **error);

/* Applies @change to @text, which is unchanged on failure. @path is for error messages. */
bool crib_toml_edit (GString *text, const char *path, const CribTomlChange *change, GError **error);

/* The same for a JSON object in @text, which may have comments and trailing commas. */
bool crib_json_edit (GString *text, const char *path, const CribTomlChange *change, GError **error);

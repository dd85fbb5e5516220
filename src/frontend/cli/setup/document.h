/* document.h: reads and edits an agent's file in any of the syntaxes, as a json-c tree.
 *
 * A key is a nullptr-terminated path of member names from the root.
 */
#pragma once

#include "base/json.h"

typedef enum : guint8
{
  CRIB_SYNTAX_JSON,
  CRIB_SYNTAX_JSON_WITH_COMMENTS,
  CRIB_SYNTAX_TOML,
} CribSyntax;

typedef struct
{
  const char *path;
  CribSyntax syntax;
} CribDocument;

/* Returns the content of @path. It is nullptr without an error if the file is missing. */
[[nodiscard]] GBytes *crib_document_read (const char *path, GError **error);

/* Return the root object, which is empty if the text is blank or the file is missing. */
[[nodiscard]] json_object *crib_document_parse (CribDocument document,
                                                CribSpan text,
                                                GError **error);
[[nodiscard]] json_object *crib_document_load (CribDocument document, GError **error);

/* Sets @key to @value in @text, or removes it if @value is nullptr. Other bytes are preserved. */
[[nodiscard]] bool crib_document_edit (CribDocument document,
                                       GString *text,
                                       GStrv key,
                                       json_object *value,
                                       GError **error);

/* Atomically replaces or creates the file @path. */
[[nodiscard]] bool crib_document_write (const char *path, const char *text, GError **error);

/* Whether two paths are equal, or lead to one existing file. */
bool crib_document_is_same_file (const char *path, const char *other_path);

/* Returns the borrowed value at @key, or nullptr. */
json_object *crib_document_find (json_object *root, GStrv key);

/* Returns a copy of @key with @name appended. */
[[nodiscard]] GStrv crib_document_extend_key (GStrv key, const char *name);

/* Returns a shallow copy of @value if it has @type, else an empty object or array. */
[[nodiscard]] json_object *crib_document_copy (json_object *value, json_type type);

/* Returns the member names of @value, of which there are none unless it is an object. */
[[nodiscard]] GStrv crib_document_list_names (json_object *value);

/* These treat any other value than an array as empty. The first returns "" for null. */
const char *crib_document_get_element (json_object *array, gsize index);
bool crib_document_contains_string (json_object *array, const char *text);

/* Appends @text to @array unless it contains it. */
void crib_document_add_string (json_object *array, const char *text);

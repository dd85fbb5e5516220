/* toml-parse.h: the C interface to toml++, for toml.c. Other modules use toml.h. */
#pragma once

#include <glib.h>
#include <json-c/json.h>

G_BEGIN_DECLS

/* Both are 1-based. The column counts characters. */
typedef struct
{
  guint line, column;
} CribTomlPosition;

typedef struct
{
  CribTomlPosition begin, end; /* of a value; of a [table], its header */
  bool is_inline;              /* a table in braces */
  bool is_being_freed;         /* private to toml-parse.cpp */
} CribTomlRange;

/* Returns a tree in which each value has a CribTomlRange as user data. On a syntax error, returns
 * nullptr and sets @line and @cause, which the caller frees.
 */
json_object *crib_toml_parse_tree (const char *text, gsize length, guint *line, char **cause);

G_END_DECLS

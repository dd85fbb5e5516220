/* typescript.h: converts JSON Schemas to compact TypeScript types.
 *
 * A `$ref` becomes a type alias, which supports recursion and avoids repetition. Only pointers into
 * the same schema are resolved. For any schema the output is bounded, and text from the schema
 * cannot escape its comment or string literal. */
#pragma once

#include "base/json.h"

/* The state for one declaration, whose types share the alias names and one size limit. */
typedef struct CribTypescript CribTypescript;

[[nodiscard]] CribTypescript *crib_typescript_new (void);
void crib_typescript_free (CribTypescript *ts);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribTypescript, crib_typescript_free)

[[nodiscard]] char *crib_typescript_from_schema (CribTypescript *ts, json_object *schema);

/* Parses @schema first. An invalid schema gives `unknown`, with the reason in a comment. */
[[nodiscard]] char *crib_typescript_from_text (CribTypescript *ts, const char *schema);

/* What is omitted from an abridged type. */
typedef struct
{
  bool has_comments;
  bool has_types; /* members of objects or unions */
} CribOmissions;

/* Returns the most detailed type that has at most @max_bytes, or `unknown`. It uses no alias, and
 * has its required members first. Long comments go first, then the members of deep and optional
 * objects, the ends of long unions, and at last optional members. Adds to @omissions.
 */
[[nodiscard]] char *crib_typescript_abridge_schema (json_object *schema,
                                                    gsize max_bytes,
                                                    CribOmissions *omissions);

/* Returns the definitions of the aliases used so far, each ending in a line break. */
const char *crib_typescript_get_aliases (CribTypescript *ts);

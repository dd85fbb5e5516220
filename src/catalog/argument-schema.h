/* argument-schema.h: a tool's JSON Schema, compiled to the rules that argument-check.h applies.
 *
 * The rules accept a superset of the schema's values: a keyword that is unknown, malformed or
 * ambiguous adds no rule. */
#pragma once

#include "base/json-span.h"

typedef struct CribArgumentSchema CribArgumentSchema;
typedef struct CribSchemaNode CribSchemaNode;

/* A set of types has the bit `1 << type` for each CribJsonType, and this one for integers only. */
constexpr guint CRIB_TYPE_BIT_INTEGER = 1U << (CRIB_JSON_OBJECT + 1);
constexpr guint CRIB_TYPE_BITS_ALL = G_MAXUINT;

/* The schema owns everything. A pointer is nullptr where there is no rule. Nodes may form cycles.
 */
struct CribSchemaNode
{
  guint types;
  bool is_nullable;   /* null is valid, whatever the other rules say */
  GPtrArray *strings; /* the valid values of a string */

  GHashTable *properties; /* name → CribSchemaNode */
  GPtrArray *required;    /* names */
  CribSchemaNode *additional_properties;
  enum : guint8
  {
    CRIB_EXTRA_KEYS_UNSPECIFIED,
    CRIB_EXTRA_KEYS_ALLOWED,
    CRIB_EXTRA_KEYS_FORBIDDEN,
  } extra_keys;

  GPtrArray *prefix_items; /* CribSchemaNode, as are the following */
  CribSchemaNode *items;
  GPtrArray *all_of, *any_of, *one_of;
};

/* An invalid or absent (nullptr) @text gives a schema without rules. */
[[nodiscard]] CribArgumentSchema *crib_argument_schema_new (const char *text);
void crib_argument_schema_free (CribArgumentSchema *schema);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribArgumentSchema, crib_argument_schema_free)

const CribSchemaNode *crib_argument_schema_get_root (const CribArgumentSchema *schema);

/* Whether any part of @schema, including those that add no rule, has a property @name. */
bool crib_argument_schema_has_property (const CribArgumentSchema *schema, const char *name);

/* Returns the name that JSON Schema has for @type_bit, or nullptr. */
const char *crib_argument_schema_get_type_name (guint type_bit);

/* inferred-schema.h: the keys and types observed in a tool's results. It stores no values. */
#pragma once

#include "base/json.h"
#include "base/tool-value.h"

typedef struct CribInferredSchema CribInferredSchema;

[[nodiscard]] CribInferredSchema *crib_inferred_schema_new (void);
void crib_inferred_schema_free (CribInferredSchema *inferred);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribInferredSchema, crib_inferred_schema_free)

/* Widens @inferred to cover a successful @result. It runs on every call, so it only samples: the
 * first elements of an array, the first few large results, and no huge one.
 */
void crib_inferred_schema_observe (CribInferredSchema *inferred, const CribValue *result);

typedef enum : guint8
{
  CRIB_SCHEMA_VIEW_WHOLE,      /* the result itself */
  CRIB_SCHEMA_VIEW_STRUCTURED, /* its `structuredContent` */
  CRIB_SCHEMA_VIEW_IN_TEXT,    /* JSON parsed from the string, or from the first text item */
  CRIB_SCHEMA_VIEW_COUNT,
} CribInferredSchemaView;

/* Returns a JSON Schema, whose types include `bigint`, or nullptr if no result had @view. */
[[nodiscard]] json_object *crib_inferred_schema_to_json (const CribInferredSchema *inferred,
                                                         CribInferredSchemaView view);

/* Returns a JSON array with the schema of each view. It changes only when one of them widens. */
[[nodiscard]] char *crib_inferred_schema_serialize (const CribInferredSchema *inferred);

/* The inverse. It ignores any part of @json that the function above cannot have written. */
[[nodiscard]] CribInferredSchema *crib_inferred_schema_deserialize (CribSpan json);

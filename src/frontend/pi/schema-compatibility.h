/* schema-compatibility.h: whether a tool's schema can be sent to a model. */
#pragma once

#include "base/span.h"

/* Whether every provider accepts each property name in the JSON Schema @schema. Otherwise it
 * rejects the whole request. This is the rule of Pi's isMcpInputSchemaDeclarable(), which Pi does
 * not supply to extensions.
 */
bool crib_schema_is_declarable (CribSpan schema);

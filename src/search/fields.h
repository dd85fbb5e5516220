/* fields.h: extracts a tool's searchable text, by field. */
#pragma once

#include "base/span.h"
#include "catalog/tool.h"

typedef enum : guint8
{
  CRIB_FIELD_NAME,
  CRIB_FIELD_GROUP,
  CRIB_FIELD_SUMMARY, /* the description's first sentence */
  CRIB_FIELD_DETAILS, /* other sentences, the group's description, usage and output */
  CRIB_FIELD_PARAMETER,
  CRIB_FIELD_ENUM_VALUE,     /* a value of `enum` or `const` */
  CRIB_FIELD_PARAMETER_HELP, /* a parameter's description */
  CRIB_FIELD_COUNT,
} CribField;

/* @text is valid UTF-8, and is borrowed for the duration of the call. */
typedef void (*CribFieldFunc) (CribField field, CribSpan text, gpointer data);

/* Calls @on_text for each text of @tool, the schema's last. The work is bounded for any schema. An
 * invalid schema yields the texts that can be parsed.
 */
void crib_fields_visit_tool (const CribTool *tool, CribFieldFunc on_text, gpointer data);

/* Returns the text to embed: @tool's name, the start of its description and its parameter names. */
[[nodiscard]] char *crib_fields_dup_passage (const CribTool *tool);

/* Returns the namespace without `mcp__`: `github` for `mcp__github__get_issue`. It may be empty. */
CribSpan crib_fields_get_short_group (const CribTool *tool);

/* Returns the name without its namespace: `get_issue` for `mcp__github__get_issue`. */
const char *crib_fields_get_short_name (const CribTool *tool);

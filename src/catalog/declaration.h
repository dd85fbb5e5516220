/* declaration.h: how to call a tool, written for a model. */
#pragma once

#include "base/redactor.h"
#include "catalog/inferred-schema.h"
#include "catalog/tool.h"

/* Defines the result type of the tools with `returns_mcp_result`. */
#define CRIB_MCP_RESULT_COMMENT                                                                    \
  "// CallToolResult<T> is { text: string, content: Block[], structuredContent?: T }; errors throw\n"

/* Returns the summary of a tool that takes text, or else a TypeScript declaration with the
 * description. No union member is omitted. @inferred, which may be nullptr, provides the result
 * type if the tool declares none. An invalid schema becomes `unknown`, with the reason in a
 * comment. */
[[nodiscard]] char *crib_declaration_format (const CribTool *tool,
                                             const CribInferredSchema *inferred);

/* Returns the same within @max_bytes, or as little above it as the tool's name allows: the first
 * sentences, and the types as crib_typescript_abridge_schema() gives them. If anything but the
 * result's comments is omitted, the last line refers to describeTool(). The caller shows
 * CRIB_MCP_RESULT_COMMENT, once for all tools. @redactor, which may be nullptr, applies before any
 * text is truncated.
 */
[[nodiscard]] char *crib_declaration_format_compact (const CribTool *tool,
                                                     const CribInferredSchema *inferred,
                                                     gsize max_bytes,
                                                     const CribRedactor *redactor);

/* Returns the whole description and `parameters` of @tool, without the result type, or nullptr if
 * they exceed @max_bytes. @redactor is as above.
 */
[[nodiscard]] char *crib_declaration_format_call (const CribTool *tool,
                                                  gsize max_bytes,
                                                  const CribRedactor *redactor);

/* Returns one line, without a line break: `name({ required, optional?, … }) // First sentence.`
 * A command has `: usage` in place of the parentheses.
 * At most @max_bytes follow the name. @redactor is as above.
 */
[[nodiscard]] char *crib_declaration_format_line (const CribTool *tool,
                                                  gsize max_bytes,
                                                  const CribRedactor *redactor);

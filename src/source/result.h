/* result.h: turns an MCP CallToolResult that reports an error into an error value. */
#pragma once

#include "base/tool-value.h"

/* If @result is a CallToolResult with `isError`, replaces it with a failure whose message is the
 * result's text and whose details hold the result. An object without a `content` array is ordinary
 * data, and stays as it is.
 */
void crib_result_convert_error (CribValue *result, const char *tool_name);

/* The CallToolResult that @result was converted from, borrowed from it; else an absent span. */
CribSpan crib_result_get_original (const CribValue *result);

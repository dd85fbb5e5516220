/* argument-check.h: finds what is certainly wrong with the arguments of a call.
 *
 * It checks types, required keys, unknown keys and the strings of an `enum`. Time is linear in the
 * arguments: whatever would take longer is accepted. */
#pragma once

#include "base/tool-value.h"
#include "catalog/tool.h"

/* Returns the first few errors in @input as sentences, or nullptr. They quote keys, but no value of
 * @input. What @coercion could repair is no error. Compiles the schema of @tool on first use.
 */
[[nodiscard]] char *crib_argument_check_input (CribTool *tool,
                                               const CribValue *input,
                                               CribCoercion coercion);

/* Returns the first few top-level keys of @input that the schema of @tool neither declares nor
 * explicitly allows, as a list for a message, or nullptr.
 */
[[nodiscard]] char *crib_argument_check_list_undeclared (CribTool *tool, const CribValue *input);

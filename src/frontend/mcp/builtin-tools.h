/* builtin-tools.h: the definitions of exec, wait and tool_search.
 *
 * They are in every request, in place of servers' definitions that may be small themselves. So they
 * hold only what a first call needs. The handlers validate the arguments, and a reply names any
 * other feature when it applies.
 */
#pragma once

typedef struct
{
  const char *name;
  const char *description;
  const char *parameters; /* a JSON Schema */
} CribBuiltinTool;

extern const CribBuiltinTool crib_builtin_tool_exec;
extern const CribBuiltinTool crib_builtin_tool_wait;
extern const CribBuiltinTool crib_builtin_tool_tool_search;

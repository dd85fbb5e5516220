/* The descriptions have no final newline: their exact bytes are sent to the model. */
#include "frontend/mcp/builtin-tools.h"

static const char exec_description[] = {
#embed "builtin-tools/exec.txt" suffix(, 0)
};

static const char exec_parameters[] = {
#embed "builtin-tools/exec.schema.json" suffix(, 0)
};

const CribBuiltinTool crib_builtin_tool_exec = { "exec", exec_description, exec_parameters };

static const char wait_description[] = {
#embed "builtin-tools/wait.txt" suffix(, 0)
};

static const char wait_parameters[] = {
#embed "builtin-tools/wait.schema.json" suffix(, 0)
};

const CribBuiltinTool crib_builtin_tool_wait = { "wait", wait_description, wait_parameters };

static const char search_description[] = {
#embed "builtin-tools/tool-search.txt" suffix(, 0)
};

static const char search_parameters[] = {
#embed "builtin-tools/tool-search.schema.json" suffix(, 0)
};

const CribBuiltinTool crib_builtin_tool_tool_search = { "tool_search", search_description,
                                                        search_parameters };

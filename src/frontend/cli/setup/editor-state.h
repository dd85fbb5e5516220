/* editor-state.h: the off switches that VS Code and Cursor keep outside mcp.json. */
#pragma once

#include "frontend/cli/setup/rule-files.h"

/* Returns an object that maps each of the user's servers that @agent has turned off, everywhere or
 * in one workspace, to the path of the file that says so. It is empty for any other agent.
 */
[[nodiscard]] json_object *crib_editor_state_list_disabled (CribRuleFiles *files,
                                                            const char *agent,
                                                            GError **error);

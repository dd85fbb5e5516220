/* exec.h: runs a cell to its end, with its output on the terminal. */
#pragma once

#include "frontend/cli/cli.h"

/* Calls the saved script @tool from a cell, and prints its output and then its result. With
 * @as_json, stdout has only the result, as JSON. Returns the exit status.
 */
int crib_cli_call_saved_script (CribRuntime *runtime,
                                const CribTool *tool,
                                const CribValue *input,
                                bool as_json);

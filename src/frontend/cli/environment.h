/* environment.h: the environment variables that a client must pass on to `toolcrib mcp`. */
#pragma once

#include "runtime/runtime.h"

/* Returns the sorted names of the variables that a runtime with @options needs: those that its
 * server entries, global and --tools definitions and their scripts reference, and exported ones
 * that they mention or that configure toolcrib or one of their programs.
 *
 * It runs nothing. Project definitions are excluded, so that a project cannot request a secret. */
[[nodiscard]] GStrv crib_environment_list_required (CribRuntimeOptions options);

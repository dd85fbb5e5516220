/* definition-writer.h: writes and locates definition files, for `new`, `enable` and `disable`. */
#pragma once

#include "frontend/cli/cli.h"

/* Prints a usage error unless @name can name a tool. */
[[nodiscard]] bool crib_cli_check_tool_name (CribCli *cli, const char *name);

/* Returns the path of the global definition of @name, or of the project's if @in_project. */
[[nodiscard]] char *crib_cli_dup_definition_path (CribCli *cli, bool in_project, const char *name);

/* Writes @text as the definition of @name, in the project if @in_project. An existing file is never
 * replaced, and is an error unless it contains exactly @text. Prints the result and any finding
 * that prevents the tool from running, and returns the exit status. */
int crib_cli_add_definition (CribCli *cli, bool in_project, const char *name, const char *text);

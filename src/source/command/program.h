/* program.h: resolves a definition's `command` to a program, and diagnoses why it cannot run. */
#pragma once

#include "source/command/definition.h"

/* Returns the program and its fixed arguments. JavaScript files run on @node, or on `node` from
 * PATH if @node is nullptr.
 */
[[nodiscard]] GStrvBuilder *crib_program_start_argv (const CribDefinition *definition,
                                                     const char *node);

/* Adds arguments that make sh execute the program whose name and arguments follow, unchanged. */
void crib_program_add_shell_prefix (GStrvBuilder *argv);

/* Returns why the program or script cannot run, with the file, line and remedy, or nullptr if no
 * cause is found. Also call it after a failure: a script can start under env(1) and then fail
 * obscurely.
 */
[[nodiscard]] char *crib_program_diagnose (const CribDefinition *definition, const char *node);

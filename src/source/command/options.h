/* options.h: keeps a command's input from being parsed as one of its options. */
#pragma once

#include "source/command/input.h"

/* Returns false, with the remedies in @error, if the program of @definition could parse a part of
 * @input as an option. Relative paths in `args` start from @cwd.
 *
 * An unknown program is assumed to accept options anywhere before "--". The input of the user's own
 * script is not checked, because the script defines what its arguments mean.
 */
[[nodiscard]] bool crib_options_check_input (const CribDefinition *definition,
                                             const CribCommandInput *input,
                                             const char *cwd,
                                             GError **error);

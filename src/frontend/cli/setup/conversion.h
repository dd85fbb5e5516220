/* conversion.h: translates an agent's server entry to toolcrib's format. */
#pragma once

#include "frontend/cli/setup/dialect.h"

/* Returns an entry that reaches the same server with the same command, environment, headers and
 * timeout as @entry does in the agent. Variables stay unexpanded, and their names are added to the
 * array @variables. The error is the reason why there is no such entry, and quotes no secret.
 */
[[nodiscard]] json_object *crib_setup_convert_entry (const CribDialect *dialect,
                                                     json_object *entry,
                                                     json_object *variables,
                                                     GError **error);

/* environment.h: the environment of a shared server, which is the same in different terminals. */
#pragma once

#include "base/json.h"

/* Returns @inherited, sorted and without the variables that are specific to one session, except
 * those that are keys of the optional object @configured or have another value in this process.
 */
[[nodiscard]] GStrv crib_shared_environment_new (char **inherited, json_object *configured);

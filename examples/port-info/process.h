/* process.h: describes a process from Linux's /proc. */
#pragma once

#include "base/json.h"

/* Returns a new {pid, user, command, executable, cwd, parent_pid, service, container, parent} for
 * @pid. Unavailable fields are omitted.
 */
json_object *process_describe (const char *proc, GPid pid);

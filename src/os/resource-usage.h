/* resource-usage.h: another process's memory and CPU time. Both are 0 if it does not exist. */
#pragma once

#include <glib.h>

/* Returns the resident anonymous memory in bytes. The engine reserves tens of gigabytes of address
 * space, so RLIMIT_AS cannot enforce a memory limit.
 */
gsize crib_resource_usage_get_memory (GPid pid);

/* Returns the CPU time of all threads, in microseconds. */
gint64 crib_resource_usage_get_cpu (GPid pid);

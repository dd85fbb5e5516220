/* sandbox.h: confines a worker with seccomp. */
#pragma once

#include <glib.h>

/* Disables core dumps, and raises the OOM score to the maximum. */
void crib_sandbox_prepare (void);

/* Installs a filter under which no thread of this process can open a file or socket, start a
 * process, or signal another. Open descriptors stay usable. Fails with CRIB_ERROR_SANDBOX.
 */
[[nodiscard]] bool crib_sandbox_enter (GError **error);

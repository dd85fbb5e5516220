/* project-root.h: finds the project that contains the working directory. */
#pragma once

#include "config.h"

/* Returns the nearest directory at or above the working directory that has a project marker.
 * Returns nullptr and sets @reason if there is none, or if @config denies it.
 */
[[nodiscard]] char *find_project_root (const Config *config, GError **reason);

/* tool-placement.h: lists the placements of Pi's tools, and saves them in xsettings.toml. */
#pragma once

#include "frontend/pi/tool-activation.h"

/* Writes a JSON array of {name, description, placement, placements, searched}, sorted by name, for
 * the tools that were active at the start. `placements` are those that would take effect, given the
 * placement of tool_search. `searched` is true if the tool is currently in its scope.
 */
void crib_tool_placement_write_rows (GString *out,
                                     const char *key,
                                     const CribToolActivation *activation);

/* Saves @placement for Pi's tool @name, and preserves all other names, keys and comments in the
 * file. The caller must have just refreshed @settings.
 */
[[nodiscard]] bool crib_tool_placement_save (const CribSettings *settings,
                                             const char *name,
                                             const char *placement,
                                             GError **error);

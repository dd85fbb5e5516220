/* tool-search.h: Pi's tool_search, which loads the best matches in its scope. */
#pragma once

#include "frontend/pi/tool-activation.h"
#include "runtime/instructions.h"

/* Searches with the model's JSON @arguments, and marks the matches as loaded. Writes the members
 * `text` and `details` (a ToolSearchDetails) to the object that is open in @out.
 * The text has the @instructions of the matches' namespaces, unless @arguments has `fromCell`: a
 * cell receives only the details, so they stay queued for its reply.
 */
[[nodiscard]] bool crib_pi_search_tools (CribRuntime *runtime,
                                         CribToolActivation *activation,
                                         CribInstructions *instructions,
                                         CribSpan arguments,
                                         GString *out,
                                         GError **error);

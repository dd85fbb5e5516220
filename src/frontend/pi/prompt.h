/* prompt.h: toolcrib's section of Pi's system prompt. */
#pragma once

#include "frontend/pi/tool-activation.h"

/* Lists the guide, the promoted commands and the tools under exec. Deferred tools never appear, so
 * a load does not invalidate a provider's prompt cache. Returns nullptr if exec is inactive. */
[[nodiscard]] char *crib_prompt_dup_section (CribRuntime *runtime,
                                             const CribToolActivation *activation);

/* hint.h: remedies for the mistakes that models often make in a cell. */
#pragma once

#include "base/script-constants.h"
#include "script/source-location.h"

/* Returns the hint for @error_code, or else for the engine's @message at @location, which may be
 * absent; nullptr if none applies. @is_syntax is true for a syntax error in the script itself. */
[[nodiscard]] char *crib_hint_find (CribSpan code,
                                    CribScriptErrorCode error_code,
                                    const char *message,
                                    const CribSourceLocation *location,
                                    bool is_syntax);

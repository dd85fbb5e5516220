/* key-sequence.h: builds the keystrokes that fill in the dialog of pi-ask's `ask` tool.
 *
 * Each prompt is a tab whose rows are its choices, then "Other", then "Comment". The final tab
 * submits all answers.
 */
#pragma once

#include "base/json.h"

/* Validates @answers against @prompts (see transcript.h), and returns the steps as [{text?, keys:
 * [key]}].
 */
[[nodiscard]] json_object *key_sequence_build (json_object *prompts,
                                               json_object *answers,
                                               GError **error);

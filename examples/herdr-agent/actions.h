/* actions.h: the actions that send input to a panel.
 *
 * Each validates all of @input, from which `action` has been removed, before it sends a key, and
 * fills in @result.
 */
#pragma once

#include "base/json.h"

[[nodiscard]] bool run_send_action (json_object *input, json_object *result, GError **error);
[[nodiscard]] bool run_answer_action (json_object *input, json_object *result, GError **error);

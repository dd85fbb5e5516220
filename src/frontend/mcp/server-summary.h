/* server-summary.h: the line that tells the model which MCP servers there are. */
#pragma once

#include "runtime/runtime.h"

/* Appends a line with the name and redacted description of each server that the policy does not
 * deny, if there is one, and starts none. To keep @out within @max_bytes, it shortens the
 * descriptions, then omits them, and then counts the last servers instead of naming them.
 */
void crib_server_summary_append (GString *out, CribRuntime *runtime, gsize max_bytes);

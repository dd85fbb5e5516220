/* tool-advertisement.h: the rules for advertising tools that Pi and MCP share. */
#pragma once

#include "runtime/runtime.h"

constexpr int CRIB_MAX_MATCHES = 8;

/* Sets @limit to the `limit` in tool_search's @arguments, clamped to 1 to CRIB_MAX_MATCHES, which
 * is also the default. Fails if it is not a number.
 */
[[nodiscard]] bool crib_advertisement_read_limit (CribSpan arguments, guint *limit, GError **error);

/* Appends @heading and a line for each promoted tool that is not denied, if there is any. */
void crib_advertisement_append_promoted_tools (GString *out,
                                               CribRuntime *runtime,
                                               const char *heading);

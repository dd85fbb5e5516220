/* header.h: the HTTP headers in which a modern request repeats parts of its body. */
#pragma once

#include "base/span.h"

#define CRIB_MCP_HEADER_REVISION "MCP-Protocol-Version"
#define CRIB_MCP_HEADER_SESSION "Mcp-Session-Id" /* legacy only */
#define CRIB_MCP_HEADER_METHOD "Mcp-Method"
#define CRIB_MCP_HEADER_NAME "Mcp-Name"

/* Returns the member of @params that Mcp-Name repeats for @method, or an absent span. */
CribSpan crib_mcp_header_get_name_param (const char *method, CribSpan params);

/* Returns a table with the Mcp-Name header for @method and @params, or nullptr if it has none. */
[[nodiscard]] GHashTable *crib_mcp_header_new_name_table (const char *method, CribSpan params);

/* Encodes @text for Mcp-Name or Mcp-Param-*: unchanged if it is safe, else `=?base64?...?=`. */
[[nodiscard]] char *crib_mcp_header_encode (CribSpan text);

/* Returns nullptr for malformed Base64, or if @value has characters that require encoding. */
[[nodiscard]] GBytes *crib_mcp_header_decode (const char *value);

/* Whether @name is a token of RFC 9110, as the name of a header must be. */
bool crib_mcp_header_is_name (const char *name);

/* Returns a case-insensitive table from the header name of each `x-mcp-header` annotation in
 * @schema to the encoded value in @arguments, or to nullptr if the value is absent. Fails if an
 * annotation is invalid, in which case a client must omit the tool.
 */
[[nodiscard]] GHashTable *crib_mcp_header_get_params (CribSpan schema,
                                                      CribSpan arguments,
                                                      GError **error);

/* server-result.h: creates the `result` of a response, in the format of the request's era.
 *
 * Each function returns an open JSON object, to which the caller may add members.
 * crib_server_request_reply() closes it.
 */
#pragma once

#include "frontend/mcp/service.h"

[[nodiscard]] GString *crib_server_result_new (CribService *service, bool is_stateless);

/* A stateless result with the `resultType` @type. Its `_meta` is open, and the caller closes it. */
[[nodiscard]] GString *crib_server_result_new_with_meta (CribService *service, const char *type);

/* A tool result with one text item. */
[[nodiscard]] GString *crib_server_result_new_text (CribService *service,
                                                    bool is_stateless,
                                                    CribSpan text,
                                                    bool is_error);

/* A copy of an upstream server's tool result, the JSON object @upstream. */
[[nodiscard]] GString *crib_server_result_new_from_upstream (CribService *service,
                                                             bool is_stateless,
                                                             CribSpan upstream);

/* Returns the tool result @upstream, closed, with @text as a further item of its content. */
[[nodiscard]] char *crib_server_result_dup_with_text (CribSpan upstream, const char *text);

/* Disables caching, because another process may serve other tools at the same address. */
void crib_server_result_write_cache_hints (GString *result);

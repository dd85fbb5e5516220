/* request.h: bounded HTTP requests to an authorization server, and its JSON responses. */
#pragma once

#include "http/http.h"

/* Returns a POST of @body, or a GET if it is nullptr, that follows no redirect to another origin
 * and has a timeout. It borrows the arguments.
 */
CribHttpRequest crib_oauth_prepare_request (const char *url,
                                            const char *const *headers,
                                            GBytes *body);

constexpr gsize CRIB_OAUTH_MAX_RESPONSE_BYTES = (gsize) 256 * 1024;

/* Returns the string member @name of @object, or nullptr if it is missing, null or empty. */
[[nodiscard]] char *crib_oauth_dup_member (CribSpan object, const char *name);

/* Returns a predicate that describes an unsuccessful response: "responded with HTTP 400: …". It
 * quotes the server, so it must be sanitized for display.
 */
[[nodiscard]] char *crib_oauth_describe_response (guint status, CribSpan body);

/* token.h: requests to the token and revocation endpoints (RFC 6749, RFC 7009). */
#pragma once

#include "mcp/client/oauth/options.h"
#include "mcp/client/oauth/request.h"
#include "mcp/client/oauth/store.h"

/* Owns the headers and the body of `http`. */
typedef struct
{
  CribHttpRequest http;
} CribClientRequest;

/* Returns a POST to the borrowed @url of the form @params, as the client of @credentials. */
[[nodiscard]] CribClientRequest crib_client_request_new (const CribOAuthOptions *options,
                                                         const CribCredentials *credentials,
                                                         const char *url,
                                                         const char *params);
void crib_client_request_clear (CribClientRequest *request);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CribClientRequest, crib_client_request_clear)

/* Updates @credentials from a response of the token endpoint, and keeps the refresh token if it
 * has none. On failure, @credentials is unchanged.
 */
[[nodiscard]] bool crib_token_apply_response (CribCredentials *credentials,
                                              guint status,
                                              CribSpan body,
                                              GError **error);

/* authorized-http.h: an HTTP request with a server's access token.
 *
 * It waits for the refresh of an expiring token. After a 401, which means that the server executed
 * nothing, it is sent once more if a newer token exists or can be obtained.
 */
#pragma once

#include "http/http.h"
#include "mcp/client/oauth/authorizer.h"

typedef struct CribAuthorizedHttp CribAuthorizedHttp;

/* As crib_http_start(). The URL must have the origin of the server of @authorizer. If that is
 * nullptr, the request is sent unchanged. A failed refresh is CRIB_ERROR_NOT_SENT.
 */
[[nodiscard]] CribAuthorizedHttp *crib_authorized_http_start (CribAuthorizer *authorizer,
                                                              const CribHttpRequest *request,
                                                              const CribHttpHandler *handler,
                                                              gpointer data,
                                                              GError **error);

/* As crib_http_free(). */
void crib_authorized_http_free (CribAuthorizedHttp *self);

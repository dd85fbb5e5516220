/* registration.h: selects the OAuth client: configured, a metadata document, or dynamically
 * registered (RFC 7591), in that order.
 */
#pragma once

#include "mcp/client/oauth/discovery.h"
#include "mcp/client/oauth/store.h"

/* Sets the client members of @credentials, whose `scope` is the one to request. May block.
 * @reusable has a registered client that is valid for that scope and the same issuer, or is
 * nullptr.
 */
[[nodiscard]] bool crib_registration_select_client (CribCredentials *credentials,
                                                    const CribOAuthOptions *options,
                                                    const CribOAuthDiscovery *discovery,
                                                    const CribCredentials *reusable,
                                                    const char *redirect_uri,
                                                    GError **error);

/* discovery.h: finds a server's authorization server (RFC 9728, RFC 8414, OpenID Discovery). */
#pragma once

#include "base/span.h"
#include "mcp/client/oauth/options.h"

typedef struct
{
  char *resource;              /* for the `resource` parameter, or nullptr to omit it */
  char *resource_metadata_url; /* nullptr for a 2025-03-26 server, which has no such document */
  char *resource_scope;        /* its `scopes_supported`, joined by spaces, or nullptr */

  char *issuer;
  char *authorization_endpoint, *token_endpoint;
  char *registration_endpoint, *revocation_endpoint; /* optional */
  GBytes *metadata;                                  /* the authorization server's JSON object */
} CribOAuthDiscovery;

/* Blocks. @resource_metadata_url is from a challenge, and @preferred_issuer from an earlier login;
 * each may be nullptr. Every endpoint of the result uses HTTPS, unless the user has configured a
 * loopback URL.
 */
[[nodiscard]] CribOAuthDiscovery *crib_oauth_discovery_run (const CribOAuthOptions *options,
                                                            const char *resource_metadata_url,
                                                            const char *preferred_issuer,
                                                            GError **error);
void crib_oauth_discovery_free (CribOAuthDiscovery *discovery);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribOAuthDiscovery, crib_oauth_discovery_free)

/* Whether the member @name of the metadata is true, is an array, or is an array with @value. */
bool crib_oauth_discovery_has_flag (const CribOAuthDiscovery *discovery, const char *name);
bool crib_oauth_discovery_has_list (const CribOAuthDiscovery *discovery, const char *name);
bool crib_oauth_discovery_lists_value (const CribOAuthDiscovery *discovery,
                                       const char *name,
                                       const char *value);

/* redirect.h: validates an authorization response (RFC 6749, 4.1.2; RFC 9207). */
#pragma once

#include <glib.h>

typedef struct
{
  const char *redirect_uri, *state, *issuer;
  bool requires_issuer; /* the authorization server advertises the `iss` parameter */
} CribExpectedRedirect;

/* Returns the authorization code of @url, which the listener received or the user pasted. An error
 * quotes the authorization server's only if `state` and `iss` are as expected, and never the code.
 */
[[nodiscard]] char *crib_redirect_parse (const char *url,
                                         const CribExpectedRedirect *expected,
                                         GError **error);

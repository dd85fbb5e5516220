/* login.h: the authorization code flow with PKCE, and logout.
 *
 * These functions block on the network and on the store's lock, so they are for a command of its
 * own. Error messages may quote servers, and must be sanitized for display.
 */
#pragma once

#include "base/redactor.h"
#include "mcp/client/oauth/options.h"

typedef struct CribLogin CribLogin;

/* Discovers the authorization server, selects a client, and listens for the redirect, which arrives
 * while the caller runs the main loop. Adds its secrets to the borrowed @redactor.
 */
[[nodiscard]] CribLogin *crib_login_start (CribOAuthOptions *options,
                                           CribRedactor *redactor,
                                           GError **error);
void crib_login_free (CribLogin *login);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribLogin, crib_login_free)

/* Returns an http or https URL in printable ASCII, for the user's browser. */
[[nodiscard]] char *crib_login_dup_authorization_url (const CribLogin *login);

/* Accepts a pasted @url, with the same checks as the listener. Only the first redirect counts. */
void crib_login_submit_redirect (CribLogin *login, const char *url);
bool crib_login_has_redirect (const CribLogin *login);

/* Requires a redirect. Exchanges its code for tokens, and saves them. */
[[nodiscard]] bool crib_login_finish (CribLogin *login, GError **error);

/* Deletes the stored credentials, and then revokes the tokens if the authorization server supports
 * that. Sets @had_tokens. A failed revocation sets @revocation_error, and is not a failure.
 */
[[nodiscard]] bool crib_logout_run (const CribOAuthOptions *options,
                                    CribRedactor *redactor,
                                    bool *had_tokens,
                                    GError **revocation_error,
                                    GError **error);

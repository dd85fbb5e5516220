/* login-state.h: whether the user is logged in to a server, according to the token store. */
#pragma once

#include "mcp/client/oauth/options.h"
#include "source/mcp/server-config.h"

typedef enum : guint8
{
  CRIB_LOGIN_NONE,               /* there are no tokens, and the server has not asked for any */
  CRIB_LOGIN_REQUIRED,           /* it has asked for a token, or the token has expired */
  CRIB_LOGIN_INSUFFICIENT_SCOPE, /* there are tokens, but it has asked for more scopes */
  CRIB_LOGIN_ACTIVE,
} CribLoginState;

/* Accepts any entry, and contacts no server. */
CribLoginState crib_server_get_login_state (const CribServerConfig *config, const char *agent_dir);

/* Returns the options for crib_logout_run() without resolving the entry, which may be disabled or
 * invalid, or nullptr if it has no store. They lack only a configured client secret. Sets @error
 * if its URL needs an unset variable, so that the store is unknown.
 */
[[nodiscard]] CribOAuthOptions *crib_server_dup_logout_options (const CribServerConfig *config,
                                                                const char *agent_dir,
                                                                GError **error);

/* Returns "none", "required", "insufficient_scope" or "active". */
const char *crib_login_state_to_string (CribLoginState state);

/* oauth-config.h: the OAuth keys of a server entry, as Pi, Claude Code, Codex or Cursor names them.
 */
#pragma once

#include "base/json.h"
#include "mcp/client/oauth/options.h"
#include "source/mcp/gateway-context.h"

/* The key of the client secret among the outputs of `!command` values. No header has this name. */
#define CRIB_OAUTH_SECRET_KEY "oauth clientSecret"

/* Checks the OAuth keys of @entry. No message quotes a value. */
[[nodiscard]] bool crib_oauth_config_validate (json_object *entry, GError **error);

/* Whether the `auth` key of @entry has Cursor's OAuth settings, rather than Pi's provider. */
bool crib_oauth_config_has_cursor_keys (json_object *entry);

/* Whether the valid HTTP @entry has neither an Authorization header in @headers, which may be
 * nullptr, nor `"oauth": false`.
 */
bool crib_oauth_config_is_enabled (json_object *entry, json_object *headers);

/* Returns the shell command that prints the client secret, or nullptr. */
const char *crib_oauth_config_get_secret_command (json_object *entry);

/* Expands the variables of the valid @entry. @url is expanded already. @secret_output is the output
 * of the secret's command, if it has one. Fails as the functions of config/variables.h do.
 */
[[nodiscard]] CribOAuthOptions *crib_oauth_config_resolve (json_object *entry,
                                                           const char *name,
                                                           const char *url,
                                                           const char *secret_output,
                                                           const CribGatewayContext *context,
                                                           GError **error);

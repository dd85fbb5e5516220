/* resolved-config.h: a server's endpoint with its variables and `!command` values resolved. */
#pragma once

#include "mcp/client/oauth/options.h"
#include "source/mcp/gateway-context.h"
#include "source/mcp/server-config.h"

typedef struct
{
  char *workspace;  /* as in crib_workspace_variable_dup() */
  GStrv argv, envp; /* for stdio */
  char *cwd;
  char *url; /* for HTTP, as in CribHttpRequest */
  GStrv headers;
  CribOAuthOptions *oauth; /* nullptr if OAuth does not apply */

  char *entry_hash, *values_hash; /* of the unresolved entry, and of its resolved values */
} CribResolvedConfig;

/* Returns the first `!command` of @endpoint whose key is not in @outputs, a table from key to the
 * command's output, and sets @key. Returns nullptr if there is none.
 */
const char *crib_resolved_config_find_command (const CribServerEndpoint *endpoint,
                                               GHashTable *outputs,
                                               const char **key);

/* @outputs must be complete. Adds the secrets among the values to the redactor of @context. Fails
 * if a required variable is unset, with a message to append to the server's name.
 */
[[nodiscard]] CribResolvedConfig *crib_resolved_config_new (const CribServerConfig *config,
                                                            GHashTable *outputs,
                                                            const CribGatewayContext *context,
                                                            GError **error);

void crib_resolved_config_free (CribResolvedConfig *resolved);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribResolvedConfig, crib_resolved_config_free)

/* workspace-variable.h: the directory that an editor's `${workspaceFolder}` means in an entry. */
#pragma once

#include "source/mcp/gateway-context.h"
#include "source/mcp/server-config.h"

/* Whether @config refers to the workspace, by any of its variables. */
bool crib_workspace_variable_is_used (const CribServerConfig *config);

/* Returns the environment's `workspaceFolder`, else the project whose `.vscode` or `.cursor`
 * directory has the file of @config, else the agent's root, else the working directory.
 *
 * Returns nullptr if @config does not use it, or if that working directory is the home or root
 * directory, in which an editor starts the servers that belong to no project.
 */
[[nodiscard]] char *crib_workspace_variable_dup (const CribServerConfig *config,
                                                 const CribGatewayContext *context);

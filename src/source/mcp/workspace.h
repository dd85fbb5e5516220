/* workspace.h: how a server depends on the working directory: its roots, and its cache entry. */
#pragma once

#include "source/mcp/resolved-config.h"

/* Returns the result of the server's `roots/list`: the roots of the agent, if it has any. Otherwise
 * a program gets its working directory, unless its arguments name a directory, which the root would
 * replace, or a shell starts it and could pass one. A remote server then gets no root.
 */
[[nodiscard]] char *crib_workspace_dup_roots (const CribResolvedConfig *resolved,
                                              const CribGatewayContext *context);

/* Whether the command line of @resolved names a file by a path relative to its working directory.
 * In another directory, it would be another program or have other data.
 */
bool crib_workspace_has_relative_file (const CribResolvedConfig *resolved);

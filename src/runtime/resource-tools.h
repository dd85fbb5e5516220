/* resource-tools.h: the source of the tools that list and read the resources of MCP servers.
 *
 * They are in the catalog while a server offers resources. A call that names a server is treated as
 * an operation of that server, so a policy rule that covers the server covers the call.
 */
#pragma once

#include "config/settings.h"
#include "runtime/discovery.h"

/* Borrows @registry, @discovery and @settings. */
[[nodiscard]] CribSource *crib_resource_tools_new (CribSourceRegistry *registry,
                                                   CribDiscovery *discovery,
                                                   const CribSettings *settings);

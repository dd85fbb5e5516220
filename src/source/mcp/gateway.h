/* gateway.h: the source for the tools of upstream MCP servers.
 *
 * In each function, @config_paths lists `mcpServers` files, or is nullptr for the optional mcp.json
 * in the agent directory. An entry replaces one of the same name in an earlier file.
 */
#pragma once

#include "config/settings.h"
#include "source/mcp/upstream.h"
#include "source/source.h"

/* Borrows @settings. Reads nothing before the first refresh, and starts servers on demand. Do not
 * free it from one of its own callbacks.
 */
[[nodiscard]] CribSource *crib_gateway_new (const char *const *config_paths,
                                            const char *cwd,
                                            const CribSettings *settings);

/* Returns a refreshed gateway for use without a runtime. It borrows @redactor, and prints nothing.
 */
[[nodiscard]] CribSource *crib_gateway_new_standalone (const char *const *config_paths,
                                                       const char *cwd,
                                                       const CribSettings *settings,
                                                       CribRedactor *redactor);

/* Returns the server @name, which is borrowed until the next refresh, or nullptr. */
CribUpstream *crib_gateway_find_upstream (CribSource *source, const char *name, GError **error);

/* Returns the `gateway` member of the `serverInfo` of a toolcrib that serves @config_paths. A
 * gateway imports no tools from a server that has its own id.
 */
[[nodiscard]] char *crib_gateway_dup_id (const char *const *config_paths,
                                         const CribSettings *settings);

/* Returns an array of CribServerConfig, which is empty if a file is missing or invalid. */
[[nodiscard]] GPtrArray *crib_gateway_load_entries (const char *const *config_paths,
                                                    const CribSettings *settings);

/* @server is nullptr for an error in the file. @error_message is nullptr on success. */
typedef void (*CribServerFunc) (const char *server,
                                guint tool_count,
                                const char *error_message,
                                gpointer data);

/* Starts each enabled server, even if it is cached, iterates the main loop until each has listed
 * its tools or failed, and calls @func for each.
 */
void crib_gateway_check (const char *const *config_paths,
                         const char *cwd,
                         const CribSettings *settings,
                         CribServerFunc func,
                         gpointer data);

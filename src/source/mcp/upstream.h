/* upstream.h: the state machine of one configured server, and its tools.
 *
 * The tool list is unknown, loaded from the cache, or live: listed by the server for this process.
 * A call waits until it is live. Nothing runs for a disabled or invalid entry.
 */
#pragma once

#include "source/mcp/resolved-config.h"

typedef struct CribUpstream CribUpstream;

/* Borrows @context. Starts no process, and so reads the cache only if @config has no `!command`. */
[[nodiscard]] CribUpstream *crib_upstream_new (CribServerConfig *config,
                                               const CribGatewayContext *context);

/* @upstream must be idle: no call is waiting or running. Do not free it from its own callbacks. */
void crib_upstream_free (CribUpstream *upstream);
bool crib_upstream_is_idle (CribUpstream *upstream);

/* All are borrowed. The table maps names to tools. The error message, which includes the remedy, is
 * that of the last discovery, or nullptr if it succeeded.
 */
const CribServerConfig *crib_upstream_get_config (CribUpstream *upstream);
GHashTable *crib_upstream_get_tools (CribUpstream *upstream);
const char *crib_upstream_get_error (CribUpstream *upstream);

/* Borrowed until the next discovery. It is nullptr until the entry's commands have succeeded. */
const CribResolvedConfig *crib_upstream_get_resolved_config (CribUpstream *upstream);

/* Starts to discover the tools if necessary. A cached list suffices unless @requires_live is set.
 * Returns whether the caller should wait for on_changed().
 */
bool crib_upstream_discover_tools (CribUpstream *upstream, bool requires_live);

/* Returns the borrowed server, or nullptr if the entry is unusable. */
const CribServer *crib_upstream_get_server (CribUpstream *upstream);

/* As refresh_list() and set_roots() of CribSourceClass. The roots are in the gateway's context.
 * For the tools, only a remote server whose cached list has expired is contacted.
 */
void crib_upstream_refresh_list (CribUpstream *upstream, CribMcpListKind kind);
void crib_upstream_notify_roots_changed (CribUpstream *upstream);

/* As refresh_tool() of CribSourceClass. */
bool crib_upstream_refresh_tool (CribUpstream *upstream, CribCall *call);

/* The tool of @call is one that the server has listed, or an operation of its CribServer. */
void crib_upstream_call_tool (CribUpstream *upstream, CribCall *call);

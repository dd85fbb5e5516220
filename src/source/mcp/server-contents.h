/* server-contents.h: keeps the CribServer of one upstream current, and runs its operations.
 *
 * Prompts and resources are listed independently of the tools, so a long list delays no call.
 */
#pragma once

#include "source/mcp/server-connection.h"
#include "source/server.h"

typedef struct CribServerContents CribServerContents;

/* Borrows @config and @context. @on_listed runs from the main loop when a listing has ended. */
[[nodiscard]] CribServerContents *crib_server_contents_new (const CribServerConfig *config,
                                                            const CribGatewayContext *context,
                                                            GDestroyNotify on_listed,
                                                            gpointer data);

/* Fails the subscriptions. @contents must be detached. */
void crib_server_contents_free (CribServerContents *contents);

const CribServer *crib_server_contents_get_server (CribServerContents *contents);

/* Returns the borrowed, interned instructions, or nullptr. */
GRefString *crib_server_contents_get_instructions (CribServerContents *contents);

/* Read and write the members of the cached JSON object, other than `tools`. */
void crib_server_contents_load (CribServerContents *contents, CribSpan cached);
void crib_server_contents_write (GString *out, CribServerContents *contents);

/* Call it after each handshake of @connection, with its result. Every list becomes stale. */
void crib_server_contents_attach (CribServerContents *contents,
                                  CribServerConnection *connection,
                                  CribSpan server_info,
                                  CribSpan handshake);

/* Call it before the connection is freed. */
void crib_server_contents_detach (CribServerContents *contents);

/* Requests each stale list, if there is a connection. */
void crib_server_contents_start_listing (CribServerContents *contents);

/* A client is about to read the list @kind. Requests it unless it is known to be current, and
 * returns false if it is unknown and there is no connection.
 */
bool crib_server_contents_refresh_list (CribServerContents *contents, CribMcpListKind kind);

/* Whether a list is being fetched that is unknown or that a client waits for. This ends
 * within a few seconds, with on_changed() of the source.
 */
bool crib_server_contents_is_pending (CribServerContents *contents);

/* Whether the connection is needed, for a list that is being fetched or for a subscription. */
bool crib_server_contents_is_busy (const CribServerContents *contents);

/* Handle the server's notifications. */
void crib_server_contents_invalidate_list (CribServerContents *contents, CribMcpListKind kind);
void crib_server_contents_report_update (CribServerContents *contents, CribSpan params);

/* Whether @tool is an operation of some CribServer, and not a tool that a server has listed. */
bool crib_server_contents_is_operation (const CribTool *tool);

/* Starts @call of an operation. @contents must be attached. */
void crib_server_contents_start_call (CribServerContents *contents, CribCall *call);

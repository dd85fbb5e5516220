/* server-connection.h: the MCP client of one server. Forwards tool calls to the server, and their
 * progress, elicitations and results back, with secrets redacted from what the user sees.
 */
#pragma once

#include "mcp/client/client.h"
#include "source/mcp/resolved-config.h"

typedef struct CribServerConnection CribServerConnection;

/* Borrows @config, @resolved and @context. Only the callbacks of @options and their data are used.
 * The server is not started or contacted before the first request.
 */
[[nodiscard]] CribServerConnection *crib_server_connection_new (const CribServerConfig *config,
                                                                const CribResolvedConfig *resolved,
                                                                const CribGatewayContext *context,
                                                                CribMcpOptions options);

/* @connection must be idle: no call is running. */
void crib_server_connection_free (CribServerConnection *connection);
bool crib_server_connection_is_idle (const CribServerConnection *connection);

/* Returns the monotonic time at which a call last ended, or 0. */
gint64 crib_server_connection_get_last_call_time (const CribServerConnection *connection);

CribMcpClient *crib_server_connection_get_client (CribServerConnection *connection);

/* Takes over @call, which has not run. @data is that of the connection's options. */
typedef void (*CribCallRetryFunc) (CribCall *call, gpointer data);

/* Finishes @call, possibly before returning. @tool is the current version of the call's tool. If
 * the server rejects the headers derived from it, the optional @on_outdated gets @call instead.
 */
void crib_server_connection_call_tool (CribServerConnection *connection,
                                       CribCall *call,
                                       const CribTool *tool,
                                       CribCallRetryFunc on_outdated);

/* The same for a request other than `tools/call`, whose `params` are the input of @call. */
void crib_server_connection_send_request (CribServerConnection *connection,
                                          CribCall *call,
                                          const char *method);

/* Records whether @failure is an authorization error. Returns a redacted message that names the
 * server and the remedy.
 */
[[nodiscard]] char *crib_server_connection_handle_error (CribServerConnection *connection,
                                                         const CribMcpResponse *failure);

/* If no call is running, returns whether an authorization error was recorded, and clears it. */
bool crib_server_connection_take_auth_error (CribServerConnection *connection);

/* Returns true once when the user has logged in after the server required it. */
bool crib_server_connection_take_new_login (CribServerConnection *connection);

/* Returns a server's @message for display: redacted, on one line, and truncated. */
[[nodiscard]] char *crib_server_message_sanitize (const char *message,
                                                  const CribRedactor *redactor);

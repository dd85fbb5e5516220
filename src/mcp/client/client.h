/* client.h: a client of one MCP server, over any transport, in either era.
 *
 * The client connects with its first request, and again with the first request after a connection
 * loss. It never resends a request that the server may have executed.
 *
 * Callbacks run from the main loop, never from a call into this module. They may start and cancel
 * requests, but not free the client.
 */
#pragma once

#include "mcp/client/elicitation.h"

typedef struct CribMcpClient CribMcpClient;
typedef struct CribMcpRequest CribMcpRequest;

/* Takes ownership of @transport. */
[[nodiscard]] CribMcpClient *crib_mcp_client_new (CribTransport *transport,
                                                  const CribMcpOptions *options);

/* Stops the server or ends the session. Every request must have completed or been cancelled. */
void crib_mcp_client_free (CribMcpClient *client);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribMcpClient, crib_mcp_client_free)

const CribMcpOptions *crib_mcp_client_get_options (CribMcpClient *client);

/* Whether a handshake is in progress. It outlasts the requests that time out waiting for it. */
bool crib_mcp_client_is_connecting (const CribMcpClient *client);

typedef struct
{
  /* Runs once, unless the request is cancelled. The request is freed afterwards. */
  CribMcpResponseFunc on_response;

  /* Optional. Receives the `params` of a progress notification. */
  void (*on_progress) (CribSpan params, gpointer data);
  CribMcpElicitationFunc on_elicitation;    /* optional */
  GDestroyNotify on_elicitations_withdrawn; /* optional; as in crib_mcp_recipient_new() */
} CribMcpRequestHandler;

/* @params is a JSON object without `_meta`. */
CribMcpRequest *crib_mcp_client_send_request (CribMcpClient *client,
                                              const char *method,
                                              CribSpan params,
                                              const CribMcpRequestHandler *handler,
                                              gpointer data);

/* The same for a request of @owner, which is as in CribMcpCall. */
CribMcpRequest *crib_mcp_client_send_owned_request (CribMcpClient *client,
                                                    const char *method,
                                                    CribSpan params,
                                                    gconstpointer owner,
                                                    const CribMcpRequestHandler *handler,
                                                    gpointer data);

/* Starts or stops on_resource_updated() for @uri. A subscription outlasts a reconnection. */
void crib_mcp_client_set_subscribed (CribMcpClient *client, const char *uri, bool is_subscribed);

/* Tells a connected server that the result of dup_roots() has changed. */
void crib_mcp_client_notify_roots_changed (CribMcpClient *client);

typedef struct
{
  const char *name;
  CribSpan arguments; /* a JSON object */
  CribSpan schema;    /* the tool's `inputSchema`, for its `x-mcp-header` annotations; or absent */

  /* A legacy server's elicitation may not identify its call. It is then delivered only if all
   * running calls have the same owner.
   */
  gconstpointer owner;

  bool requires_task; /* its `execution.taskSupport` is "required" */
} CribMcpCall;

/* The result is the server's CallToolResult, unchanged. */
CribMcpRequest *crib_mcp_client_call_tool (CribMcpClient *client,
                                           const CribMcpCall *call,
                                           const CribMcpRequestHandler *handler,
                                           gpointer data);

/* Notifies the server, and frees @request. */
void crib_mcp_request_cancel (CribMcpRequest *request);

/* elicitation.h: routes a server's requests for user input to the calls that caused them.
 *
 * A legacy server sends `elicitation/create` while the call is pending. A modern server responds to
 * the call with a round of input requests, and the client resends the call with the responses.
 */
#pragma once

#include "mcp/client/connection.h"

typedef struct CribMcpElicitation CribMcpElicitation;

/* Receives the `params` of @elicitation, and in the modern era its @key. The call's timeout is
 * paused until crib_mcp_elicitation_respond(). @elicitation is invalid once the call has ended.
 */
typedef void (*CribMcpElicitationFunc) (CribMcpElicitation *elicitation,
                                        const char *key,
                                        CribSpan params,
                                        gpointer data);

/* Frees @elicitation, and may run inside that callback. @action is "accept", "decline" or "cancel".
 * @content is the completed form as a JSON object, or absent; omitted fields get their defaults.
 */
void crib_mcp_elicitation_respond (CribMcpElicitation *elicitation,
                                   const char *action,
                                   CribSpan content);

/* The rest is for client.c, which has one router, and one recipient for each request. */
typedef struct CribMcpRouter CribMcpRouter;
typedef struct CribMcpRecipient CribMcpRecipient;

[[nodiscard]] CribMcpRouter *crib_mcp_router_new (CribMcpConnection *connection);
void crib_mcp_router_free (CribMcpRouter *router);

/* Routes a legacy `elicitation/create`. @stream_id is as in CribTransportHandler. */
void crib_mcp_router_handle_request (CribMcpRouter *router,
                                     const CribRpcMessage *message,
                                     gint64 stream_id);

/* Handles the @params of a server's `notifications/cancelled`. */
void crib_mcp_router_handle_cancellation (CribMcpRouter *router, CribSpan params);

/* Suppresses the responses to the open legacy elicitations, whose connection has closed. */
void crib_mcp_router_invalidate_ids (CribMcpRouter *router);

/* @owner is as in CribMcpCall. Without @on_elicitation, each elicitation is cancelled. The optional
 * @on_withdrawn runs if the server cancels one, and makes all of the recipient's invalid.
 */
[[nodiscard]] CribMcpRecipient *crib_mcp_recipient_new (CribMcpRouter *router,
                                                        gconstpointer owner,
                                                        CribMcpElicitationFunc on_elicitation,
                                                        GDestroyNotify on_withdrawn,
                                                        gpointer data);
void crib_mcp_recipient_free (CribMcpRecipient *recipient);

/* @id identifies the recipient's pending request on the connection, or is 0 if there is none. */
void crib_mcp_recipient_set_request_id (CribMcpRecipient *recipient, gint64 id);

/* Delivers the input requests of the `input_required` @result one at a time, and then calls
 * @on_complete. Fails if a request is unsupported or a limit is exceeded.
 */
[[nodiscard]] bool crib_mcp_recipient_start_round (CribMcpRecipient *recipient,
                                                   CribSpan result,
                                                   GSourceOnceFunc on_complete,
                                                   gpointer data,
                                                   GError **error);

/* Writes `inputResponses` and `requestState` of the last round, if any, to the object @params. */
void crib_mcp_recipient_write_responses (CribMcpRecipient *recipient, GString *params);

/* Discards the last round, whose responses the server has received. */
void crib_mcp_recipient_clear_round (CribMcpRecipient *recipient);

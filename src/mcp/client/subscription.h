/* subscription.h: requests a server's notifications about its lists and resources, in either era.
 *
 * For client.c, which has one subscription.
 */
#pragma once

#include "mcp/client/connection.h"

typedef struct CribMcpSubscription CribMcpSubscription;

/* Borrows @connection, whose options receive the notifications. */
[[nodiscard]] CribMcpSubscription *crib_mcp_subscription_new (CribMcpConnection *connection);
void crib_mcp_subscription_free (CribMcpSubscription *self);

/* Call the first after each handshake, with the server's @capabilities, and the second when the
 * connection has closed.
 */
void crib_mcp_subscription_start (CribMcpSubscription *self, CribSpan capabilities);
void crib_mcp_subscription_stop (CribMcpSubscription *self);

/* As crib_mcp_client_set_subscribed(). */
void crib_mcp_subscription_set_resource (CribMcpSubscription *self,
                                         const char *uri,
                                         bool is_subscribed);

/* Ignores a notification that is not about the subscription. */
void crib_mcp_subscription_handle_notification (CribMcpSubscription *self,
                                                const CribRpcMessage *message);

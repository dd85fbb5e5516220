/* dispatch.h: routes each message of a client to its handler, in either era and on any transport.
 */
#pragma once

#include "frontend/mcp/server-request.h"

/* @peer is nullptr over HTTP outside a session. @message is borrowed, and may be invalid.
 * send_response() of @responder is called exactly once, during this call or later.
 */
void crib_dispatch_message (CribTenant *tenant,
                            CribPeer *peer,
                            CribResponder *responder,
                            const CribMessage *message);

/* Responds with an error to a message that is not dispatched. @id may be absent. */
void crib_dispatch_reject (CribResponder *responder, CribSpan id, int code, const char *reason);

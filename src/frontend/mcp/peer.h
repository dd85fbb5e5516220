/* peer.h: the client's side of stdio, or of one MCP session over HTTP. */
#pragma once

#include "frontend/mcp/resource-watches.h"
#include "frontend/mcp/server-request.h"

/* @tenant owns the peer, which may expire while it has no open request or notification stream. */
CribPeer *crib_peer_new (CribTenant *tenant);

/* Cancels its requests and frees it. Its cells continue, and the same tenant can wait for them. */
void crib_peer_close (CribPeer *peer);

const char *crib_peer_get_session_id (CribPeer *peer);

/* Stores the outcome of `initialize`. Until then, the revision is nullptr. */
void crib_peer_initialize (CribPeer *peer,
                           const char *revision,
                           CribClientCapabilities capabilities);
const char *crib_peer_get_revision (CribPeer *peer);
CribClientCapabilities crib_peer_get_capabilities (CribPeer *peer);

/* Passes the roots of @peer to the upstream servers. All clients share those servers, so it must be
 * the only one.
 */
void crib_peer_enable_roots (CribPeer *peer);

/* The resources of its `resources/subscribe` requests. */
CribResourceWatches *crib_peer_get_resource_watches (CribPeer *peer);

/* The context of requests that name none. @on_detach runs when @peer is freed. */
void crib_peer_set_context (CribPeer *peer, gpointer context, GDestroyNotify on_detach);
gpointer crib_peer_get_context (CribPeer *peer);

/* Sets the responder for messages that belong to no request, and closes the previous one. */
void crib_peer_set_notification_stream (CribPeer *peer, CribResponder *stream);

/* Sends the prompts of @owner_id on @responder, or with nullptr on the notification stream, if any.
 */
void crib_peer_send_elicitations (CribPeer *peer, const char *owner_id, CribResponder *responder);

/* Handles a notification, or the response to an elicitation or to `roots/list`. */
void crib_peer_handle_message (CribPeer *peer, const CribMessage *message);

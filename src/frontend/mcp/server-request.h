/* server-request.h: one request, from its arrival to its response.
 *
 * Replying, failing, rejecting and cancelling each free the request; exactly one of them happens.
 */
#pragma once

#include "frontend/mcp/server-result.h"
#include "frontend/mcp/tenant.h"

typedef struct CribServerRequest CribServerRequest;
typedef struct CribPeer CribPeer;

/* Handles one method. @message is borrowed for the duration of the call. */
typedef void (*CribHandlerFunc) (CribServerRequest *request, const CribMessage *message);

/* @peer is nullptr over HTTP outside a session. @peer_capabilities apply to a legacy request. */
[[nodiscard]] CribServerRequest *crib_server_request_new (CribTenant *tenant,
                                                          CribPeer *peer,
                                                          CribClientCapabilities peer_capabilities,
                                                          CribResponder *responder,
                                                          const CribMessage *message);

/* Returns the open request of @peer with @id, or the oldest if @id is absent; else nullptr. */
CribServerRequest *crib_server_request_find (CribTenant *tenant, CribPeer *peer, CribSpan id);

CribTenant *crib_server_request_get_tenant (CribServerRequest *request);
CribService *crib_server_request_get_service (CribServerRequest *request);
CribPeer *crib_server_request_get_peer (CribServerRequest *request);
CribResponder *crib_server_request_get_responder (CribServerRequest *request);
CribClientCapabilities crib_server_request_get_capabilities (CribServerRequest *request);
bool crib_server_request_is_stateless (CribServerRequest *request);

typedef struct
{
  GDestroyNotify on_cancel;       /* must drop its reference to the request, which is freed next */
  GDestroyNotify on_shutdown;     /* optional: must reply; the default is to cancel with an error */
  bool ignores_legacy_disconnect; /* whether a legacy request continues without its connection */
} CribDeferredResponse;

/* A handler that returns without responding must call this. @deferred is borrowed. */
void crib_server_request_defer (CribServerRequest *request,
                                const CribDeferredResponse *deferred,
                                gpointer data);

/* Refreshes the runtime, and runs @handler when tool discovery ends according to @wait_mode. */
void crib_server_request_wait_for_discovery (CribServerRequest *request,
                                             const CribMessage *message,
                                             CribDiscoveryWaitMode wait_mode,
                                             CribHandlerFunc handler);

/* Takes @result, an open object: see server-result.h. The second sends a tool's text result. */
void crib_server_request_reply (CribServerRequest *request, GString *result);
void crib_server_request_reply_text (CribServerRequest *request, const char *text, bool is_error);

/* All respond with an error. The last is for a request that cannot be served at all, which HTTP
 * also reports in its status. @data is JSON or absent.
 */
void crib_server_request_fail (CribServerRequest *request, int code, const char *message);
void crib_server_request_fail_with_data (CribServerRequest *request,
                                         int code,
                                         const char *message,
                                         CribSpan data);
void crib_server_request_reject (CribServerRequest *request,
                                 int code,
                                 const char *message,
                                 CribSpan data);

/* Each list has one page, so this fails a request that has a cursor, and then returns false. */
bool crib_server_request_check_cursor (CribServerRequest *request, const CribMessage *message);

/* Stops the handler, and sends no response. */
void crib_server_request_cancel (CribServerRequest *request);

/* Responds to each open request of @tenant, for a shutdown. */
void crib_server_request_abort_all (CribTenant *tenant);

/* Sends a notification if the request has a progress token, unless @progress does not increase or
 * the rate limit is exceeded. @progress and @total are JSON, @message is text; any may be absent.
 */
void crib_server_request_send_progress (CribServerRequest *request,
                                        CribSpan progress,
                                        CribSpan total,
                                        CribSpan message);

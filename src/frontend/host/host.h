/* host.h: serves one session to a Node process, on standard input and output.
 *
 * The host owns the channel, the runtime and the session. A CribHostService supplies the methods.
 */
#pragma once

#include "session/session.h"

typedef struct CribHost CribHost;

/* Valid until it is passed to one of the crib_host_return functions, which free it. */
typedef struct CribHostRequest CribHostRequest;

/* @params is a JSON object. It and @body are borrowed. A method that leaves @request pending must
 * set its cancellation callback.
 */
typedef void (*CribHostMethod) (CribHostRequest *request,
                                CribSpan params,
                                GBytes *body,
                                gpointer data);

typedef struct
{
  const char *name;
  CribHostMethod method;
} CribHostMethodEntry;

typedef struct
{
  const CribHostMethodEntry *methods; /* terminated by a nullptr name */
  CribSessionHandler session_handler;
} CribHostService;

/* The service for the JS client. Its data is the CribHost. */
extern const CribHostService crib_client_service;

[[nodiscard]] CribHost *crib_host_new (CribRuntimeOptions options);
void crib_host_free (CribHost *host);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribHost, crib_host_free)

/* Serves a session until standard input closes, then cancels the pending requests. @data is passed
 * to the methods and the session handler of @service.
 */
void crib_host_serve (CribHost *host, const CribHostService *service, gpointer data);

/* The session exists only during crib_host_serve(). */
CribRuntime *crib_host_get_runtime (CribHost *host);
CribSession *crib_host_get_session (CribHost *host);

/* The source of the tools that run in the Node process. */
CribSource *crib_host_get_client_source (CribHost *host);

CribHost *crib_host_request_get_host (CribHostRequest *request);

/* @on_cancel must complete @request before it returns. */
typedef void (*CribHostCancelFunc) (CribHostRequest *request, gpointer data);
void crib_host_set_cancel (CribHostRequest *request, CribHostCancelFunc on_cancel, gpointer data);

/* Cancelling @request cancels @pending. If @pending is nullptr, @request is not accessed. */
void crib_host_bind_reply (CribHostRequest *request, CribPendingReply *pending);

/* Calls @method once discovery has finished as @mode specifies, or @request is cancelled. */
void crib_host_defer_request (CribHostRequest *request,
                              CribSpan params,
                              GBytes *body,
                              CribDiscoveryWaitMode mode,
                              CribHostMethod method,
                              gpointer data);

/* Takes ownership of @json, which is nullptr for no value. */
void crib_host_return (CribHostRequest *request, GString *json);
void crib_host_return_error (CribHostRequest *request, const char *message);
void crib_host_return_reply (CribHostRequest *request, const CribReply *reply, bool for_model);

/* Returns an open JSON object, to which the caller adds members. */
[[nodiscard]] GString *crib_host_event_new (const char *name);

/* Closes, sends and frees @event. @request is the request that it belongs to, or nullptr. */
void crib_host_emit_event (CribHost *host, CribHostRequest *request, GString *event);

/* Callbacks for CribObserver, CribSessionHandler and CribRuntimeOptions, in that order. @data is
 * the CribHost.
 */
void crib_host_emit_notification (const char *cell_id, CribSpan text, gpointer request);
void crib_host_show_prompt (const char *cell_id, CribUserPrompt *prompt, gpointer data);
void crib_host_report_warning (const char *message, gpointer host);

/* deferred-request.c: defers a request until discovery has finished. */
#include "frontend/host/host.h"

typedef struct
{
  CribHostRequest *request;
  CribHostMethod method;
  char *params;
  GBytes *body;
  gpointer data;
  CribDiscoveryWait *discovery_wait;
} DeferredRequest;

static void
resume_request (gpointer data)
{
  g_autofree DeferredRequest *deferred = data;
  g_autofree char *params = deferred->params;
  g_autoptr (GBytes) body = deferred->body;

  deferred->method (deferred->request, crib_span (params), body, deferred->data);
}

static void
on_cancel (CribHostRequest *, gpointer deferred)
{
  crib_discovery_wait_cancel (((DeferredRequest *) deferred)->discovery_wait);
  resume_request (deferred);
}

void
crib_host_defer_request (CribHostRequest *request,
                         CribSpan params,
                         GBytes *body,
                         CribDiscoveryWaitMode mode,
                         CribHostMethod method,
                         gpointer data)
{
  CribRuntime *runtime = crib_host_get_runtime (crib_host_request_get_host (request));
  DeferredRequest *deferred = g_new (DeferredRequest, 1);

  *deferred =
    (DeferredRequest){ request, method, crib_span_dup (params), g_bytes_ref (body), data };
  crib_host_set_cancel (request, on_cancel, deferred);
  crib_runtime_await_discovery (runtime, nullptr, mode, &deferred->discovery_wait, resume_request,
                                deferred);
}

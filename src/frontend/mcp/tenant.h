/* tenant.h: the state of one client: a bearer token over HTTP, or the process on stdio.
 *
 * Every handle and id is looked up within a tenant, so no client can access another's objects.
 */
#pragma once

#include "frontend/mcp/elicitation.h"
#include "frontend/mcp/handle-table.h"
#include "frontend/mcp/service.h"
#include "session/session.h"

typedef struct CribTenant CribTenant;

/* In the order of destruction: an object may reference only those of a later table. */
typedef enum : guint8
{
  CRIB_TABLE_SUSPENDED_CALLS,
  CRIB_TABLE_PEERS,
  CRIB_TABLE_CONTEXTS,
} CribTenantTable;

[[nodiscard]] CribTenant *crib_tenant_new (CribService *service);

/* It must have no open request: see crib_server_request_abort_all(). */
void crib_tenant_free (CribTenant *tenant);

CribService *crib_tenant_get_service (CribTenant *tenant);
CribHandleTable *crib_tenant_get_table (CribTenant *tenant, CribTenantTable table);
CribElicitationQueue *crib_tenant_get_elicitations (CribTenant *tenant);

/* The open requests, oldest first. Only server-request.c uses the queue. */
GQueue *crib_tenant_get_requests (CribTenant *tenant);

/* The session shares its memory budget and cell ids with the other sessions of @tenant. */
[[nodiscard]] CribSession *crib_tenant_create_session (CribTenant *tenant,
                                                       const CribSessionHandler *handler,
                                                       gpointer data);

/* Whether a cell is live, or has ended and not had its last reply. */
bool crib_tenant_has_pending_cells (CribTenant *tenant);

#include "frontend/mcp/tenant.h"

static constexpr guint TABLE_CAPACITIES[] = {
  [CRIB_TABLE_SUSPENDED_CALLS] = 256,
  [CRIB_TABLE_PEERS] = 128,
  [CRIB_TABLE_CONTEXTS] = 256,
};

struct CribTenant
{
  CribService *service;
  CribHandleTable *tables[G_N_ELEMENTS (TABLE_CAPACITIES)];
  CribElicitationQueue *elicitations;
  GQueue sessions, requests;
};

CribTenant *
crib_tenant_new (CribService *service)
{
  CribTenant *tenant = g_new (CribTenant, 1);

  *tenant = (CribTenant){ .service = service, .elicitations = crib_elicitation_queue_new () };
  for (gsize i = 0; i < G_N_ELEMENTS (tenant->tables); i++)
    tenant->tables[i] = crib_handle_table_new (TABLE_CAPACITIES[i],
                                               crib_service_get_options (service)->idle_timeout_s);
  return tenant;
}

void
crib_tenant_free (CribTenant *tenant)
{
  g_assert (g_queue_is_empty (&tenant->requests));

  for (gsize i = 0; i < G_N_ELEMENTS (tenant->tables); i++)
    crib_handle_table_free (tenant->tables[i]);
  crib_elicitation_queue_free (tenant->elicitations);
  g_free (tenant);
}

CribService *
crib_tenant_get_service (CribTenant *tenant)
{
  return tenant->service;
}

CribHandleTable *
crib_tenant_get_table (CribTenant *tenant, CribTenantTable table)
{
  return tenant->tables[table];
}

CribElicitationQueue *
crib_tenant_get_elicitations (CribTenant *tenant)
{
  return tenant->elicitations;
}

GQueue *
crib_tenant_get_requests (CribTenant *tenant)
{
  return &tenant->requests;
}

CribSession *
crib_tenant_create_session (CribTenant *tenant, const CribSessionHandler *handler, gpointer data)
{
  CribSession *session =
    crib_session_new (crib_service_get_runtime (tenant->service),
                      crib_service_get_options (tenant->service)->cell_id_length, handler, data);

  crib_session_join_group (session, &tenant->sessions);
  return session;
}

bool
crib_tenant_has_pending_cells (CribTenant *tenant)
{
  return crib_storage_group_has_pending_cells (&tenant->sessions);
}

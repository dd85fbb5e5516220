/* endpoint.h: the transports over which clients connect to a service. Each owns its tenants. */
#pragma once

#include "frontend/mcp/access.h"
#include "frontend/mcp/service.h"

/* The first member of each endpoint. */
typedef struct CribEndpoint CribEndpoint;
struct CribEndpoint
{
  /* Aborts open requests, and waits for a limited time until their responses are written. */
  void (*free) (CribEndpoint *endpoint);

  /* Optional. From its first call, only requests that continue earlier work are served. Returns
   * whether all work is complete.
   */
  bool (*drain) (CribEndpoint *endpoint);
};

/* Serves one client on stdin and stdout, and quits @loop when that client disconnects. */
[[nodiscard]] CribEndpoint *crib_stdio_endpoint_new (CribService *service, GMainLoop *loop);

/* Serves streamable HTTP at the address of @access, which it borrows, and sets @url. */
[[nodiscard]] CribEndpoint *crib_http_endpoint_new (CribService *service,
                                                    const CribAccess *access,
                                                    char **url,
                                                    GError **error);

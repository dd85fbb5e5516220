/* transport-http.h: streamable HTTP. Each message is a POST, in a session if the server has any. */
#pragma once

#include "mcp/client/oauth/authorizer.h"
#include "mcp/client/transport.h"

/* The strings are as in CribHttpRequest, and must outlive the transport. */
typedef struct
{
  const char *url;
  const char *const *headers; /* read again for each attempt, so the values may change */
  gsize max_message_bytes;
  CribAuthorizer *authorizer; /* borrowed; nullptr without OAuth */
} CribHttpTransportOptions;

[[nodiscard]] CribTransport *crib_transport_new_http (const CribHttpTransportOptions *options);

/* transport-stdio.h: runs a server as a child process, with one message per line. */
#pragma once

#include "mcp/client/transport.h"

/* The strings are as in CribSpawnOptions, and must outlive the transport. */
typedef struct
{
  const char *const *argv;
  const char *const *envp;
  const char *cwd;
  gsize max_message_bytes;
} CribStdioTransportOptions;

[[nodiscard]] CribTransport *crib_transport_new_stdio (const CribStdioTransportOptions *options);

/* gateway-context.h: read-only settings and services that a gateway shares with its servers. */
#pragma once

#include "source/source.h"

/* Lists the ids of the gateways among a process's ancestors, to prevent unbounded recursion. */
#define CRIB_GATEWAY_CHAIN_VARIABLE "TOOLCRIB_GATEWAYS"

typedef struct
{
  CribSource *source; /* for on_changed() and on_warning() */
  CribRedactor *redactor;
  GStrv config_paths; /* absolute; at least one */
  char *gateway_id, *cwd;
  gsize max_message_bytes;
  const char *agent_dir;
  char *roots; /* the agent's, as a JSON array; nullptr if it has none */
} CribGatewayContext;

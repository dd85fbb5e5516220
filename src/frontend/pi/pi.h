/* pi.h: the host service for the Pi extension. js/pi/protocol.ts declares its messages. */
#pragma once

#include "frontend/host/host.h"

/* Serves the Pi extension on @host until standard input closes. */
void crib_pi_serve (CribHost *host);

/* Returns the tools to register with Pi, as a JSON object keyed by name. */
[[nodiscard]] char *crib_pi_dup_tool_definitions (void);

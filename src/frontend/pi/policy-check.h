/* policy-check.h: applies the policy to a call of a Pi tool that does not come from a cell.
 *
 * The model can call an MCP tool directly once a search has loaded it, so rules apply there too.
 */
#pragma once

#include "frontend/host/host.h"

/* Completes @request with no value if Pi may run @tool, or else with the reason as a JSON string.
 */
void crib_pi_authorize_call (CribHostRequest *request, CribTool *tool, GBytes *arguments);

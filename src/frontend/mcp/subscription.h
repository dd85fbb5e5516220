/* subscription.h: subscriptions/listen, which reports changes of the tool list under --direct. */
#pragma once

#include "frontend/mcp/server-request.h"

/* @request stays open until it is cancelled or the server shuts down. */
void crib_handle_subscriptions_listen (CribServerRequest *request, const CribMessage *message);

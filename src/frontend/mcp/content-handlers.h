/* content-handlers.h: the methods for the upstream servers' prompts, resources and completions. */
#pragma once

#include "frontend/mcp/server-request.h"

/* For `prompts/list`, `resources/list` and `resources/templates/list`. */
void crib_handle_content_list (CribServerRequest *request, const CribMessage *message);

/* For `prompts/get`, `resources/read` and `completion/complete`. */
void crib_handle_content_request (CribServerRequest *request, const CribMessage *message);

/* For the legacy `resources/subscribe` and `resources/unsubscribe`. */
void crib_handle_resource_subscription (CribServerRequest *request, const CribMessage *message);

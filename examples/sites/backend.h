/* backend.h: calls the Sites tools of ChatGPT's MCP server.
 *
 * Only $TOOLCRIB_SITES_URL overrides the endpoint, so no file or input can redirect the user's
 * token. The server's error text is never forwarded: it may contain a secret that is unknown here.
 */
#pragma once

#include "secrets.h"

typedef struct Backend Backend;

/* Authenticates and lists the tools. This or a later call may add `status`, `terms_url` or
 * `details` to @error_fields on failure. @secrets and @error_fields must outlive the backend.
 */
[[nodiscard]] Backend *backend_open (Secrets *secrets, json_object *error_fields, GError **error);
void backend_free (Backend *backend);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Backend, backend_free)

/* Returns the `inputSchema` of @tool, borrowed. */
[[nodiscard]] json_object *backend_get_schema (Backend *backend, const char *tool, GError **error);

/* Returns the unredacted result of @tool. Non-JSON text is wrapped as {message} or {messages}. */
[[nodiscard]] json_object *backend_call (Backend *backend,
                                         const char *tool,
                                         json_object *arguments,
                                         GError **error);

/* Returns the fields of @result, which some tools nest in a `result` member. Borrowed. */
json_object *backend_unwrap (json_object *result);

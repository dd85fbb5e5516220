/* herdr.h: a client for Herdr's Unix socket, $HERDR_SOCKET_PATH. Each request uses a new
 * connection. A request and its response are each one line of JSON.
 */
#pragma once

#include "base/json.h"

#define HERDR_ERROR (g_quark_from_static_string ("herdr"))

typedef enum : guint8
{
  HERDR_ERROR_AGENT_NOT_FOUND,
} HerdrErrorCode;

/* Calls @method and takes ownership of @params. Returns the response's `result` object, or its
 * object @member_name unless that is nullptr.
 */
[[nodiscard]] json_object *herdr_request (const char *method,
                                          json_object *params,
                                          const char *member_name,
                                          GError **error);

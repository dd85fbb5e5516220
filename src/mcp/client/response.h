/* response.h: the result or the error of a request to an MCP server. */
#pragma once

#include "base/span.h"

/* From CRIB_MCP_ERROR_TOO_LARGE on, the server may have executed the request. */
typedef enum : guint8
{
  CRIB_MCP_OK,
  CRIB_MCP_ERROR_NOT_SENT,        /* the server could not be started or reached */
  CRIB_MCP_ERROR_UNAUTHORIZED,    /* credentials are missing or invalid */
  CRIB_MCP_ERROR_SESSION_EXPIRED, /* the server rejected the session id, and executed nothing */
  CRIB_MCP_ERROR_HEADER_MISMATCH, /* a call's headers followed an outdated tool list; it did not run
                                   */
  CRIB_MCP_ERROR_REJECTED,        /* the response is a JSON-RPC or HTTP error */
  CRIB_MCP_ERROR_TOO_LARGE,       /* the response exceeds the size limit */
  CRIB_MCP_ERROR_TIMEOUT,
  CRIB_MCP_ERROR_INTERRUPTED, /* the server exited, disconnected or sent a malformed response */
} CribMcpErrorCode;

/* Every member is borrowed for the duration of a callback. Spans are JSON with unchecked UTF-8. */
typedef struct
{
  CribMcpErrorCode code;
  CribSpan result; /* if code is CRIB_MCP_OK */

  /* Describes the error, and follows the server's name: "exited with status 1". It can quote the
   * server, and so contain arbitrary bytes, including secrets.
   */
  const char *message;
  guint http_status;  /* 0 unless it is 300 or above */
  CribSpan rpc_error; /* the JSON-RPC error object, or absent */
  gint64 expiry_time; /* of a whole list: the monotonic time when its `ttlMs` ends, or 0 */
} CribMcpResponse;

typedef void (*CribMcpResponseFunc) (const CribMcpResponse *response, gpointer data);

/* Returns the CribMcpResponse.message for the JSON-RPC error object @rpc_error. */
[[nodiscard]] char *crib_mcp_describe_error (CribSpan rpc_error);

/* Returns the `code` of the response's JSON-RPC error, or 0. */
gint64 crib_mcp_response_get_rpc_code (const CribMcpResponse *response);

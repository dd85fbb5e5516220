/* jsonrpc.h: JSON-RPC 2.0 messages as raw spans. Parameters and results are checked, not parsed. */
#pragma once

#include "base/span.h"

enum : int
{
  CRIB_RPC_PARSE_ERROR = -32700,
  CRIB_RPC_INVALID_REQUEST = -32600,
  CRIB_RPC_METHOD_NOT_FOUND = -32601,
  CRIB_RPC_INVALID_PARAMS = -32602,
  CRIB_RPC_INTERNAL_ERROR = -32603,
};

typedef enum : guint8
{
  CRIB_RPC_NOT_JSON,
  CRIB_RPC_INVALID, /* valid JSON, but not a message; `id` is set if it is valid */
  CRIB_RPC_BATCH,   /* a valid array: read each element as a message */
  CRIB_RPC_REQUEST,
  CRIB_RPC_NOTIFICATION,
  CRIB_RPC_RESULT,
  CRIB_RPC_ERROR,
} CribRpcKind;

/* Each span is valid JSON within the text that was read, or absent. UTF-8 is not checked. */
typedef struct
{
  CribRpcKind kind;
  CribSpan id;     /* a string or a number; an error may have none */
  CribSpan method; /* a string with its quotes, for crib_json_span_equals_string() */
  CribSpan params; /* an object */
  CribSpan result;
  CribSpan error; /* an object: `code`, `message`, `data` */
} CribRpcMessage;

/* Accepts arbitrary bytes, and reads them in one pass. */
CribRpcMessage crib_rpc_read (CribSpan text);

/* Returns the id of an oversized message, if it is in the @head or the @tail. */
CribSpan crib_rpc_find_id (CribSpan head, CribSpan tail);

/* These append one whole message. Spans are JSON. An absent @id makes a request a notification,
 * and is `null` in an error; absent @params and @data are omitted.
 */
void crib_rpc_append_request (GString *out, CribSpan id, const char *method, CribSpan params);
void crib_rpc_append_result (GString *out, CribSpan id, CribSpan result);
void crib_rpc_append_error (GString *out,
                            CribSpan id,
                            int code,
                            const char *message,
                            CribSpan data);

/* These stop after `"params":` or `"result":`, so that a large value can be built in place. The
 * caller writes the value and calls crib_json_end_object().
 */
void crib_rpc_open_request (GString *out, CribSpan id, const char *method);
void crib_rpc_open_result (GString *out, CribSpan id);

/* message.h: reads the messages of a client, and creates those of the server. */
#pragma once

#include "mcp/protocol/jsonrpc.h"

/* The members that the server reads. Each span is JSON within `text`, or absent. */
typedef struct
{
  CribSpan text;
  CribRpcMessage rpc;
  CribSpan name, arguments, request_state, input_responses; /* of `params` */
  CribSpan revision, capabilities, progress_token;          /* of `params._meta` */
} CribMessage;

typedef enum : guint8
{
  CRIB_CAPABILITY_NONE = 0,
  CRIB_CAPABILITY_FORM_ELICITATION = 1 << 0,
  CRIB_CAPABILITY_URL_ELICITATION = 1 << 1,
  CRIB_CAPABILITY_ROOTS = 1 << 2,
} CribClientCapabilities;

/* Accepts arbitrary bytes. Invalid UTF-8 gives CRIB_RPC_NOT_JSON. */
CribMessage crib_message_read (CribSpan text);

bool crib_message_has_method (const CribMessage *message, const char *method);

/* Returns the name of the tool or prompt, or the URI of the resource, as JSON; else absent. */
CribSpan crib_message_get_subject (const CribMessage *message);

/* Whether `_meta` names a revision other than those that start with `initialize`. */
bool crib_message_is_stateless (const CribMessage *message);

CribClientCapabilities crib_client_capabilities_read (CribSpan capabilities);

/* The caller writes the members of `params` between these two. An absent @id makes a notification.
 */
[[nodiscard]] GString *crib_message_begin_request (CribSpan id, const char *method);
GString *crib_message_end_request (GString *message);

/* @id and @data are JSON or absent. */
[[nodiscard]] GString *crib_message_new_error (CribSpan id,
                                               int code,
                                               const char *text,
                                               CribSpan data);

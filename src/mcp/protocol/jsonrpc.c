#include "mcp/protocol/jsonrpc.h"

#include "base/json-span.h"

/* Whether the rest of @text, from @cursor, is one closing brace and optional whitespace. */
static bool
is_closing_brace (CribSpan text, const char *cursor)
{
  guint brace_count = 0;

  for (; cursor < text.data + text.length; cursor++)
    if (*cursor == '}')
      brace_count++;
    else if (*cursor != ' ' && *cursor != '\n' && *cursor != '\r' && *cursor != '\t')
      return false;
  return brace_count == 1;
}

static bool
is_id (CribSpan json)
{
  return crib_json_span_get_type (json) == CRIB_JSON_STRING
         || crib_json_span_get_type (json) == CRIB_JSON_NUMBER;
}

static CribRpcKind
classify_message (const CribRpcMessage *message)
{
  bool has_id = is_id (message->id);

  if (message->method.data != nullptr)
    {
      if (crib_json_span_get_type (message->method) != CRIB_JSON_STRING
          || (message->params.data != nullptr && message->params.data[0] != '{'))
        return CRIB_RPC_INVALID;
      if (message->id.data == nullptr)
        return CRIB_RPC_NOTIFICATION;
      return has_id ? CRIB_RPC_REQUEST : CRIB_RPC_INVALID;
    }
  if (crib_json_span_get_type (message->error) == CRIB_JSON_OBJECT)
    return CRIB_RPC_ERROR;
  return message->result.data != nullptr && has_id ? CRIB_RPC_RESULT : CRIB_RPC_INVALID;
}

CribRpcMessage
crib_rpc_read (CribSpan text)
{
  CribRpcMessage message = { CRIB_RPC_NOT_JSON };
  CribJsonSpanIter iter = crib_json_span_iterate (text);

  if (!iter.is_object)
    {
      if (crib_json_span_is_valid (text))
        message.kind = iter.cursor != nullptr ? CRIB_RPC_BATCH : CRIB_RPC_INVALID;
      return message;
    }

  const char *members_end = iter.cursor;
  bool has_version = false;
  for (CribSpan key, value; crib_json_span_next (&iter, &key, &value);)
    {
      members_end = value.data + value.length;
      if (crib_json_span_equals_string (key, "jsonrpc"))
        has_version = crib_json_span_equals_string (value, "2.0");
      else if (crib_json_span_equals_string (key, "id"))
        message.id = value;
      else if (crib_json_span_equals_string (key, "method"))
        message.method = value;
      else if (crib_json_span_equals_string (key, "params"))
        message.params = crib_span_equals (value, "null") ? CRIB_SPAN_NONE : value;
      else if (crib_json_span_equals_string (key, "result"))
        message.result = value;
      else if (crib_json_span_equals_string (key, "error"))
        message.error = value;
    }
  if (!is_closing_brace (text, members_end))
    return (CribRpcMessage){ CRIB_RPC_NOT_JSON };

  message.kind = has_version ? classify_message (&message) : CRIB_RPC_INVALID;
  if (!is_id (message.id))
    message.id = CRIB_SPAN_NONE;
  return message;
}

CribSpan
crib_rpc_find_id (CribSpan head, CribSpan tail)
{
  CribSpan id = crib_json_span_get_member (head, "id");

  /* An id that extends to the end of @head may be truncated. */
  if (is_id (id) && id.data + id.length < head.data + head.length)
    return id;

  /* The message's last members start after a comma, and end with its closing brace. */
  for (gsize i = 0; i < tail.length; i++)
    {
      CribJsonSpanIter iter = { tail.data + i + 1, tail.data + tail.length, true };
      const char *members_end = nullptr;

      id = CRIB_SPAN_NONE;
      for (CribSpan key, value; tail.data[i] == ',' && crib_json_span_next (&iter, &key, &value);)
        {
          members_end = value.data + value.length;
          if (crib_json_span_equals_string (key, "id"))
            id = value;
        }
      if (is_id (id) && is_closing_brace (tail, members_end))
        return id;
    }
  return CRIB_SPAN_NONE;
}

static void
open_message (GString *out, CribSpan id, const char *method)
{
  crib_json_begin_object (out, nullptr);
  crib_json_write_string (out, "jsonrpc", "2.0");
  crib_json_write_raw (out, "id", id);
  crib_json_write_string (out, "method", method);
}

void
crib_rpc_open_request (GString *out, CribSpan id, const char *method)
{
  open_message (out, id, method);
  crib_json_write_key (out, "params");
}

void
crib_rpc_open_result (GString *out, CribSpan id)
{
  open_message (out, id, nullptr);
  crib_json_write_key (out, "result");
}

void
crib_rpc_append_request (GString *out, CribSpan id, const char *method, CribSpan params)
{
  open_message (out, id, method);
  crib_json_write_raw (out, "params", params);
  crib_json_end_object (out);
}

void
crib_rpc_append_result (GString *out, CribSpan id, CribSpan result)
{
  crib_rpc_open_result (out, id);
  crib_json_write_raw (out, nullptr, result);
  crib_json_end_object (out);
}

void
crib_rpc_append_error (GString *out, CribSpan id, int code, const char *message, CribSpan data)
{
  open_message (out, id.data != nullptr ? id : crib_span ("null"), nullptr);
  crib_json_begin_object (out, "error");
  crib_json_write_integer (out, "code", code);
  crib_json_write_string (out, "message", message);
  crib_json_write_raw (out, "data", data);
  crib_json_end_object (crib_json_end_object (out));
}

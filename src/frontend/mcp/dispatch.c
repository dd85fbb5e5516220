#include "frontend/mcp/dispatch.h"

#include "base/json-span.h"
#include "frontend/mcp/methods.h"
#include "frontend/mcp/peer.h"

#define REVISION_WITH_BATCHES "2025-03-26"

constexpr guint MAX_BATCH_LENGTH = 256;

/* Collects the responses to the elements of a batch in one array. */
typedef struct
{
  CribResponder responder; /* shared by the elements */
  CribResponder *parent;
  GString *responses; /* nullptr until the first response */
  guint pending_count;
} Batch;

static void
batch_send_message (CribResponder *responder, GString *message)
{
  CribResponder *parent = ((Batch *) responder)->parent;

  parent->send_message (parent, message);
}

static bool
batch_is_congested (CribResponder *responder)
{
  CribResponder *parent = ((Batch *) responder)->parent;

  return parent->is_congested (parent);
}

static void
batch_send_response (CribResponder *responder, GString *response, int rejection_code)
{
  Batch *batch = (Batch *) responder;

  if (response != nullptr)
    {
      if (batch->responses == nullptr)
        batch->responses = crib_json_new_array ();
      crib_json_write_raw (batch->responses, nullptr, crib_span_from_gstring (response));
      g_string_free (response, true);
    }
  if (--batch->pending_count > 0)
    return;
  if (batch->responses != nullptr)
    crib_json_end_array (batch->responses);
  batch->parent->send_response (batch->parent, batch->responses, 0);
  g_free (batch);
}

static void
dispatch_batch (CribTenant *tenant, CribPeer *peer, CribResponder *responder, CribSpan messages)
{
  CribJsonSpanIter iter = crib_json_span_iterate (messages);
  CribSpan elements[MAX_BATCH_LENGTH + 1];
  guint count = 0;

  while (count <= MAX_BATCH_LENGTH && crib_json_span_next (&iter, nullptr, &elements[count]))
    count++;
  if (count == 0 || count > MAX_BATCH_LENGTH)
    {
      g_autofree char *reason =
        g_strdup_printf ("A batch must have from 1 to %u messages.", MAX_BATCH_LENGTH);

      crib_dispatch_reject (responder, CRIB_SPAN_NONE, CRIB_RPC_INVALID_REQUEST, reason);
      return;
    }

  Batch *batch = g_new (Batch, 1);
  *batch = (Batch){
    { batch_send_message, batch_send_response, batch_is_congested }, responder, nullptr, count
  };
  for (guint i = 0; i < count; i++)
    {
      CribMessage message = crib_message_read (elements[i]);

      if (message.rpc.kind == CRIB_RPC_BATCH)
        message.rpc.kind = CRIB_RPC_INVALID;
      crib_dispatch_message (tenant, peer, &batch->responder, &message);
    }
}

void
crib_dispatch_reject (CribResponder *responder, CribSpan id, int code, const char *reason)
{
  responder->send_response (responder, crib_message_new_error (id, code, reason, CRIB_SPAN_NONE),
                            code);
}

void
crib_dispatch_message (CribTenant *tenant,
                       CribPeer *peer,
                       CribResponder *responder,
                       const CribMessage *message)
{
  CribClientCapabilities capabilities =
    peer != nullptr ? crib_peer_get_capabilities (peer) : CRIB_CAPABILITY_NONE;

  switch (message->rpc.kind)
    {
    case CRIB_RPC_REQUEST:
      crib_handle_request (crib_server_request_new (tenant, peer, capabilities, responder, message),
                           message);
      break;
    case CRIB_RPC_NOTIFICATION:
    case CRIB_RPC_RESULT:
    case CRIB_RPC_ERROR:
      if (peer != nullptr)
        crib_peer_handle_message (peer, message);
      responder->send_response (responder, nullptr, 0);
      break;
    case CRIB_RPC_BATCH:
      if (peer != nullptr && g_strcmp0 (crib_peer_get_revision (peer), REVISION_WITH_BATCHES) == 0)
        dispatch_batch (tenant, peer, responder, message->text);
      else
        crib_dispatch_reject (responder, CRIB_SPAN_NONE, CRIB_RPC_INVALID_REQUEST,
                              "Only revision " REVISION_WITH_BATCHES
                              " has batches. Send one message at a time.");
      break;
    case CRIB_RPC_INVALID:
      crib_dispatch_reject (responder, message->rpc.id, CRIB_RPC_INVALID_REQUEST,
                            "Invalid request: this is not a JSON-RPC 2.0 message.");
      break;
    case CRIB_RPC_NOT_JSON:
      crib_dispatch_reject (responder, message->rpc.id, CRIB_RPC_PARSE_ERROR,
                            "Parse error: a message must be one JSON value, in UTF-8.");
      break;
    }
}

/* Fuzzes the parsers of MCP input: messages, the ends of oversized ones, and HTTP headers. */
#include "mcp/protocol/jsonrpc.h"

#include "base/json-span.h"
#include "mcp/protocol/header.h"

static void
assert_valid_subspan (CribSpan part, CribSpan text)
{
  if (part.data == nullptr)
    return;
  g_assert_true (part.data >= text.data && part.data + part.length <= text.data + text.length);
  g_assert_true (crib_json_span_is_valid (part));
}

static void
assert_id_round_trips (CribSpan id)
{
  g_autoptr (GString) response = g_string_new (nullptr);

  crib_rpc_append_error (response, id, CRIB_RPC_INTERNAL_ERROR, "no", CRIB_SPAN_NONE);

  CribRpcMessage parsed = crib_rpc_read (crib_span_from_gstring (response));
  g_assert_cmpint (parsed.kind, ==, CRIB_RPC_ERROR);
  g_assert_cmpmem (parsed.id.data, parsed.id.length, id.data, id.length);
}

static void
assert_header_round_trips (CribSpan text)
{
  g_autofree char *unencoded = crib_span_dup (text);
  g_autofree char *encoded = crib_mcp_header_encode (text);
  g_autoptr (GBytes) decoded = crib_mcp_header_decode (encoded);

  g_assert_null (strpbrk (encoded, "\r\n"));
  g_assert_nonnull (decoded);
  g_assert_cmpmem (crib_span_from_bytes (decoded).data, g_bytes_get_size (decoded), text.data,
                   text.length);
  g_bytes_unref (crib_mcp_header_decode (unencoded));
}

int
LLVMFuzzerTestOneInput (const guint8 *data, size_t size)
{
  CribSpan text = { (const char *) data, size };
  CribSpan head = { text.data, MIN (size / 2, 256) };
  CribSpan tail = { text.data + size - head.length, head.length };
  CribRpcMessage message = crib_rpc_read (text);

  assert_valid_subspan (message.id, text);
  assert_valid_subspan (message.method, text);
  assert_valid_subspan (message.params, text);
  assert_valid_subspan (message.result, text);
  assert_valid_subspan (message.error, text);
  assert_valid_subspan (crib_rpc_find_id (head, tail), text);
  if (crib_json_span_is_valid (text))
    g_assert_cmpint (message.kind, !=, CRIB_RPC_NOT_JSON);
  if (message.kind == CRIB_RPC_REQUEST)
    assert_id_round_trips (message.id);

  g_autoptr (GHashTable) headers =
    crib_mcp_header_get_params (message.result, message.params, nullptr);
  assert_header_round_trips (head);
  return 0;
}

#include "mcp/client/pagination.h"

#include "base/json-span.h"

constexpr guint MAX_PAGES = 10000;

struct CribMcpPagination
{
  CribMcpClient *client;
  const CribMcpListFormat *format;
  CribMcpResponseFunc on_listed;
  gpointer data;
  CribMcpRequest *request;

  GString *items; /* an open array */
  GHashTable *ids, *cursors;
  gsize total_bytes;
  gint64 deadline; /* 0 until the first page arrives */
  gint64 expiry_time;
};

static void
pagination_free (CribMcpPagination *self)
{
  g_string_free (self->items, true);
  g_hash_table_unref (self->ids);
  g_hash_table_unref (self->cursors);
  g_free (self);
}

/* Reports the items, or the error @code. @problem is nullptr, or completes "sent a tool list...".
 */
static void
finish_list (CribMcpPagination *self, CribMcpErrorCode code, const char *problem)
{
  CribSpan items = crib_span_from_gstring (crib_json_end_array (self->items));
  g_autofree char *message = problem != nullptr
                               ? g_strdup_printf ("sent a %s list %s", self->format->noun, problem)
                               : nullptr;

  self->on_listed (&(CribMcpResponse){ code, items, message, .expiry_time = self->expiry_time },
                   self->data);
  pagination_free (self);
}

static void request_page (CribMcpPagination *self, CribSpan cursor);

static void
handle_page (CribMcpPagination *self, CribSpan page)
{
  const CribMcpOptions *options = crib_mcp_client_get_options (self->client);
  CribSpan members[3];
  gint64 ttl_ms;

  crib_json_span_get_members (
    page, (const char *[]){ self->format->items_key, "nextCursor", "ttlMs", nullptr }, members);
  CribSpan items = members[0], cursor = members[1];
  CribJsonSpanIter iter = crib_json_span_iterate (items);
  for (CribSpan item; crib_json_span_next (&iter, nullptr, &item);)
    {
      char *id = crib_json_span_dup_string (crib_json_span_get_member (item, self->format->id_key));

      if (id != nullptr && g_hash_table_add (self->ids, id))
        crib_json_write_raw (self->items, nullptr, item);
    }
  if (crib_json_span_get_integer (members[2], &ttl_ms))
    self->expiry_time =
      MIN (self->expiry_time ?: G_MAXINT64,
           g_get_monotonic_time () + CLAMP (ttl_ms, 0, G_MAXINT) * G_TIME_SPAN_MILLISECOND);
  self->total_bytes += page.length;
  if (self->deadline == 0)
    self->deadline = g_get_monotonic_time () + options->timeout_ms * G_TIME_SPAN_MILLISECOND;

  if (crib_json_span_get_type (items) != CRIB_JSON_ARRAY)
    finish_list (self, CRIB_MCP_ERROR_INTERRUPTED, "that is malformed");
  else if (crib_json_span_get_type (cursor) != CRIB_JSON_STRING)
    finish_list (self, CRIB_MCP_OK, nullptr);
  else if (!g_hash_table_add (self->cursors, crib_span_dup (cursor)))
    finish_list (self, CRIB_MCP_OK, "that repeated a cursor, and may be incomplete");
  else if (g_hash_table_size (self->cursors) >= MAX_PAGES
           || self->total_bytes > options->max_list_bytes
           || g_get_monotonic_time () > self->deadline)
    finish_list (self, CRIB_MCP_OK, "that does not end, so only its first pages are used");
  else
    request_page (self, cursor);
}

static void
on_page_response (const CribMcpResponse *response, gpointer data)
{
  CribMcpPagination *self = data;

  if (response->code == CRIB_MCP_OK)
    handle_page (self, response->result);
  else if (response->code == CRIB_MCP_ERROR_REJECTED
           && crib_mcp_response_get_rpc_code (response) == CRIB_RPC_METHOD_NOT_FOUND)
    finish_list (self, CRIB_MCP_OK, nullptr); /* the server has no items of this kind */
  else
    {
      self->on_listed (response, self->data);
      pagination_free (self);
    }
}

static void
request_page (CribMcpPagination *self, CribSpan cursor)
{
  static const CribMcpRequestHandler handler = { on_page_response };
  g_autoptr (GString) params = crib_json_new_object ();

  crib_json_write_raw (params, "cursor", cursor);
  crib_json_end_object (params);
  self->request = crib_mcp_client_send_request (self->client, self->format->method,
                                                crib_span_from_gstring (params), &handler, self);
}

CribMcpPagination *
crib_mcp_pagination_start (CribMcpClient *client,
                           CribMcpListKind kind,
                           CribMcpResponseFunc on_listed,
                           gpointer data)
{
  CribMcpPagination *self = g_new (CribMcpPagination, 1);

  *self = (CribMcpPagination){ client, &crib_mcp_list_formats[kind], on_listed, data };
  self->items = crib_json_new_array ();
  self->ids = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr);
  self->cursors = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr);
  request_page (self, CRIB_SPAN_NONE);
  return self;
}

void
crib_mcp_pagination_cancel (CribMcpPagination *pagination)
{
  crib_mcp_request_cancel (pagination->request);
  pagination_free (pagination);
}

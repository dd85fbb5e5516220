#include "frontend/mcp/server-result.h"

#include "base/json-span.h"
#include "mcp/protocol/revision.h"

GString *
crib_server_result_new_with_meta (CribService *service, const char *type)
{
  GString *result = crib_json_new_object ();

  crib_json_write_string (result, "resultType", type);
  crib_json_begin_object (result, "_meta");
  crib_service_write_info (result, CRIB_MCP_META_SERVER, service);
  return result;
}

GString *
crib_server_result_new (CribService *service, bool is_stateless)
{
  return is_stateless
           ? crib_json_end_object (crib_server_result_new_with_meta (service, "complete"))
           : crib_json_new_object ();
}

static void
write_text_item (GString *content, CribSpan text)
{
  crib_json_begin_object (content, nullptr);
  crib_json_write_string (content, "type", "text");
  crib_json_write_text (content, "text", text);
  crib_json_end_object (content);
}

static void
write_text_content (GString *result, CribSpan text)
{
  crib_json_begin_array (result, "content");
  write_text_item (result, text);
  crib_json_end_array (result);
}

char *
crib_server_result_dup_with_text (CribSpan upstream, const char *text)
{
  GString *result = crib_json_new_object ();
  CribJsonSpanIter iter = crib_json_span_iterate (crib_json_span_get_member (upstream, "content"));

  crib_json_begin_array (result, "content");
  for (CribSpan item; crib_json_span_next (&iter, nullptr, &item);)
    crib_json_write_raw (result, nullptr, item);
  write_text_item (result, crib_span (text));
  crib_json_end_array (result);
  crib_json_copy_members (result, upstream, (const char *[]){ "content", nullptr });
  return g_string_free (crib_json_end_object (result), false);
}

GString *
crib_server_result_new_text (CribService *service, bool is_stateless, CribSpan text, bool is_error)
{
  GString *result = crib_server_result_new (service, is_stateless);

  write_text_content (result, text);
  if (is_error)
    crib_json_write_boolean (result, "isError", true);
  return result;
}

static GString *
convert_to_stateless (CribService *service, CribSpan upstream)
{
  static const char *const names[] = { "resultType", "_meta", nullptr };
  CribSpan members[G_N_ELEMENTS (names)];

  crib_json_span_get_members (upstream, names, members);

  g_autofree char *type = crib_json_span_dup_string (members[0]);
  GString *result = crib_server_result_new_with_meta (service, type != nullptr ? type : "complete");

  crib_json_copy_members (result, members[1], nullptr);
  crib_json_end_object (result);
  crib_json_copy_members (result, upstream, names);
  return result;
}

/* An upstream's structuredContent may be any value, but a legacy client accepts only an object.
 * Another value is omitted, or becomes the text of a result that has no other content.
 */
static GString *
convert_to_legacy (CribSpan upstream)
{
  GString *result = crib_json_new_object ();
  CribJsonSpanIter iter = crib_json_span_iterate (upstream);
  CribSpan structured = crib_json_span_get_member (upstream, "structuredContent"), first_item;
  bool is_unsupported =
    structured.data != nullptr && crib_json_span_get_type (structured) != CRIB_JSON_OBJECT;
  CribJsonSpanIter content = crib_json_span_iterate (
    is_unsupported ? crib_json_span_get_member (upstream, "content") : CRIB_SPAN_NONE);
  bool becomes_text = is_unsupported && crib_json_span_get_type (structured) != CRIB_JSON_NULL
                      && !crib_json_span_next (&content, nullptr, &first_item);

  for (CribSpan key, value; crib_json_span_next (&iter, &key, &value);)
    if (!(is_unsupported && crib_json_span_equals_string (key, "structuredContent"))
        && !(becomes_text && crib_json_span_equals_string (key, "content")))
      crib_json_copy_member (result, key, value);
  if (becomes_text)
    write_text_content (result, structured);
  return result;
}

GString *
crib_server_result_new_from_upstream (CribService *service, bool is_stateless, CribSpan upstream)
{
  return is_stateless ? convert_to_stateless (service, upstream) : convert_to_legacy (upstream);
}

void
crib_server_result_write_cache_hints (GString *result)
{
  crib_json_write_integer (result, "ttlMs", 0);
  crib_json_write_string (result, "cacheScope", "private");
}

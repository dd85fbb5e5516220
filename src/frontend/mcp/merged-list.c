#include "frontend/mcp/merged-list.h"

#include "base/error.h"
#include "base/json-span.h"

/* How well a server matches an id. A template adds the length of its literal prefix. */
enum : gsize
{
  RANK_OFFERS_LIST = 1,
  RANK_SAME_SCHEME,
  RANK_TEMPLATE,
  RANK_LISTED = G_MAXSIZE,
};

static GPtrArray *
list_servers (CribRuntime *runtime, CribMcpListKind kind)
{
  GPtrArray *servers = crib_runtime_list_servers (runtime);
  CribOperation operation =
    kind == CRIB_MCP_LIST_PROMPTS ? CRIB_OPERATION_GET_PROMPT : CRIB_OPERATION_READ_RESOURCE;

  for (guint i = servers->len; i-- > 0;)
    {
      const CribServer *server = servers->pdata[i];

      if (!crib_mcp_list_is_offered (kind, server->capabilities)
          || crib_runtime_is_tool_denied (runtime, server->operations[operation]))
        g_ptr_array_remove_index (servers, i);
    }
  return servers;
}

bool
crib_merged_list_may_exist (CribRuntime *runtime, CribMcpListKind kind, const char *feature)
{
  g_autoptr (GPtrArray) servers = crib_runtime_list_servers (runtime);

  for (guint i = 0; i < servers->len; i++)
    {
      CribSpan capabilities = ((const CribServer *) servers->pdata[i])->capabilities;

      if (capabilities.data == nullptr
          || (feature != nullptr ? crib_mcp_list_has_feature (kind, capabilities, feature)
                                 : crib_mcp_list_is_offered (kind, capabilities)))
        return true;
    }
  return false;
}

/* An identifier has no dot or slash, so no qualifier is a prefix of another. */
static char *
dup_qualifier (const CribServer *server, CribMcpListKind kind)
{
  return kind == CRIB_MCP_LIST_PROMPTS
           ? g_strconcat (server->identifier, ".", nullptr)
           : g_strconcat ("toolcrib://", server->identifier, "/", nullptr);
}

static const CribServer *
find_by_qualifier (const GPtrArray *servers, CribMcpListKind kind, const char *id, gsize *length)
{
  if (kind != CRIB_MCP_LIST_PROMPTS && !g_str_has_prefix (id, "toolcrib:"))
    return nullptr;
  for (guint i = 0; i < servers->len; i++)
    {
      g_autofree char *qualifier = dup_qualifier (servers->pdata[i], kind);

      if (g_str_has_prefix (id, qualifier))
        {
          *length = strlen (qualifier);
          return servers->pdata[i];
        }
    }
  return nullptr;
}

static CribJsonSpanIter
iterate_items (const CribServer *server, CribMcpListKind kind)
{
  return crib_json_span_iterate (crib_span_from_bytes (server->lists[kind]));
}

static char *
dup_item_id (CribSpan item, CribMcpListKind kind)
{
  return crib_json_span_dup_string (
           crib_json_span_get_member (item, crib_mcp_list_formats[kind].id_key))
           ?: g_strdup ("");
}

/* Returns the part of the id that selects a server: for a template, its literal prefix. */
static char *
dup_routing_key (CribSpan item, CribMcpListKind kind)
{
  char *id = dup_item_id (item, kind);

  if (kind == CRIB_MCP_LIST_TEMPLATES)
    id[strcspn (id, "{")] = '\0';
  return id;
}

/* Returns a table from each routing key to its server, or to nullptr if it has several. */
static GHashTable *
index_owners (const GPtrArray *servers, CribMcpListKind kind)
{
  GHashTable *owners = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr);

  for (guint i = 0; i < servers->len; i++)
    {
      CribJsonSpanIter iter = iterate_items (servers->pdata[i], kind);

      for (CribSpan item; crib_json_span_next (&iter, nullptr, &item);)
        {
          char *key = dup_routing_key (item, kind);
          gpointer owner;
          bool is_shared = g_hash_table_lookup_extended (owners, key, nullptr, &owner)
                           && owner != servers->pdata[i];

          g_hash_table_insert (owners, key, is_shared ? nullptr : servers->pdata[i]);
        }
    }
  return owners;
}

/* Clients reject the whole list if an item has a null member, so those are omitted. */
static void
write_item (GString *out, CribSpan item, CribMcpListKind kind, const char *qualifier)
{
  const char *id_key = crib_mcp_list_formats[kind].id_key;
  g_autofree char *own_id = dup_item_id (item, kind);
  g_autofree char *id = g_strconcat (qualifier, own_id, nullptr);
  CribJsonSpanIter iter = crib_json_span_iterate (item);

  crib_json_begin_object (out, nullptr);
  crib_json_write_string (out, id_key, id);
  for (CribSpan key, value; crib_json_span_next (&iter, &key, &value);)
    if (!crib_json_span_equals_string (key, id_key)
        && crib_json_span_get_type (value) != CRIB_JSON_NULL)
      crib_json_copy_member (out, key, value);

  /* One server's omission must not invalidate the items of the others either. */
  if (crib_json_span_get_type (crib_json_span_get_member (item, "name")) <= CRIB_JSON_NULL)
    crib_json_write_string (out, "name", own_id);
  crib_json_end_object (out);
}

void
crib_merged_list_write (GString *out, CribRuntime *runtime, CribMcpListKind kind)
{
  g_autoptr (GPtrArray) servers = list_servers (runtime, kind);
  g_autoptr (GHashTable) owners = index_owners (servers, kind);

  crib_json_begin_array (out, nullptr);
  for (guint i = 0; i < servers->len; i++)
    {
      g_autofree char *qualifier = dup_qualifier (servers->pdata[i], kind);
      CribJsonSpanIter iter = iterate_items (servers->pdata[i], kind);

      for (CribSpan item; crib_json_span_next (&iter, nullptr, &item);)
        {
          g_autofree char *key = dup_routing_key (item, kind);
          gsize length;
          bool keeps_id = g_hash_table_lookup (owners, key) != nullptr
                          && find_by_qualifier (servers, kind, key, &length) == nullptr;

          write_item (out, item, kind, keeps_id ? "" : qualifier);
        }
    }
  crib_json_end_array (out);
}

static gsize
rank_list (const CribServer *server, CribMcpListKind kind, const char *id)
{
  CribJsonSpanIter iter = iterate_items (server, kind);
  gsize rank = RANK_OFFERS_LIST, scheme_length = strcspn (id, ":") + 1;

  for (CribSpan item; crib_json_span_next (&iter, nullptr, &item);)
    {
      g_autofree char *key = dup_routing_key (item, kind);

      if (kind != CRIB_MCP_LIST_TEMPLATES && g_str_equal (id, key))
        return RANK_LISTED;
      if (kind == CRIB_MCP_LIST_TEMPLATES && g_str_has_prefix (id, key))
        rank = MAX (rank, RANK_TEMPLATE + strlen (key));
      else if (kind != CRIB_MCP_LIST_PROMPTS && strncmp (id, key, scheme_length) == 0)
        rank = MAX (rank, RANK_SAME_SCHEME);
    }
  return rank;
}

const CribServer *
crib_merged_list_find_server (CribRuntime *runtime,
                              CribMcpListKind kind,
                              const char *id,
                              gsize *qualifier_length,
                              GError **error)
{
  g_autoptr (GPtrArray) servers = list_servers (runtime, kind);
  const CribServer *best = find_by_qualifier (servers, kind, id, qualifier_length);
  const char *noun = crib_mcp_list_formats[kind].noun;
  gsize best_rank = 0;
  bool is_tied = false;

  g_assert (kind == CRIB_MCP_LIST_PROMPTS || kind == CRIB_MCP_LIST_RESOURCES);
  if (best != nullptr)
    return best;
  for (guint i = 0; i < servers->len; i++)
    {
      gsize rank = rank_list (servers->pdata[i], kind, id);
      gsize template_rank = kind == CRIB_MCP_LIST_RESOURCES
                              ? rank_list (servers->pdata[i], CRIB_MCP_LIST_TEMPLATES, id)
                              : 0;

      rank = MAX (rank, template_rank);
      if (rank < best_rank)
        continue;
      is_tied = rank == best_rank;
      best = servers->pdata[i];
      best_rank = rank;
    }

  *qualifier_length = 0;
  if (best != nullptr && !is_tied)
    return best;
  if (best_rank <= RANK_OFFERS_LIST)
    crib_set_error_invalid (error, "Unknown %s: no MCP server that the policy allows lists it.",
                            noun);
  else
    {
      g_autofree char *qualifier = dup_qualifier (best, kind);

      crib_set_error_invalid (error,
                              "Several MCP servers may have this %s. Select one with a prefix "
                              "such as \"%s\".",
                              noun, qualifier);
    }
  return nullptr;
}

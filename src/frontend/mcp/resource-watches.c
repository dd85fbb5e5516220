#include "frontend/mcp/resource-watches.h"

#include "base/error.h"
#include "base/json-span.h"
#include "base/redact.h"
#include "frontend/mcp/merged-list.h"

constexpr gsize MAX_URI_BYTES = 8192;

struct CribResourceWatches
{
  CribRuntime *runtime;
  CribResourceUpdateFunc on_updated;
  gpointer data;
  GHashTable *by_uri;
};

typedef struct
{
  CribResourceWatches *owner;
  char *qualifier;
  CribCall *call; /* nullptr once it has failed */
  char *error_message;
} Watch;

static void
watch_free (gpointer data)
{
  Watch *watch = data;

  g_clear_pointer (&watch->call, crib_call_cancel);
  g_free (watch->qualifier);
  g_free (watch->error_message);
  g_free (watch);
}

CribResourceWatches *
crib_resource_watches_new (CribRuntime *runtime, CribResourceUpdateFunc on_updated, gpointer data)
{
  CribResourceWatches *watches = g_new (CribResourceWatches, 1);

  *watches =
    (CribResourceWatches){ runtime, on_updated, data,
                           g_hash_table_new_full (g_str_hash, g_str_equal, g_free, watch_free) };
  return watches;
}

void
crib_resource_watches_free (CribResourceWatches *watches)
{
  g_hash_table_unref (watches->by_uri);
  g_free (watches);
}

static void
on_done (CribCall *call, const CribValue *result, gpointer data)
{
  Watch *watch = data;
  g_auto (CribValue) redacted =
    crib_redact_value (crib_runtime_get_redactor (watch->owner->runtime), result);

  watch->call = nullptr;
  watch->error_message = crib_span_dup (crib_value_get_span (&redacted));
}

static void
on_update (CribCall *call, CribSpan update, gpointer data)
{
  Watch *watch = data;
  g_autofree char *own_uri = crib_json_span_dup_string (crib_json_span_get_member (update, "uri"));
  g_autofree char *uri = g_strconcat (watch->qualifier, own_uri, nullptr);

  watch->owner->on_updated (uri, watch->owner->data);
}

bool
crib_resource_watches_add (CribResourceWatches *watches, const char *uri, GError **error)
{
  static const CribCaller caller = { on_done, on_update };
  gsize qualifier_length;
  const CribServer *server = crib_merged_list_find_server (
    watches->runtime, CRIB_MCP_LIST_RESOURCES, uri, &qualifier_length, error);

  if (server == nullptr)
    return false;
  if (!crib_mcp_list_has_feature (CRIB_MCP_LIST_RESOURCES, server->capabilities, "subscribe"))
    return crib_set_error_invalid (error, "MCP server \"%s\" offers no subscriptions.",
                                   server->name);
  if (strlen (uri) > MAX_URI_BYTES
      || (g_hash_table_size (watches->by_uri) == CRIB_MAX_RESOURCE_WATCHES
          && !g_hash_table_contains (watches->by_uri, uri)))
    return crib_set_error_invalid (error, "The limit is %u subscriptions, to URIs of %zu bytes.",
                                   CRIB_MAX_RESOURCE_WATCHES, MAX_URI_BYTES);

  GString *params = crib_json_new_object ();
  crib_json_write_string (params, "uri", uri + qualifier_length);

  g_auto (CribValue) input = crib_value_new_take (CRIB_VALUE_JSON, crib_json_end_object (params));
  Watch *watch = g_new (Watch, 1);
  *watch = (Watch){ watches, g_strndup (uri, qualifier_length),
                    crib_call_new (server->operations[CRIB_OPERATION_SUBSCRIBE], &input, nullptr,
                                   &caller, watch) };
  crib_runtime_start_call (watches->runtime, watch->call);
  if (watch->call != nullptr)
    {
      g_hash_table_insert (watches->by_uri, g_strdup (uri), watch);
      return true;
    }
  crib_set_error_failed (error, "%s", watch->error_message);
  watch_free (watch);
  return false;
}

void
crib_resource_watches_remove (CribResourceWatches *watches, const char *uri)
{
  g_hash_table_remove (watches->by_uri, uri);
}

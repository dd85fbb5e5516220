#include "frontend/mcp/service.h"

#include "base/json-writer.h"
#include "frontend/mcp/merged-list.h"
#include "source/mcp/gateway.h"

struct CribService
{
  CribServiceOptions options;
  CribRuntime *runtime;
  CribToolList *tool_list;
  char *gateway_id;
  GHookList list_watches;
  GString *snapshots[CRIB_MCP_LIST_COUNT]; /* of the tracked lists, other than the tools */
  guint change_idle;
};

/* Returns whether the list @kind differs from its snapshot, which it replaces. */
static bool
update_snapshot (CribService *service, CribMcpListKind kind)
{
  g_autoptr (GString) previous = service->snapshots[kind];

  service->snapshots[kind] = g_string_new (nullptr);
  crib_merged_list_write (service->snapshots[kind], service->runtime, kind);
  return previous != nullptr && !g_string_equal (previous, service->snapshots[kind]);
}

void
crib_service_track_list (CribService *service, CribMcpListKind kind)
{
  if (service->snapshots[kind] == nullptr)
    update_snapshot (service, kind);
}

/* A change that this request itself uncovers is not announced. Otherwise a list that differs at
 * each request would keep its client listing.
 */
void
crib_service_write_list (GString *out, CribService *service, CribMcpListKind kind)
{
  update_snapshot (service, kind);
  crib_json_write_raw (out, crib_mcp_list_formats[kind].items_key,
                       crib_span_from_gstring (service->snapshots[kind]));
}

static bool
take_list_change (CribService *service, CribMcpListKind kind)
{
  return service->snapshots[kind] != nullptr && update_snapshot (service, kind);
}

static void
invoke_list_watch (GHook *watch, gpointer kind)
{
  (__extension__ (CribListChangeFunc) watch->func) (*(CribMcpListKind *) kind, watch->data);
}

static void
notify_list_watches (gpointer data)
{
  CribService *service = data;
  bool has_changed[] = {
    [CRIB_MCP_LIST_TOOLS] = crib_tool_list_take_change (service->tool_list),
    [CRIB_MCP_LIST_PROMPTS] = take_list_change (service, CRIB_MCP_LIST_PROMPTS),
    [CRIB_MCP_LIST_RESOURCES] = take_list_change (service, CRIB_MCP_LIST_RESOURCES),
  };

  has_changed[CRIB_MCP_LIST_RESOURCES] |= take_list_change (service, CRIB_MCP_LIST_TEMPLATES);
  service->change_idle = 0;
  for (CribMcpListKind kind = 0; kind <= CRIB_MCP_LIST_RESOURCES; kind++)
    if (has_changed[kind])
      g_hook_list_marshal (&service->list_watches, false, invoke_list_watch, &kind);
}

static void
on_catalog_changed (gpointer data)
{
  CribService *service = data;

  if (service->change_idle == 0)
    service->change_idle = g_idle_add_once (notify_list_watches, service);
}

CribService *
crib_service_new (const CribServiceOptions *options, CribRuntimeOptions runtime_options)
{
  CribService *service = g_new0 (CribService, 1);

  runtime_options.on_changed = on_catalog_changed;
  runtime_options.data = service;
  service->options = *options;
  service->runtime = crib_runtime_new (&runtime_options);
  service->tool_list = crib_tool_list_new (service->runtime, options->direct_globs);
  service->gateway_id =
    crib_gateway_dup_id (runtime_options.mcp_configs, crib_runtime_get_settings (service->runtime));
  g_hook_list_init (&service->list_watches, sizeof (GHook));
  return service;
}

void
crib_service_free (CribService *service)
{
  g_assert (service->list_watches.hooks == nullptr);

  crib_tool_list_free (service->tool_list);
  crib_runtime_free (service->runtime);
  g_clear_handle_id (&service->change_idle, g_source_remove);
  for (CribMcpListKind kind = 0; kind < CRIB_MCP_LIST_COUNT; kind++)
    if (service->snapshots[kind] != nullptr)
      g_string_free (service->snapshots[kind], true);
  g_free (service->gateway_id);
  g_free (service);
}

const CribServiceOptions *
crib_service_get_options (CribService *service)
{
  return &service->options;
}

CribRuntime *
crib_service_get_runtime (CribService *service)
{
  return service->runtime;
}

CribToolList *
crib_service_get_tool_list (CribService *service)
{
  return service->tool_list;
}

/* Twice the source limit, to allow for JSON escapes. */
gsize
crib_service_get_message_limit (CribService *service)
{
  return 2 * CRIB_MB (crib_runtime_get_settings (service->runtime)->limits.source_mb);
}

void
crib_service_write_info (GString *out, const char *key, CribService *service)
{
  crib_json_begin_object (out, key);
  crib_json_write_string (out, "name", "toolcrib");
  crib_json_write_string (out, "version", CRIB_VERSION);
  crib_json_write_string (out, "gateway", service->gateway_id);
  crib_json_end_object (out);
}

bool
crib_service_announces_changes (CribService *service, CribMcpListKind kind)
{
  return kind == CRIB_MCP_LIST_TOOLS ? service->options.direct_globs != nullptr
                                     : crib_merged_list_may_exist (service->runtime, kind, nullptr);
}

GHook *
crib_service_watch_lists (CribService *service, CribListChangeFunc on_changed, gpointer data)
{
  GHook *watch = g_hook_alloc (&service->list_watches);

  watch->func = __extension__ (gpointer) on_changed;
  watch->data = data;
  g_hook_append (&service->list_watches, watch);
  return watch;
}

void
crib_service_unwatch_lists (CribService *service, GHook *watch)
{
  g_hook_destroy_link (&service->list_watches, watch);
}

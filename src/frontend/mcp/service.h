/* service.h: the state that all clients of the MCP server share. */
#pragma once

#include "frontend/mcp/tool-list.h"

typedef struct
{
  const char *const *direct_globs; /* nullptr without --direct */
  gint64 max_yield_ms;
  guint idle_timeout_s;
  gsize cell_id_length;
} CribServiceOptions;

typedef struct CribService CribService;

/* Creates a runtime from @runtime_options. Borrows the strings in both options. */
[[nodiscard]] CribService *crib_service_new (const CribServiceOptions *options,
                                             CribRuntimeOptions runtime_options);

/* Its tenants must be freed first. */
void crib_service_free (CribService *service);

const CribServiceOptions *crib_service_get_options (CribService *service);
CribRuntime *crib_service_get_runtime (CribService *service);
CribToolList *crib_service_get_tool_list (CribService *service);

/* The maximum size of a client's message, in bytes. */
gsize crib_service_get_message_limit (CribService *service);

/* Writes the `serverInfo` object as the member @key. */
void crib_service_write_info (GString *out, const char *key, CribService *service);

/* As crib_merged_list_write(). From then on, a change of that list is reported to the watches. */
void crib_service_write_list (GString *out, CribService *service, CribMcpListKind kind);

/* Reports the changes of the list @kind from now on, even if it has not been written. */
void crib_service_track_list (CribService *service, CribMcpListKind kind);

/* Whether the list @kind can change. If the prompts or resources cannot, there are none. */
bool crib_service_announces_changes (CribService *service, CribMcpListKind kind);

typedef void (*CribListChangeFunc) (CribMcpListKind kind, gpointer data);

/* @on_changed runs from the main loop after a list has changed. The tools change only with
 * --direct. A change of the templates is reported as one of the resources.
 */
GHook *crib_service_watch_lists (CribService *service,
                                 CribListChangeFunc on_changed,
                                 gpointer data);
void crib_service_unwatch_lists (CribService *service, GHook *watch);

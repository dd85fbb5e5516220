/* runtime.h: what all sessions of one process share: settings, tools, the index and the workers. */
#pragma once

#include "cell/cell.h"
#include "runtime/discovery.h"
#include "runtime/result-schemas.h"
#include "source/command/commands.h"

typedef struct CribRuntime CribRuntime;

typedef struct
{
  const char *agent_dir; /* nullptr for the default */
  CribCommandsOptions commands;
  const char *const *mcp_configs; /* nullptr for the agent directory's */
  bool without_mcp;               /* Pi's MCP client runs the servers */

  CribImportedRules *imported_rules; /* optional; they must outlive the runtime */

  /* Optional; the runtime takes ownership. Its names take precedence over upstream tools' only. */
  CribSource *frontend_source;

  enum : guint8
  {
    CRIB_CELLS_NONE, /* no worker is prestarted */
    CRIB_CELLS_ONE,  /* one is */
    CRIB_CELLS_MANY, /* and a spare is kept */
  } expected_cells;

  /* Receives each error that the user should fix, redacted. The default prints it on stderr. */
  CribWarningFunc on_warning;

  /* Optional. The catalog may have changed. */
  void (*on_changed) (gpointer data);

  gpointer data;
} CribRuntimeOptions;

[[nodiscard]] CribRuntime *crib_runtime_new (const CribRuntimeOptions *options);

/* The sessions of @runtime must be freed first. */
void crib_runtime_free (CribRuntime *runtime);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribRuntime, crib_runtime_free)

/* @trust takes effect at the next crib_runtime_refresh(). */
void crib_runtime_set_trust (CribRuntime *runtime, CribProjectTrust trust);

/* Sets the agent's current model, which commands receive as PI_PROVIDER and PI_MODEL. */
void crib_runtime_set_model (CribRuntime *runtime, const char *provider, const char *id);

/* Rereads the settings and definitions that have changed. Each exec calls it. */
void crib_runtime_refresh (CribRuntime *runtime);

/* Each getter returns a borrowed pointer; the catalog lasts until the next main loop iteration. */
const CribSettings *crib_runtime_get_settings (CribRuntime *runtime);
CribCatalog *crib_runtime_get_catalog (CribRuntime *runtime);
CribRedactor *crib_runtime_get_redactor (CribRuntime *runtime);
CribDiscovery *crib_runtime_get_discovery (CribRuntime *runtime);
CribResultSchemas *crib_runtime_get_result_schemas (CribRuntime *runtime);
CribPool *crib_runtime_get_pool (CribRuntime *runtime);

/* As the CribSourceClass methods of these names. The second refreshes @runtime first. */
[[nodiscard]] GPtrArray *crib_runtime_list_servers (CribRuntime *runtime);
void crib_runtime_refresh_list (CribRuntime *runtime, CribMcpListKind kind);
void crib_runtime_set_roots (CribRuntime *runtime, CribSpan roots);

/* Refreshes @runtime, and waits as crib_discovery_start_wait() does. *@handle is set while the wait
 * is pending. If nothing is, @on_ready runs before this returns.
 */
void crib_runtime_await_discovery (CribRuntime *runtime,
                                   const char *name,
                                   CribDiscoveryWaitMode mode,
                                   CribDiscoveryWait **handle,
                                   GDestroyNotify on_ready,
                                   gpointer data);

/* Ranks the tools that the policy does not deny. Returns an array of CribMatch, or nullptr if the
 * installation is broken. Appends to @warnings, if set, why the result may be incomplete.
 */
[[nodiscard]] GArray *crib_runtime_search_tools (CribRuntime *runtime,
                                                 const CribQuery *query,
                                                 GString *warnings,
                                                 GError **error);

/* Appends a redacted paragraph on the servers that are starting, and on each that has failed. */
void crib_runtime_append_unavailable_sources (GString *out, CribRuntime *runtime);

/* Whether the policy rejects every call of @tool. Lists omit such a tool. */
bool crib_runtime_is_tool_denied (CribRuntime *runtime, const CribTool *tool);

/* Returns the redacted usage or declaration, with the schema inferred from earlier results. */
[[nodiscard]] char *crib_runtime_describe_tool (CribRuntime *runtime, const CribTool *tool);

/* Returns why there is no tool @name, redacted, with similar names that pass @filter, if set. */
[[nodiscard]] char *crib_runtime_explain_missing_tool (CribRuntime *runtime,
                                                       const char *name,
                                                       CribToolFilter filter,
                                                       gpointer data);

/* Returns why a source lacks the tool or namespace @name, redacted, or nullptr if none knows. */
[[nodiscard]] char *crib_runtime_explain_missing_source (CribRuntime *runtime, const char *name);

/* As crib_dispatcher_start_call(). */
void crib_runtime_start_call (CribRuntime *runtime, CribCall *call);

/* As crib_runtime_start_call(), but an allowed @call finishes with no value and never runs. */
void crib_runtime_authorize_call (CribRuntime *runtime, CribCall *call);

/* As crib_cell_start(). The cell is traced, and counts as live until crib_runtime_end_cell(). */
CribCell *crib_runtime_start_cell (CribRuntime *runtime,
                                   const char *id,
                                   const CribCellOptions *options,
                                   const CribCellHandler *handler,
                                   gpointer data,
                                   GError **error);
void crib_runtime_end_cell (CribRuntime *runtime, const CribRecord *record, gint64 start_time);
guint crib_runtime_count_live_cells (CribRuntime *runtime);

/* Adds @byte_count, which a frontend sends to the model, to the usage log. */
void crib_runtime_count_reply (CribRuntime *runtime, gsize byte_count);

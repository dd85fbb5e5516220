#include "runtime/runtime.h"

#include "base/redact.h"
#include "base/utf8.h"
#include "catalog/declaration.h"
#include "config/cached-file.h"
#include "config/secrets.h"
#include "os/async-writer.h"
#include "runtime/call-dispatch.h"
#include "runtime/policy.h"
#include "runtime/resource-tools.h"
#include "source/mcp/gateway.h"

#include <fcntl.h>

constexpr guint MAX_SUGGESTED_NAMES = 3;
constexpr gsize MAX_NAME_PREVIEW_LENGTH = 100;

struct CribRuntime
{
  CribWarningFunc on_warning;
  void (*on_changed) (gpointer data);
  gpointer data;

  CribSettings *settings;
  CribRedactor *redactor;
  CribCachedFile external_mcp_files[2]; /* with `without_mcp`: Pi's, read only for their secrets */

  CribSourceRegistry *registry;
  CribCatalogSearch *search;
  CribDiscovery *discovery;
  CribResultSchemas *result_schemas;
  CribTrace *trace;
  CribUsageLog *usage_log;
  CribDispatcher *dispatcher, *authorizer;
  CribPool *pool;
  guint live_cell_count; /* of all sessions */
};

/* @message may be nullptr. */
static void
report_warning (const char *message, gpointer data)
{
  CribRuntime *runtime = data;

  if (message == nullptr)
    return;

  g_autofree char *valid = g_utf8_make_valid (message, -1);
  g_autofree char *redacted = crib_redact_string (runtime->redactor, valid, CRIB_SECRET_LIKELY);
  g_autoptr (GString) printable = g_string_new (nullptr);
  crib_utf8_append_printable (printable, crib_span (redacted));
  if (runtime->on_warning != nullptr)
    runtime->on_warning (printable->str, runtime->data);
  else
    crib_print_warning (printable->str);
}

static void
report_settings_errors (CribRuntime *runtime)
{
  report_warning (runtime->settings->error, runtime);
  report_warning (runtime->settings->xsettings_error, runtime);
}

static void
refresh_settings (gpointer data)
{
  CribRuntime *runtime = data;

  if (!crib_settings_refresh (runtime->settings))
    return;
  report_settings_errors (runtime);

  /* A server that leaves an imported file loses its rules, so it must stop being callable too. */
  crib_source_registry_refresh (runtime->registry);
  crib_source_registry_schedule_notification (runtime->registry);
}

static void
on_search_ready (gpointer data)
{
  crib_discovery_update_waits (((CribRuntime *) data)->discovery);
}

static void
on_registry_changed (gpointer data)
{
  CribRuntime *runtime = data;

  crib_discovery_update_waits (runtime->discovery);
  if (runtime->on_changed != nullptr)
    runtime->on_changed (runtime->data);
}

/* In order of name precedence. A new kind of source needs one line here. */
static void
register_sources (CribSourceRegistry *registry,
                  const CribRuntimeOptions *options,
                  const CribSettings *settings)
{
  crib_source_registry_add (registry, crib_commands_new (&options->commands, settings));
  if (options->frontend_source != nullptr)
    crib_source_registry_add (registry, options->frontend_source);
  if (!options->without_mcp)
    crib_source_registry_add (
      registry, crib_gateway_new (options->mcp_configs, options->commands.cwd, settings));
}

CribRuntime *
crib_runtime_new (const CribRuntimeOptions *options)
{
  CribRuntime *runtime = g_new (CribRuntime, 1);
  g_autoptr (GError) error = nullptr;

  /* The worker starts first, since it takes longer than everything below. */
  *runtime = (CribRuntime){ options->on_warning, options->on_changed, options->data,
                            .pool = crib_pool_new () };
  if (options->expected_cells != CRIB_CELLS_NONE)
    crib_pool_prestart_worker (runtime->pool, options->expected_cells == CRIB_CELLS_MANY);

  runtime->redactor = crib_redactor_new ();
  crib_secrets_scan_environment (runtime->redactor);
  runtime->settings = crib_settings_new (options->agent_dir);
  crib_settings_set_imported_rules (runtime->settings, options->imported_rules);
  report_settings_errors (runtime);
  if (options->without_mcp)
    {
      runtime->external_mcp_files[0].path =
        g_build_filename (runtime->settings->agent_dir, "mcp.json", nullptr);
      runtime->external_mcp_files[1].path =
        g_build_filename (options->commands.cwd ?: ".", ".pi", "mcp.json", nullptr);
    }

  runtime->registry =
    crib_source_registry_new (runtime->redactor, on_registry_changed, report_warning, runtime);
  register_sources (runtime->registry, options, runtime->settings);
  runtime->search =
    crib_catalog_search_new (runtime->registry, runtime->settings, on_search_ready, runtime);
  runtime->discovery = crib_discovery_new (runtime->registry, runtime->search);
  crib_source_registry_add (
    runtime->registry,
    crib_resource_tools_new (runtime->registry, runtime->discovery, runtime->settings));
  runtime->result_schemas =
    crib_result_schemas_new (runtime->settings->agent_dir, runtime->redactor);
  runtime->usage_log = crib_usage_log_new (runtime->settings, runtime->redactor);
  runtime->trace = crib_trace_new (runtime->redactor, &error);
  if (error != nullptr)
    report_warning (error->message, runtime);

  CribDispatcherOptions dispatch = { runtime->settings,
                                     runtime->redactor,
                                     runtime->result_schemas,
                                     runtime->trace,
                                     runtime->usage_log,
                                     refresh_settings,
                                     runtime };
  runtime->dispatcher = crib_dispatcher_new (&dispatch);
  dispatch.is_dry_run = true;
  runtime->authorizer = crib_dispatcher_new (&dispatch);
  return runtime;
}

void
crib_runtime_free (CribRuntime *runtime)
{
  g_assert (runtime->live_cell_count == 0);

  crib_pool_free (runtime->pool);
  crib_catalog_search_free (runtime->search);
  crib_source_registry_free (runtime->registry);
  crib_discovery_free (runtime->discovery);
  crib_dispatcher_free (runtime->dispatcher);
  crib_dispatcher_free (runtime->authorizer);
  crib_result_schemas_free (runtime->result_schemas);
  crib_trace_free (runtime->trace);
  crib_usage_log_free (runtime->usage_log);
  crib_settings_free (runtime->settings);
  for (gsize i = 0; i < G_N_ELEMENTS (runtime->external_mcp_files); i++)
    crib_cached_file_clear (&runtime->external_mcp_files[i]);
  crib_redactor_free (runtime->redactor);
  g_free (runtime);
}

void
crib_runtime_set_trust (CribRuntime *runtime, CribProjectTrust trust)
{
  crib_source_registry_set_project_trust (runtime->registry, trust);
}

void
crib_runtime_refresh (CribRuntime *runtime)
{
  for (gsize i = 0; i < G_N_ELEMENTS (runtime->external_mcp_files); i++)
    {
      CribCachedFile *file = &runtime->external_mcp_files[i];

      if (file->path != nullptr && crib_cached_file_refresh (file, AT_FDCWD))
        crib_secrets_scan_servers (runtime->redactor, crib_span_from_bytes (file->text));
    }
  refresh_settings (runtime);
  crib_source_registry_refresh (runtime->registry);
}

void
crib_runtime_set_model (CribRuntime *runtime, const char *provider, const char *id)
{
  crib_settings_set_model (runtime->settings, provider, id);
}

const CribSettings *
crib_runtime_get_settings (CribRuntime *runtime)
{
  return runtime->settings;
}

CribCatalog *
crib_runtime_get_catalog (CribRuntime *runtime)
{
  return crib_source_registry_get_catalog (runtime->registry);
}

CribRedactor *
crib_runtime_get_redactor (CribRuntime *runtime)
{
  return runtime->redactor;
}

CribPool *
crib_runtime_get_pool (CribRuntime *runtime)
{
  return runtime->pool;
}

CribDiscovery *
crib_runtime_get_discovery (CribRuntime *runtime)
{
  return runtime->discovery;
}

GPtrArray *
crib_runtime_list_servers (CribRuntime *runtime)
{
  return crib_source_registry_list_servers (runtime->registry);
}

void
crib_runtime_refresh_list (CribRuntime *runtime, CribMcpListKind kind)
{
  crib_runtime_refresh (runtime);
  crib_source_registry_refresh_list (runtime->registry, kind);
}

void
crib_runtime_set_roots (CribRuntime *runtime, CribSpan roots)
{
  crib_source_registry_set_roots (runtime->registry, roots);
}

CribResultSchemas *
crib_runtime_get_result_schemas (CribRuntime *runtime)
{
  return runtime->result_schemas;
}

void
crib_runtime_await_discovery (CribRuntime *runtime,
                              const char *name,
                              CribDiscoveryWaitMode mode,
                              CribDiscoveryWait **handle,
                              GDestroyNotify on_ready,
                              gpointer data)
{
  crib_runtime_refresh (runtime);
  *handle = crib_discovery_start_wait (runtime->discovery, name, mode, handle, on_ready, data);
  if (*handle == nullptr && on_ready != nullptr)
    on_ready (data);
}

GArray *
crib_runtime_search_tools (CribRuntime *runtime,
                           const CribQuery *query,
                           GString *warnings,
                           GError **error)
{
  GArray *matches = crib_catalog_search_query (runtime->search, query, warnings, error);

  if (matches != nullptr && warnings != nullptr)
    crib_runtime_append_unavailable_sources (warnings, runtime);
  return matches;
}

void
crib_runtime_append_unavailable_sources (GString *out, CribRuntime *runtime)
{
  g_autofree char *pending = crib_discovery_describe_pending (runtime->discovery);
  g_autoptr (GString) text = g_string_new (nullptr);

  if (pending != nullptr)
    g_string_printf (text, "\n\n%s", pending);
  crib_source_registry_append_errors (runtime->registry, text);
  crib_redact_append_text (out, runtime->redactor, crib_span_from_gstring (text),
                           CRIB_SECRET_LIKELY);
}

bool
crib_runtime_is_tool_denied (CribRuntime *runtime, const CribTool *tool)
{
  return crib_policy_evaluate (runtime->settings, tool) == CRIB_POLICY_DENY;
}

char *
crib_runtime_describe_tool (CribRuntime *runtime, const CribTool *tool)
{
  g_autofree char *declaration = crib_declaration_format (
    tool, crib_result_schemas_lookup (runtime->result_schemas, tool->name));

  return crib_redact_string (runtime->redactor, declaration, CRIB_SECRET_CERTAIN);
}

char *
crib_runtime_explain_missing_source (CribRuntime *runtime, const char *name)
{
  g_autofree char *reason = crib_source_registry_explain_missing (runtime->registry, name);

  return reason != nullptr ? crib_redact_string (runtime->redactor, reason, CRIB_SECRET_LIKELY)
                           : nullptr;
}

char *
crib_runtime_explain_missing_tool (CribRuntime *runtime,
                                   const char *name,
                                   CribToolFilter filter,
                                   gpointer data)
{
  g_autofree char *valid = g_utf8_make_valid (name, -1);
  g_autofree char *redacted = crib_redact_string (runtime->redactor, valid, CRIB_SECRET_LIKELY);
  g_autofree char *reason = crib_runtime_explain_missing_source (runtime, valid);
  CribQuery query = { valid, MAX_SUGGESTED_NAMES, filter, data };
  g_autofree char *names =
    reason == nullptr ? crib_catalog_search_suggest_names (runtime->search, &query) : nullptr;
  GString *text = g_string_new ("There is no tool called \"");

  crib_utf8_append_preview (text, crib_span (redacted), MAX_NAME_PREVIEW_LENGTH);
  g_string_append (text, "\". ");
  if (reason != nullptr)
    g_string_append (text, reason);
  else if (names != nullptr)
    g_string_append_printf (text, "Did you mean: %s?", names);
  else
    g_string_append (text, "Search for one by what it should do.");
  return g_string_free (text, false);
}

void
crib_runtime_start_call (CribRuntime *runtime, CribCall *call)
{
  crib_dispatcher_start_call (runtime->dispatcher, call);
}

void
crib_runtime_authorize_call (CribRuntime *runtime, CribCall *call)
{
  crib_dispatcher_start_call (runtime->authorizer, call);
}

CribCell *
crib_runtime_start_cell (CribRuntime *runtime,
                         const char *id,
                         const CribCellOptions *options,
                         const CribCellHandler *handler,
                         gpointer data,
                         GError **error)
{
  CribCell *cell = crib_cell_start (runtime->pool, options, handler, data, error);

  if (cell == nullptr)
    return nullptr;
  runtime->live_cell_count++;
  crib_trace_log_cell_start (runtime->trace, id, crib_span_from_bytes (options->code));
  return cell;
}

void
crib_runtime_end_cell (CribRuntime *runtime, const CribRecord *record, gint64 start_time)
{
  g_assert (runtime->live_cell_count > 0);

  runtime->live_cell_count--;
  crib_trace_log_cell_end (runtime->trace, record, start_time);
  crib_usage_log_add_cell (runtime->usage_log, record->status == CRIB_STATUS_FAILED);
}

void
crib_runtime_count_reply (CribRuntime *runtime, gsize byte_count)
{
  crib_usage_log_add_reply (runtime->usage_log, byte_count);
}

guint
crib_runtime_count_live_cells (CribRuntime *runtime)
{
  return runtime->live_cell_count;
}

#include "frontend/pi/pi.h"

#include "base/json-span.h"
#include "config/trust.h"
#include "frontend/pi/model-methods.h"
#include "frontend/pi/policy-check.h"
#include "frontend/pi/prompt.h"
#include "frontend/pi/session-state.h"
#include "frontend/pi/tool-placement.h"
#include "frontend/pi/tool-search.h"
#include "os/async-writer.h"
#include "source/client.h"

constexpr guint LOCK_RETRY_MS = 50;

typedef struct
{
  CribHost *host;
  CribRuntime *runtime;
  CribPiToolRegistry *registry;
  CribToolActivation *activation;
  CribCatalog *model_methods;
  CribPiSessionState state;
  CribHostRequest *wake_request; /* completed when a cell next ends unobserved */
} Pi;

char *
crib_pi_dup_tool_definitions (void)
{
  /* The output schema of tool_search covers only the details that a cell needs. */
  static const char definitions[] = {
#embed "tool-definitions.json" suffix(, 0)
  };

  return g_strdup (definitions);
}

static char *
dup_param (CribSpan params, const char *name)
{
  return crib_json_span_dup_string (crib_json_span_get_member (params, name));
}

/* Sends @record, which may be nullptr, to be appended to Pi's session file, and frees it. */
static void
save_record (Pi *pi, GString *record)
{
  if (record == nullptr)
    return;

  GString *event = crib_host_event_new ("record");
  crib_json_write_raw (event, "record", crib_span_from_gstring (record));
  crib_host_emit_event (pi->host, nullptr, event);
  g_string_free (record, true);
}

static void
emit_cell_event (Pi *pi, CribHostRequest *request, const char *name, const char *cell_id, bool wake)
{
  GString *event = crib_host_event_new (name);

  crib_json_write_string (event, "cellId", cell_id);
  crib_json_write_boolean (event, "wake", wake);
  crib_host_emit_event (pi->host, request, event);
}

static void
complete_wake_request (CribHostRequest *, gpointer data)
{
  Pi *pi = data;

  if (pi->wake_request != nullptr)
    crib_host_return (g_steal_pointer (&pi->wake_request), g_string_new ("true"));
}

static void
on_prompt (const char *cell_id, CribUserPrompt *prompt, gpointer pi)
{
  crib_host_show_prompt (cell_id, prompt, ((Pi *) pi)->host);
}

static void
on_unobserved_end (const char *cell_id, bool wake, gpointer pi)
{
  emit_cell_event (pi, nullptr, "ended", cell_id, wake);
  complete_wake_request (nullptr, pi);
}

static void
on_stored (CribSpan values, CribSpan deleted_keys, gpointer pi)
{
  save_record (pi, crib_pi_session_state_record_store (values, deleted_keys));
}

static CribToolVisibility
get_visibility (const CribTool *tool, gpointer data)
{
  Pi *pi = data;

  if (!tool->runs_in_client)
    return CRIB_VISIBILITY_CALLABLE;
  return crib_tool_activation_get_visibility (
    pi->activation, crib_pi_tool_registry_get (pi->registry, tool->original_name));
}

/* For a tool that is deferred or model-only, the default error would suggest searchTools(). */
static char *
explain_missing_tool (const char *name, gpointer data)
{
  Pi *pi = data;
  const CribPiTool *entry = crib_pi_tool_registry_find (pi->registry, name);

  if (entry == nullptr
      || !(entry->active || crib_tool_activation_is_loadable (pi->activation, entry)))
    return nullptr;
  if (entry->active)
    return g_strdup_printf ("Cells cannot call %s. Call it directly, outside exec.", entry->name);
  return g_strdup_printf ("%s is deferred. Load it with tool_search first.", entry->name);
}

static CribTool *
find_model_method (const char *name, gpointer pi)
{
  return crib_catalog_lookup (((Pi *) pi)->model_methods, name);
}

static void
on_found (const CribTool *tool, gpointer data)
{
  Pi *pi = data;

  crib_tool_activation_load (pi->activation,
                             crib_pi_tool_registry_get (pi->registry, tool->original_name));
  save_record (pi, crib_pi_session_state_record_activation (&pi->state, pi->activation));
}

/* @changes is {tools?, active?, namespaces?}: Pi's new or changed tools, the names of its active
 * tools, and the namespaces that have no tools yet. */
static void
apply_tool_changes (Pi *pi, GBytes *changes)
{
  static const char *const keys[] = { "tools", "active", "namespaces", nullptr };
  CribSpan values[G_N_ELEMENTS (keys)];

  crib_json_span_get_members (crib_span_from_bytes (changes), keys, values);

  /* Adding cannot fail, because the registry assigns unique identifiers. */
  g_autoptr (GPtrArray) tools = crib_pi_tool_registry_update (pi->registry, values[0]);
  for (guint i = 0; i < tools->len; i++)
    (void) crib_client_add_tool (crib_host_get_client_source (pi->host), tools->pdata[i], nullptr);
  if (values[1].data != nullptr)
    crib_tool_activation_sync (pi->activation, values[1], tools->len > 0);
  if (values[2].data != nullptr)
    crib_client_set_absent_groups (crib_host_get_client_source (pi->host), values[2]);
  crib_tool_activation_update (pi->activation);
}

static void
warn_if_unloadable (gpointer data, gpointer host)
{
  const CribPiTool *entry = data;

  if (entry->declarable || entry->active || !entry->active_in_pi)
    return;

  g_autofree char *message = g_strdup_printf (
    "%s is deferred, but tool_search will not load it: some providers reject its parameters' "
    "names. Place it under exec with /toolcrib.",
    entry->name);
  crib_host_report_warning (message, host);
}

/* Adds the activation changes that Pi must apply to the open object @reply, and returns it. */
static void
return_with_changes (Pi *pi, CribHostRequest *request, GString *reply)
{
  crib_tool_activation_update (pi->activation);
  g_ptr_array_foreach (crib_pi_tool_registry_get_entries (pi->registry), warn_if_unloadable,
                       pi->host);
  crib_tool_activation_flush_changes (pi->activation, reply);
  save_record (pi, crib_pi_session_state_record_activation (&pi->state, pi->activation));
  crib_host_return (request, crib_json_end_object (reply));
}

static gboolean
retry_recording_implicit_grant (gpointer agent_dir)
{
  g_autofree char *project = g_get_current_dir ();
  g_autoptr (GError) error = nullptr;

  if (crib_trust_record_implicit_grant (agent_dir, project, &error))
    return G_SOURCE_REMOVE;
  if (g_error_matches (error, G_FILE_ERROR, G_FILE_ERROR_AGAIN))
    return G_SOURCE_CONTINUE;
  crib_print_warning (error->message);
  return G_SOURCE_REMOVE;
}

/* In Pi's trust file, a presumed trust is indistinguishable from a decision by the user. */
static void
record_implicit_grant (Pi *pi)
{
  const char *agent_dir = crib_runtime_get_settings (pi->runtime)->agent_dir;
  g_autofree char *project = g_get_current_dir ();
  g_autoptr (GError) error = nullptr;

  if (crib_trust_record_implicit_grant (agent_dir, project, &error))
    return;
  if (g_error_matches (error, G_FILE_ERROR, G_FILE_ERROR_AGAIN))
    g_timeout_add_full (G_PRIORITY_DEFAULT, LOCK_RETRY_MS, retry_recording_implicit_grant,
                        g_strdup (agent_dir), g_free);
  crib_runtime_set_trust (pi->runtime, CRIB_PROJECT_REFUSED);
  crib_host_report_warning (error->message, pi->host);
}

/* @params is {trust}. A pi.read for each record of the branch follows, and then a pi.restore. */
static void
handle_begin (CribHostRequest *request, CribSpan params, GBytes *, gpointer data)
{
  Pi *pi = data;
  CribSpan trust = crib_json_span_get_member (params, "trust");

  if (crib_json_span_equals_string (trust, "trusted"))
    crib_runtime_set_trust (pi->runtime, CRIB_PROJECT_TRUSTED);
  else if (crib_json_span_equals_string (trust, "approved"))
    crib_runtime_set_trust (pi->runtime, CRIB_PROJECT_APPROVED);
  else if (crib_json_span_equals_string (trust, "refused"))
    crib_runtime_set_trust (pi->runtime, CRIB_PROJECT_REFUSED);
  else if (crib_json_span_equals_string (trust, "presumed"))
    record_implicit_grant (pi);
  crib_pi_session_state_clear (&pi->state);
  crib_host_return (request, nullptr);
}

static void
handle_read (CribHostRequest *request, CribSpan, GBytes *record, gpointer pi)
{
  crib_pi_session_state_read (&((Pi *) pi)->state, crib_span_from_bytes (record));
  crib_host_return (request, nullptr);
}

static void
handle_update (CribHostRequest *request, CribSpan, GBytes *changes, gpointer pi)
{
  apply_tool_changes (pi, changes);
  return_with_changes (pi, request, crib_json_new_object ());
}

static void
handle_restore (CribHostRequest *request, CribSpan params, GBytes *changes, gpointer data)
{
  Pi *pi = data;

  crib_pi_session_state_restore (&pi->state, pi->activation, crib_host_get_session (pi->host));
  handle_update (request, params, changes, pi);
}

/* Whether the branch has loaded @entry for the model, but Pi has not registered it yet. */
static bool
is_missing (const CribToolActivation *activation, const CribPiTool *entry)
{
  return entry->load_order != 0 && entry->tool == nullptr
         && !crib_tool_activation_is_nested (activation);
}

static void
handle_prompt (CribHostRequest *request, CribSpan, GBytes *changes, gpointer data)
{
  Pi *pi = data;
  GString *reply = crib_json_new_object ();

  apply_tool_changes (pi, changes);
  crib_runtime_refresh (pi->runtime);
  crib_tool_activation_close_scope (pi->activation);

  g_autofree char *section = crib_prompt_dup_section (pi->runtime, pi->activation);
  g_autoptr (GPtrArray) missing = crib_tool_activation_select (pi->activation, is_missing);
  crib_json_write_string (reply, "section", section);
  crib_pi_tools_write_names (reply, "missing", missing);
  return_with_changes (pi, request, reply);
}

static void
finish_search (CribHostRequest *request, CribSpan params, GBytes *, gpointer data)
{
  Pi *pi = data;
  CribInstructions *instructions = crib_session_get_instructions (crib_host_get_session (pi->host));
  g_autoptr (GString) reply = crib_json_new_object ();
  g_autoptr (GError) error = nullptr;

  if (crib_pi_search_tools (pi->runtime, pi->activation, instructions, params, reply, &error))
    return_with_changes (pi, request, g_steal_pointer (&reply));
  else
    crib_host_return_error (request, error->message);
}

/* @params is {query, limit?, fromCell}. */
static void
handle_search (CribHostRequest *request, CribSpan params, GBytes *changes, gpointer pi)
{
  apply_tool_changes (pi, changes);
  crib_host_defer_request (request, params, changes, CRIB_WAIT_FOR_SEARCH, finish_search, pi);
}

static void
handle_rows (CribHostRequest *request, CribSpan, GBytes *changes, gpointer data)
{
  Pi *pi = data;
  GString *reply = crib_json_new_object ();

  apply_tool_changes (pi, changes);
  crib_tool_placement_write_rows (reply, "rows", pi->activation);
  return_with_changes (pi, request, reply);
}

/* @params is {name, placement}. Returns the updated rows. */
static void
handle_set_placement (CribHostRequest *request, CribSpan params, GBytes *changes, gpointer data)
{
  Pi *pi = data;
  const CribSettings *settings = crib_runtime_get_settings (pi->runtime);
  g_autofree char *name = dup_param (params, "name");
  g_autofree char *placement = dup_param (params, "placement");
  g_autoptr (GError) error = nullptr;

  crib_runtime_refresh (pi->runtime);
  if (crib_tool_placement_save (settings, name, placement, &error))
    {
      crib_runtime_refresh (pi->runtime);
      crib_tool_activation_apply_settings (pi->activation, settings);
    }
  else
    crib_host_report_warning (error->message, pi->host);
  handle_rows (request, params, changes, pi);
}

/* @params is {name}. */
static void
handle_authorize (CribHostRequest *request, CribSpan params, GBytes *arguments, gpointer data)
{
  Pi *pi = data;
  g_autofree char *name = dup_param (params, "name");
  CribTool *tool = crib_pi_tool_registry_get (pi->registry, name ?: "")->tool;

  if (tool != nullptr)
    crib_pi_authorize_call (request, tool, arguments);
  else
    crib_host_return_error (request, "The tool is not registered with Pi");
}

/* @params is {provider, id} of the model that Pi has selected. */
static void
handle_set_model (CribHostRequest *request, CribSpan params, GBytes *, gpointer pi)
{
  g_autofree char *provider = dup_param (params, "provider");
  g_autofree char *id = dup_param (params, "id");

  if (provider != nullptr && id != nullptr)
    crib_runtime_set_model (((Pi *) pi)->runtime, provider, id);
  crib_host_return (request, nullptr);
}

static CribSession *
get_session (Pi *pi)
{
  return crib_host_get_session (pi->host);
}

static void
on_reply (const CribReply *reply, gpointer request)
{
  crib_host_return_reply (request, reply, true);
}

static const CribObserver observer = { on_reply, crib_host_emit_notification };

/* The event lets Pi attribute a cell's calls to the exec or wait that last observed it. */
static void
observe_cell (Pi *pi, CribHostRequest *request, CribPendingReply *pending)
{
  crib_host_bind_reply (request, pending);
  if (pending != nullptr)
    emit_cell_event (pi, request, "observing", crib_pending_reply_get_cell_id (pending),
                     crib_pending_reply_get_wake (pending));
}

static void
handle_exec (CribHostRequest *request, CribSpan params, GBytes *code, gpointer pi)
{
  CribSpan inputs = crib_json_span_get_member (params, "inputs");

  observe_cell (pi, request,
                crib_session_exec (get_session (pi), code, inputs, &observer, request));
}

static void
handle_wait (CribHostRequest *request, CribSpan params, GBytes *, gpointer pi)
{
  observe_cell (pi, request, crib_session_wait (get_session (pi), params, &observer, request));
}

static void
handle_list_cells (CribHostRequest *request, CribSpan, GBytes *, gpointer pi)
{
  GString *cells = g_string_new (nullptr);

  crib_session_append_live_cells (cells, get_session (pi));
  crib_host_return (request, cells);
}

/* @params is {cellId, skippedCount}. */
static void
handle_list_calls (CribHostRequest *request, CribSpan params, GBytes *, gpointer pi)
{
  g_autofree char *cell_id = dup_param (params, "cellId");
  GString *calls = g_string_new (nullptr);
  gint64 skipped_count = 0;

  (void) crib_json_span_get_integer (crib_json_span_get_member (params, "skippedCount"),
                                     &skipped_count);
  crib_session_write_calls (calls, get_session (pi), cell_id ?: "", (guint64) skipped_count);
  crib_host_return (request, calls);
}

/* @params is {cellId, blocked}: whether another extension's dialog has opened or closed. */
static void
handle_set_blocked (CribHostRequest *request, CribSpan params, GBytes *, gpointer pi)
{
  g_autofree char *cell_id = dup_param (params, "cellId");

  crib_session_set_cell_blocked (
    get_session (pi), cell_id ?: "",
    crib_span_equals (crib_json_span_get_member (params, "blocked"), "true"));
  crib_host_return (request, nullptr);
}

/* @params is {cellId}, here and in handle_peek(). */
static void
handle_stop (CribHostRequest *request, CribSpan params, GBytes *, gpointer pi)
{
  g_autofree char *cell_id = dup_param (params, "cellId");

  crib_session_terminate_cell (get_session (pi), cell_id ?: "");
  crib_host_return (request, nullptr);
}

static void
handle_peek (CribHostRequest *request, CribSpan params, GBytes *, gpointer pi)
{
  g_autofree char *cell_id = dup_param (params, "cellId");

  if (!crib_session_peek_reply (get_session (pi), cell_id ?: "", on_reply, request))
    crib_host_return (request, nullptr);
}

/* Returns false immediately if no live cell has `wake`, and otherwise true when a cell ends. */
static void
handle_wait_for_wake (CribHostRequest *request, CribSpan, GBytes *, gpointer data)
{
  Pi *pi = data;

  complete_wake_request (nullptr, pi);
  if (crib_session_has_waking_cell (get_session (pi)))
    crib_host_set_cancel (pi->wake_request = request, complete_wake_request, pi);
  else
    crib_host_return (request, g_string_new ("false"));
}

static const CribHostMethodEntry methods[] = {
  { "exec", handle_exec },
  { "wait", handle_wait },
  { "pi.begin", handle_begin },
  { "pi.read", handle_read },
  { "pi.restore", handle_restore },
  { "pi.update", handle_update },
  { "pi.prompt", handle_prompt },
  { "pi.search", handle_search },
  { "pi.rows", handle_rows },
  { "pi.setPlacement", handle_set_placement },
  { "pi.authorize", handle_authorize },
  { "pi.setModel", handle_set_model },
  { "pi.listCells", handle_list_cells },
  { "pi.listCalls", handle_list_calls },
  { "pi.setBlocked", handle_set_blocked },
  { "pi.stop", handle_stop },
  { "pi.peek", handle_peek },
  { "pi.waitForWake", handle_wait_for_wake },
  {},
};

static const CribHostService service = {
  .methods = methods,
  .session_handler.on_prompt = on_prompt,
  .session_handler.on_unobserved_end = on_unobserved_end,
  .session_handler.on_stored = on_stored,
  .session_handler.get_visibility = get_visibility,
  .session_handler.explain_missing = explain_missing_tool,
  .session_handler.find_model_method = find_model_method,
  .session_handler.on_found = on_found,
  .session_handler.resizes_images = true,
};

void
crib_pi_serve (CribHost *host)
{
  Pi pi = { host, crib_host_get_runtime (host), crib_pi_tool_registry_new () };

  pi.activation = crib_tool_activation_new (pi.registry);
  crib_tool_activation_apply_settings (pi.activation, crib_runtime_get_settings (pi.runtime));
  pi.model_methods = crib_pi_create_model_methods (crib_host_get_client_source (host));
  crib_host_serve (host, &service, &pi);
  crib_pi_session_state_clear (&pi.state);
  crib_catalog_unref (pi.model_methods);
  g_free (pi.activation);
  crib_pi_tool_registry_free (pi.registry);
}

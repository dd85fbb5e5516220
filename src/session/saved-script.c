#include "session/saved-script.h"

#include "base/error.h"
#include "base/json-writer.h"
#include "script/script.h"

#define ERROR_PREFIX "Error: "

struct CribScriptRun
{
  CribCellScope scope;        /* the caller's, one level deeper */
  const CribScriptCall *call; /* nullptr once the run has been stopped */
  CribScript *script;
  CribCell *cell;
  CribValue result; /* the returned value, or the reason for a termination */
};

static void
run_free (CribScriptRun *run)
{
  crib_value_clear (&run->result);
  crib_script_free (run->script);
  g_free (run);
}

static void
set_result (CribScriptRun *run, CribValue result)
{
  crib_value_clear (&run->result);
  run->result = result;
}

static void
on_request (guint32 id,
            CribWorkerFrame type,
            const char *name,
            const CribValue *input,
            gpointer data)
{
  CribScriptRun *run = data;

  if (type != CRIB_WORKER_RETURN)
    {
      crib_cell_requests_start (run->scope.requests, id, type, name, input);
      return;
    }
  set_result (run, crib_value_copy (input));
  crib_cell_send_response (run->cell, id, &(CribValue){});
}

/* Each worker's output is limited separately, so the total of a cell's scripts is checked here. */
static void
on_item (const CribItem *item, gpointer data)
{
  CribScriptRun *run = data;
  gint64 limit_mb = crib_runtime_get_settings (run->scope.host->runtime)->limits.cell_output_mb;

  if (crib_output_get_size (run->scope.record->output) <= CRIB_MB (limit_mb))
    {
      run->scope.handler->on_item (item, run->scope.data);
      return;
    }
  set_result (run,
              crib_value_new_error (
                "%s was stopped: the cell and its saved scripts printed more than %" G_GINT64_FORMAT
                " MB (limit cell_output_mb). Return the data in place of printing it.",
                run->call->tool->name, limit_mb));
  crib_cell_terminate (run->cell);
}

static void
on_yield (gpointer data)
{
  const CribCellScope *scope = &((CribScriptRun *) data)->scope;

  scope->handler->on_yield (scope->data);
}

static void
on_store_write (gpointer data)
{
  const CribCellScope *scope = &((CribScriptRun *) data)->scope;

  scope->handler->on_store_write (scope->data);
}

static CribValue
create_failure (const CribScriptRun *run, const CribCellResult *result)
{
  g_autofree char *path = g_utf8_make_valid (run->call->path, -1);
  g_autofree char *prefix = g_strdup_printf ("%s failed in %s: ", run->call->tool->name, path);

  /* In a recursion, only the innermost run adds the prefix and its location. */
  if (g_str_has_prefix (result->error, ERROR_PREFIX) && strstr (result->error, prefix) != nullptr)
    return crib_value_new_error ("%s", result->error + strlen (ERROR_PREFIX));

  g_autofree char *report = crib_cell_queries_format_error (
    run->scope.queries, crib_span_from_bytes (run->script->code), result);
  return crib_value_new_error ("%s%s", prefix, report);
}

static void
on_end (const CribCellResult *result, gpointer data)
{
  CribScriptRun *run = data;

  crib_cell_requests_free (run->scope.requests);
  run->scope.record->dropped_timers |= result->dropped_timers;
  if (result->error != nullptr)
    set_result (run, create_failure (run, result));
  if (run->call != nullptr)
    run->call->on_end (&run->result, run->call->data);
  run_free (run);
}

static GString *
build_run_head (const CribExecutionHost *host, const CribValue *input)
{
  GString *json = crib_json_new_object ();

  crib_json_write_raw (json, "tools", crib_span ("[]"));
  crib_json_write_raw (json, "inputs", crib_span ("{}"));
  crib_json_write_boolean (json, "hasModels", host->handler.find_model_method != nullptr);
  crib_json_write_boolean (json, "isSavedScript", true);
  if (input->kind != CRIB_VALUE_NONE)
    {
      crib_json_write_key (json, "input");
      crib_value_append_json (json, input);
    }
  return crib_json_end_object (json);
}

static CribScript *
parse_script (GBytes *source, const CribLimits *limits, GError **error)
{
  if (g_bytes_get_size (source) > CRIB_MB (limits->source_mb))
    {
      crib_set_error_invalid (error, "it is larger than %" G_GINT64_FORMAT " MB (limit source_mb)",
                              limits->source_mb);
      return nullptr;
    }

  g_autoptr (CribScript) script = crib_script_new (source, error);
  if (script == nullptr || !script->has_pragma)
    return g_steal_pointer (&script);
  crib_set_error_invalid (
    error,
    "a saved script takes no `// @exec:` line. Remove it, and set yield_time_ms or timeout_ms in the definition");
  return nullptr;
}

static CribScriptRun *
start_run (CribScriptHost *script_host, GBytes *source, const CribScriptCall *call, GError **error)
{
  static const CribCellHandler handler = { on_request, on_item, on_yield, on_end, on_store_write };
  const CribCellScope *scope = (const CribCellScope *) script_host;
  const CribLimits *limits = &crib_runtime_get_settings (scope->host->runtime)->limits;
  CribScript *script = parse_script (source, limits, error);

  if (script == nullptr)
    {
      g_prefix_error (error, "%s: ", call->path);
      return nullptr;
    }

  CribScriptRun *run = g_memdup2 (&(CribScriptRun){ *scope, call, script }, sizeof *run);
  g_autoptr (GString) head = build_run_head (scope->host, call->input);
  CribCellOptions options = { script->code,        crib_span_from_gstring (head),
                              script->guard_regex, limits,
                              scope->store,        crib_storage_get_client (scope->host->storage) };

  run->cell =
    crib_cell_start (crib_runtime_get_pool (scope->host->runtime), &options, &handler, run, error);
  if (run->cell == nullptr)
    {
      run_free (run);
      return nullptr;
    }
  run->scope.script_host.depth++;
  run->scope.requests =
    crib_cell_requests_new_nested (scope->requests, run->cell, &run->scope.script_host);
  return run;
}

static void
stop_run (CribScriptRun *run)
{
  run->call = nullptr;
  crib_cell_terminate (run->cell);
}

CribScriptHost *
crib_cell_scope_get_script_host (CribCellScope *scope)
{
  scope->script_host = (CribScriptHost){ .start = start_run, .stop = stop_run };
  return &scope->script_host;
}

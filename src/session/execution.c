#include "session/execution.h"

#include "base/json-writer.h"
#include "base/redact.h"
#include "base/utf8.h"
#include "session/cell-request.h"
#include "session/image-files.h"
#include "session/saved-script.h"

constexpr gsize MAX_CODE_PREVIEW_LENGTH = 120;

/* The client's memory is checked whenever a cell has grown by this much. A smaller cell always
 * runs.
 */
constexpr gsize MEMORY_CHECK_INTERVAL_BYTES = 64 << 10;

struct CribExecution
{
  const CribExecutionHost *host;
  GQueue *executions;
  CribScript *script;
  CribLiveCell live;
  CribCellQueries *queries;
  CribCell *cell;
  CribCellRequests *requests;
  CribCellScope scope;
  CribPendingReply *pending_reply;
  gsize image_count;
  guint timeout_source;
  gsize checked_size;
  char *stop_error; /* why a limit terminates the cell, or nullptr */
};

static void
execution_free (CribExecution *execution)
{
  g_clear_handle_id (&execution->timeout_source, g_source_remove);
  g_clear_pointer (&execution->pending_reply, crib_pending_reply_free);
  crib_cell_queries_free (execution->queries);
  crib_store_view_free (execution->live.store);
  crib_script_free (execution->script);
  g_free (execution);
}

static void
on_request (guint32 id,
            CribWorkerFrame type,
            const char *name,
            const CribValue *input,
            gpointer data)
{
  crib_cell_requests_start (((CribExecution *) data)->requests, id, type, name, input);
}

/* Checks that the client has capacity for the cell and @extra_bytes, and evicts for it. */
static bool
check_memory (CribExecution *execution, gsize extra_bytes, GError **error)
{
  gsize size = crib_live_cell_get_pinned_size (&execution->live) + extra_bytes;

  if (size < execution->checked_size + MEMORY_CHECK_INTERVAL_BYTES)
    {
      execution->checked_size = MIN (execution->checked_size, size);
      return true;
    }
  execution->checked_size = size;
  if (!crib_storage_check_capacity (execution->host->storage, &execution->live, error))
    return false;
  crib_storage_enforce_limit (execution->host->storage);
  return true;
}

/* Takes ownership of @message, and frees @execution. */
static void
stop_with_error (CribExecution *execution, char *message)
{
  execution->stop_error = message;
  crib_cell_terminate (execution->cell);
}

/* Returns false if it has stopped the cell, which frees @execution. */
static bool
enforce_memory_limit (CribExecution *execution, gsize extra_bytes)
{
  g_autoptr (GError) error = nullptr;

  if (check_memory (execution, extra_bytes, &error))
    return true;
  stop_with_error (execution, g_strconcat ("The cell was stopped: ", error->message, nullptr));
  return false;
}

static void
on_store_write (gpointer data)
{
  enforce_memory_limit (data, 0);
}

static void
add_item (CribExecution *execution, const CribItem *item)
{
  crib_output_add (execution->live.record->output, item);
  crib_pending_reply_report_item (execution->pending_reply, item);
}

static void
on_item (const CribItem *item, gpointer data)
{
  CribExecution *execution = data;

  if (!enforce_memory_limit (execution, item->content.length))
    return;

  g_autofree char *label =
    item->kind == CRIB_ITEM_IMAGE ? crib_image_file_save (item, ++execution->image_count) : nullptr;

  /* As a notification, the label stays out of the output that programs and recall() receive. */
  if (label != nullptr)
    add_item (execution,
              &(CribItem){ .kind = CRIB_ITEM_NOTIFICATION, .content = crib_span (label) });
  add_item (execution, item);
}

static void
on_yield (gpointer data)
{
  crib_pending_reply_yield (((CribExecution *) data)->pending_reply);
}

static void
on_timeout (gpointer data)
{
  CribExecution *execution = data;

  execution->timeout_source = 0;
  stop_with_error (execution, g_strdup_printf ("The script timed out after %" G_GINT64_FORMAT
                                               " ms (timeout_ms) and was stopped.",
                                               execution->script->timeout_ms));
}

static void
commit_store (const CribExecutionHost *host, CribStoreView *store, CribRecord *record)
{
  if (!crib_store_view_commit (store))
    {
      g_autofree char *script_error = g_steal_pointer (&record->error);

      record->status = CRIB_STATUS_FAILED;
      record->error = g_strjoin ("\n",
                                 "The script ran to its end, but its store() writes were "
                                 "not kept: other cells have filled the store (limit store_mb).",
                                 script_error, nullptr);
    }
  else if (host->handler.on_stored != nullptr)
    {
      g_autoptr (GString) writes = g_string_new (nullptr);
      g_autoptr (GString) deleted_keys = g_string_new (nullptr);

      crib_store_view_serialize_writes (writes, deleted_keys, store);
      host->handler.on_stored (crib_span_from_gstring (writes),
                               crib_span_from_gstring (deleted_keys), host->data);
    }
}

static void
on_end (const CribCellResult *result, gpointer data)
{
  CribExecution *execution = data;
  const CribExecutionHost *host = execution->host;
  CribRecord *record = execution->live.record;

  g_queue_remove (execution->executions, execution);
  crib_cell_requests_free (execution->requests);

  record->status = execution->stop_error != nullptr ? CRIB_STATUS_FAILED : result->status;
  record->dropped_timers |= result->dropped_timers;
  record->discards_result = execution->script->discards_result;
  record->has_tool_calls_in_source = execution->script->called_tools->len > 0;
  if (execution->script->has_ignored_pragma)
    {
      g_autofree char *other_warnings = record->warnings;

      record->warnings = g_strjoin (
        "\n",
        "A `// @exec:` line was ignored: only one applies, and it must be before all code and block comments.",
        other_warnings, nullptr);
    }
  if (execution->stop_error != nullptr)
    record->error = g_steal_pointer (&execution->stop_error);
  else if (result->error != nullptr)
    record->error = crib_cell_queries_format_error (
      execution->queries, crib_span_from_bytes (execution->script->code), result);
  if (result->by_script && crib_store_view_has_writes (execution->live.store))
    commit_store (host, execution->live.store, record);
  crib_runtime_end_cell (host->runtime, record, execution->live.start_time);
  crib_storage_end_live_cell (host->storage, &execution->live);

  if (!crib_pending_reply_send (execution->pending_reply)
      && host->handler.on_unobserved_end != nullptr)
    host->handler.on_unobserved_end (record->id, execution->script->wake, host->data);
  execution_free (execution);
}

/* Listing the tools that the script calls saves the worker a request for each. */
static GString *
build_run_header (CribExecution *execution, CribSpan inputs)
{
  const GPtrArray *names = execution->script->called_tools;
  GString *json = crib_json_new_object ();

  crib_json_begin_array (json, "tools");
  for (guint i = 0; i < names->len; i++)
    if (crib_cell_queries_find_tool (execution->queries, names->pdata[i]) != nullptr)
      crib_json_write_string (json, nullptr, names->pdata[i]);
  crib_json_end_array (json);
  crib_json_write_boolean (json, "hasModels",
                           execution->host->handler.find_model_method != nullptr);
  crib_json_write_raw (json, "inputs", inputs.data != nullptr ? inputs : crib_span ("{}"));
  return crib_json_end_object (json);
}

CribExecution *
crib_execution_start (const CribExecutionHost *host,
                      GQueue *executions,
                      const char *cell_id,
                      CribScript *script,
                      CribSpan inputs,
                      GError **error)
{
  static const CribCellHandler handler = { on_request, on_item, on_yield, on_end, on_store_write };
  const CribLimits *limits = &crib_runtime_get_settings (host->runtime)->limits;
  CribRecord *record = crib_record_new (cell_id, CRIB_MB (limits->journal_mb));
  CribExecution *execution = g_new (CribExecution, 1);

  *execution = (CribExecution){ host, executions, script, { record, g_get_monotonic_time () } };
  execution->live.store =
    crib_store_view_new (crib_storage_get_store (host->storage), CRIB_MB (limits->store_mb));
  execution->live.source_size = g_bytes_get_size (script->code) + inputs.length;
  execution->queries = crib_cell_queries_new (host, record);

  g_autoptr (GString) header = build_run_header (execution, inputs);
  CribCellOptions options = { script->code,          crib_span_from_gstring (header),
                              script->guard_regex,   limits,
                              execution->live.store, crib_storage_get_client (host->storage) };
  if (check_memory (execution, 0, error))
    execution->cell =
      crib_runtime_start_cell (host->runtime, cell_id, &options, &handler, execution, error);
  else
    g_prefix_error (error, "The script did not run: ");
  if (execution->cell == nullptr)
    {
      execution_free (execution);
      crib_record_free (record);
      return nullptr;
    }

  execution->scope =
    (CribCellScope){ {},       host,     execution->queries, record, execution->live.store,
                     &handler, execution };
  execution->requests =
    crib_cell_requests_new (host, execution->queries, record, execution->cell,
                            crib_cell_scope_get_script_host (&execution->scope));
  execution->scope.requests = execution->requests;
  execution->pending_reply = crib_pending_reply_new (
    execution->cell, record, crib_runtime_get_redactor (host->runtime), script->wake);
  if (script->timeout_ms > 0)
    execution->timeout_source =
      g_timeout_add_once ((guint) MIN (script->timeout_ms, G_MAXUINT), on_timeout, execution);
  crib_storage_add_live_cell (host->storage, &execution->live);
  g_queue_push_tail (executions, execution);
  return execution;
}

CribExecution *
crib_execution_find (const GQueue *executions, const char *cell_id)
{
  for (GList *link = executions->head; link != nullptr; link = link->next)
    if (g_str_equal (((CribExecution *) link->data)->live.record->id, cell_id))
      return link->data;
  return nullptr;
}

void
crib_execution_terminate (CribExecution *execution)
{
  crib_cell_terminate (execution->cell);
}

CribPendingReply *
crib_execution_get_pending_reply (CribExecution *execution)
{
  return execution->pending_reply;
}

void
crib_execution_write_json (GString *out, CribExecution *execution)
{
  g_autoptr (GString) code = g_string_new (nullptr);
  g_autoptr (GString) preview = g_string_new (nullptr);

  crib_redact_append_text (code, crib_runtime_get_redactor (execution->host->runtime),
                           crib_span_from_bytes (execution->script->code), CRIB_SECRET_CERTAIN);
  crib_utf8_append_preview (preview, crib_span_from_gstring (code), MAX_CODE_PREVIEW_LENGTH);
  crib_json_begin_object (out, nullptr);
  crib_json_write_string (out, "id", execution->live.record->id);
  crib_json_write_string (out, "code", preview->str);
  crib_json_write_integer (out, "ageMs",
                           (g_get_monotonic_time () - execution->live.start_time) / 1000);
  crib_json_write_boolean (out, "wake", execution->script->wake);
  crib_cell_requests_write_tools (out, "tools", execution->requests);
  crib_json_end_object (out);
}

void
crib_execution_write_calls (GString *out, CribExecution *execution, guint64 skipped_count)
{
  g_autoptr (GArray) running_calls = crib_cell_requests_list_calls (execution->requests);

  crib_call_list_write_json (out, execution->live.record, running_calls, skipped_count,
                             crib_runtime_get_redactor (execution->host->runtime));
}

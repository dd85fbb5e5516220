#include "session/session.h"

#include "base/argument.h"
#include "base/error.h"
#include "base/json-span.h"
#include "base/json-writer.h"
#include "base/random-id.h"
#include "base/utf8.h"
#include "session/call-list.h"
#include "session/execution.h"

/* Of an argument that an error message quotes. */
constexpr gsize MAX_PREVIEW_LENGTH = 60;

struct CribSession
{
  CribExecutionHost host;
  const CribSettings *settings;
  const CribRedactor *redactor;
  gsize id_length;
  GQueue executions; /* oldest first */
};

typedef struct
{
  char *cell_id;
  gint64 yield_ms, max_tokens;
  bool terminate;
} WaitArguments;

CribSession *
crib_session_new (CribRuntime *runtime,
                  gsize id_length,
                  const CribSessionHandler *handler,
                  gpointer data)
{
  const CribSettings *settings = crib_runtime_get_settings (runtime);
  CribSession *session = g_new (CribSession, 1);
  CribExecutionHost host = { runtime, crib_storage_new (settings),
                             handler != nullptr ? *handler : (CribSessionHandler){}, data,
                             crib_grants_new () };

  host.instructions = crib_instructions_new (runtime);
  *session = (CribSession){ host, settings, crib_runtime_get_redactor (runtime), id_length };
  return session;
}

void
crib_session_free (CribSession *session)
{
  session->host.handler.on_unobserved_end = nullptr;
  while (!g_queue_is_empty (&session->executions))
    crib_execution_terminate (g_queue_peek_tail (&session->executions));
  crib_storage_free (session->host.storage);
  crib_grants_unref (session->host.grants);
  crib_instructions_free (session->host.instructions);
  g_free (session);
}

CribInstructions *
crib_session_get_instructions (CribSession *session)
{
  return session->host.instructions;
}

void
crib_session_join_group (CribSession *session, GQueue *group)
{
  crib_storage_join_group (session->host.storage, group);
}

static CribRecord *
find_ended_cell (CribSession *session, const char *cell_id)
{
  return crib_journal_lookup (crib_storage_get_journal (session->host.storage), cell_id);
}

/* A negative @requested_tokens selects the default. */
static CribBudget
get_budget (CribSession *session, gint64 requested_tokens)
{
  gint64 max_tokens = session->settings->limits.max_output_tokens;

  return (CribBudget){
    .tokens =
      MIN (requested_tokens >= 0 ? requested_tokens : session->settings->output_tokens, max_tokens),
    .is_clamped = requested_tokens > max_tokens,
    .limits_error = true,
    .instructions = session->host.instructions,
    .resizes_images = session->host.handler.resizes_images,
  };
}

static bool
check_live_cell_limit (CribSession *session, GError **error)
{
  guint live_count = crib_runtime_count_live_cells (session->host.runtime);

  if (live_count < session->settings->limits.live_cells)
    return true;

  g_autoptr (GString) cells = g_string_new (nullptr);
  guint other_count = live_count - crib_storage_append_live_cells (cells, session->host.storage);
  if (other_count > 0)
    g_string_append_printf (cells, "; %u more belong to other sessions", other_count);
  return crib_set_error_failed (
    error,
    "The script did not run: %u cells are live (limit live_cells). Wait for "
    "one, or end one by wait with terminate: true. Live cells: %s.",
    live_count, cells->str);
}

static bool
check_inputs (CribSpan inputs, GError **error)
{
  CribJsonSpanIter iter = crib_json_span_iterate (inputs);

  if (inputs.data == nullptr)
    return true;
  if (crib_json_span_get_type (inputs) != CRIB_JSON_OBJECT || !crib_utf8_is_valid (inputs))
    return crib_set_error_invalid (error, "inputs must be an object that maps names to strings");
  for (CribSpan key, value; crib_json_span_next (&iter, &key, &value);)
    if (crib_json_span_get_type (value) != CRIB_JSON_STRING)
      {
        key = crib_utf8_get_head (key, MAX_PREVIEW_LENGTH);
        return crib_set_error_invalid (error,
                                       "inputs must map names to strings, and %.*s is no string",
                                       (int) key.length, key.data);
      }
  return true;
}

/* Inputs count with their decoded length, which is computed only if the encoded one is too large.
 */
static bool
check_source (GBytes *code, CribSpan inputs, gint64 limit_mb, GError **error)
{
  if (code == nullptr)
    return crib_set_error_invalid (
      error, "exec requires non-empty JavaScript source: pass it as the string `code`");

  CribJsonSpanIter iter = crib_json_span_iterate (inputs);
  gsize size = g_bytes_get_size (code), limit = CRIB_MB (limit_mb);
  if (size + inputs.length <= limit)
    return true;
  for (CribSpan key, value; size <= limit && crib_json_span_next (&iter, &key, &value);)
    {
      g_autoptr (GBytes) text = crib_json_span_unquote (value);

      size += key.length + crib_span_from_bytes (text).length;
    }
  return size <= limit
         || crib_set_error_invalid (error,
                                    "The code and inputs are larger than %" G_GINT64_FORMAT
                                    " MB (limit "
                                    "source_mb). Have a tool read the data instead.",
                                    limit_mb);
}

static char *
generate_cell_id (CribSession *session)
{
  for (;;)
    {
      g_autofree char *id = crib_random_id_new (session->id_length);

      if (!crib_session_has_cell (session, id))
        return g_steal_pointer (&id);
    }
}

/* The definitions of the tools that @script calls directly override its pragma. */
static gint64
get_yield_ms (CribSession *session, const CribScript *script)
{
  CribCatalog *catalog = crib_runtime_get_catalog (session->host.runtime);
  gint64 max_ms = -1;

  for (guint i = 0; i < script->called_tools->len; i++)
    {
      const CribTool *tool = crib_catalog_lookup (catalog, script->called_tools->pdata[i]);

      if (tool != nullptr)
        max_ms = MAX (max_ms, tool->yield_time_ms);
    }
  if (max_ms >= 0)
    return max_ms;
  return script->yield_time_ms >= 0 ? script->yield_time_ms : session->settings->exec_yield_ms;
}

static CribPendingReply *
start_execution (CribSession *session,
                 GBytes *code,
                 CribSpan inputs,
                 CribReplyOptions options,
                 GError **error)
{
  CribScript *script;

  crib_runtime_refresh (session->host.runtime);
  if (!check_source (code, inputs, session->settings->limits.source_mb, error)
      || !check_inputs (inputs, error) || !check_live_cell_limit (session, error)
      || !crib_storage_check_store (session->host.storage, error)
      || (script = crib_script_new (code, error)) == nullptr)
    return nullptr;

  options.yield_ms = get_yield_ms (session, script);
  options.budget =
    options.observer->on_output != nullptr
      ? (CribBudget){ .tokens = G_MAXINT32, .instructions = session->host.instructions }
      : get_budget (session, script->max_output_tokens);

  g_autofree char *id = generate_cell_id (session);
  CribExecution *execution =
    crib_execution_start (&session->host, &session->executions, id, script, inputs, error);
  if (execution == nullptr)
    return nullptr;
  crib_pending_reply_attach (crib_execution_get_pending_reply (execution), options);
  return crib_execution_get_pending_reply (execution);
}

CribPendingReply *
crib_session_exec (CribSession *session,
                   GBytes *code,
                   CribSpan inputs,
                   const CribObserver *observer,
                   gpointer data)
{
  g_autoptr (GError) error = nullptr;
  g_autoptr (GBytes) unquoted = crib_json_span_get_type (inputs) == CRIB_JSON_STRING
                                  ? crib_json_span_unquote (inputs)
                                  : nullptr;
  CribSpan content = crib_utf8_trim (crib_span_from_bytes (unquoted));

  /* Models send an object as a JSON string too. */
  if (crib_json_span_get_type (content) == CRIB_JSON_OBJECT && crib_json_span_is_valid (content))
    inputs = content;

  CribPendingReply *pending =
    start_execution (session, code, crib_argument_is_omitted (inputs) ? CRIB_SPAN_NONE : inputs,
                     (CribReplyOptions){ observer, data }, &error);

  if (pending == nullptr)
    crib_reply_compose_empty ("", error->message, session->redactor, observer->on_reply, data);
  return pending;
}

static bool
read_integer (CribSpan json, const char *name, gint64 min, gint64 *value, GError **error)
{
  return crib_argument_read_integer (json, min, value)
         || crib_set_error_invalid (error, "%s must be a whole number from %" G_GINT64_FORMAT, name,
                                    min);
}

static bool
read_wait_arguments (CribSpan json, WaitArguments *wait, GError **error)
{
  static const char *const names[] = { "cell_id", "yield_time_ms", "max_tokens", "terminate",
                                       nullptr };
  CribSpan values[G_N_ELEMENTS (names)];

  crib_json_span_get_members (json, names, values);
  if ((wait->cell_id = crib_json_span_dup_string (values[0])) == nullptr)
    return crib_set_error_invalid (error, "wait requires cell_id, the string that exec gave");
  if (!crib_argument_read_boolean (values[3], &wait->terminate))
    return crib_set_error_invalid (error, "terminate must be true or false");
  return read_integer (values[1], names[1], 0, &wait->yield_ms, error)
         && read_integer (values[2], names[2], 1, &wait->max_tokens, error);
}

/* Returns nullptr with @error set, or without it if the reply has been sent. */
static CribPendingReply *
observe_cell (CribSession *session,
              const WaitArguments *wait,
              const CribObserver *observer,
              gpointer data,
              GError **error)
{
  CribReplyOptions options = { observer, data, wait->yield_ms,
                               get_budget (session, wait->max_tokens), .is_wait = true };
  CribExecution *execution = crib_execution_find (&session->executions, wait->cell_id);

  if (execution != nullptr)
    {
      CribPendingReply *pending = crib_execution_get_pending_reply (execution);
      bool is_attached = crib_pending_reply_attach (pending, options);

      if (!wait->terminate)
        {
          if (is_attached)
            return pending;
          crib_set_error_failed (
            error, "exec cell %s already has an active observer, which will get its output",
            wait->cell_id);
          return nullptr;
        }
      crib_execution_terminate (execution);
      if (is_attached)
        return nullptr;
    }

  CribRecord *record = find_ended_cell (session, wait->cell_id);
  if (record != nullptr)
    {
      crib_reply_deliver (record, session->redactor, options.budget, observer->on_reply, data);
      return nullptr;
    }

  g_autoptr (GString) text = g_string_new ("exec cell ");
  crib_utf8_append_preview (text, crib_span (wait->cell_id), MAX_PREVIEW_LENGTH);
  g_string_append (text, " not found: the id is unknown here. It was never issued, "
                         "or is from before a restart or thousands of cells ago. Live cells: ");
  crib_storage_append_live_cells (text, session->host.storage);
  crib_set_error_failed (error, "%s.", text->str);
  return nullptr;
}

CribPendingReply *
crib_session_wait (CribSession *session,
                   CribSpan arguments,
                   const CribObserver *observer,
                   gpointer data)
{
  WaitArguments wait = { .yield_ms = session->settings->wait_yield_ms, .max_tokens = -1 };
  g_autoptr (GError) error = nullptr;
  CribPendingReply *pending = nullptr;

  if (read_wait_arguments (arguments, &wait, &error))
    pending = observe_cell (session, &wait, observer, data, &error);
  if (error != nullptr)
    crib_reply_compose_empty (wait.cell_id ?: "", error->message, session->redactor,
                              observer->on_reply, data);
  g_free (wait.cell_id);
  return pending;
}

bool
crib_session_has_cell (CribSession *session, const char *cell_id)
{
  return crib_execution_find (&session->executions, cell_id) != nullptr
         || find_ended_cell (session, cell_id) != nullptr;
}

guint
crib_session_count_live_cells (CribSession *session)
{
  return session->executions.length;
}

bool
crib_session_has_waking_cell (CribSession *session)
{
  for (GList *link = session->executions.head; link != nullptr; link = link->next)
    if (crib_pending_reply_get_wake (crib_execution_get_pending_reply (link->data)))
      return true;
  return false;
}

bool
crib_session_peek_reply (CribSession *session,
                         const char *cell_id,
                         CribReplyFunc func,
                         gpointer data)
{
  const CribRecord *record = find_ended_cell (session, cell_id);

  if (record == nullptr || record->is_reported)
    return false;
  crib_reply_compose (record, session->redactor, get_budget (session, -1), func, data);
  return true;
}

void
crib_session_append_live_cells (GString *out, CribSession *session)
{
  crib_json_begin_array (out, nullptr);
  for (GList *link = session->executions.head; link != nullptr; link = link->next)
    crib_execution_write_json (out, link->data);
  crib_json_end_array (out);
}

void
crib_session_write_calls (GString *out,
                          CribSession *session,
                          const char *cell_id,
                          guint64 skipped_count)
{
  CribExecution *execution = crib_execution_find (&session->executions, cell_id);
  const CribRecord *record = find_ended_cell (session, cell_id);

  if (execution != nullptr)
    crib_execution_write_calls (out, execution, skipped_count);
  else if (record != nullptr)
    crib_call_list_write_json (out, record, nullptr, skipped_count, session->redactor);
  else
    crib_json_write_raw (out, nullptr, CRIB_SPAN_NONE);
}

void
crib_session_set_cell_blocked (CribSession *session, const char *cell_id, bool is_blocked)
{
  CribExecution *execution = crib_execution_find (&session->executions, cell_id);

  if (execution != nullptr)
    crib_pending_reply_set_blocked (crib_execution_get_pending_reply (execution), is_blocked);
}

CribGrants *
crib_session_get_grants (CribSession *session)
{
  return session->host.grants;
}

bool
crib_session_terminate_cell (CribSession *session, const char *cell_id)
{
  CribExecution *execution = crib_execution_find (&session->executions, cell_id);

  if (execution != nullptr)
    crib_execution_terminate (execution);
  return execution != nullptr;
}

void
crib_session_restore_store (CribSession *session, CribSpan values)
{
  crib_store_restore (crib_storage_get_store (session->host.storage), values);
}

#include "cell/record.h"

#include "base/json-span.h"
#include "base/json-writer.h"
#include "base/utf8.h"

static constexpr gsize ENTRY_OVERHEAD_BYTES = 256;
static constexpr guint MAX_CALL_WARNINGS = 8;
static constexpr gsize MAX_CALL_WARNING_BYTES = 64 * 1024; /* a worker is not trusted */
static constexpr gsize EVICTED_ERROR_LENGTH = 400;

const char *
crib_status_get_name (CribStatus status)
{
  static const char *const names[] = { "running", "completed", "failed", "terminated" };

  return names[status];
}

CribRecord *
crib_record_new (const char *id, gsize calls_limit)
{
  CribRecord *record = g_new (CribRecord, 1);

  *record = (CribRecord){
    .id = g_strdup (id),
    .output = crib_output_new (),
    .tools = g_ptr_array_new_null_terminated (1, g_free, true),
    .call_warnings = g_ptr_array_new_with_free_func (g_free),
    .calls_limit = calls_limit,
  };
  return record;
}

static gsize
get_value_size (const CribValue *value)
{
  return crib_value_get_span (value).length + crib_span_from_bytes (value->details).length;
}

static void
entry_free (CribCallEntry *entry)
{
  crib_value_clear (&entry->input);
  crib_value_clear (&entry->result);
  g_free (entry);
}

static void
shrink_calls (CribRecord *record, gsize size)
{
  while (record->calls_size > size)
    {
      CribCallEntry *oldest = g_queue_pop_head (&record->calls);

      record->calls_size -=
        ENTRY_OVERHEAD_BYTES + get_value_size (&oldest->input) + get_value_size (&oldest->result);
      oldest->is_evicted = true;
      if (oldest->status != CRIB_STATUS_RUNNING)
        entry_free (oldest);
    }
}

gsize
crib_record_evict_calls (CribRecord *record, gsize bytes)
{
  gsize initial_size = record->calls_size;

  shrink_calls (record, initial_size - MIN (bytes, initial_size));
  return initial_size - record->calls_size;
}

void
crib_record_evict_data (CribRecord *record)
{
  g_autofree char *error = g_steal_pointer (&record->error);

  record->error = crib_span_dup (crib_utf8_get_head (crib_span (error), EVICTED_ERROR_LENGTH));
  g_clear_pointer (&record->output, crib_output_free);
  g_clear_pointer (&record->warnings, g_free);
  g_ptr_array_set_size (record->call_warnings, 0);
  shrink_calls (record, 0);
}

void
crib_record_free (CribRecord *record)
{
  crib_record_evict_data (record);
  g_clear_pointer (&record->tool_set, g_hash_table_unref);
  g_ptr_array_unref (record->tools);
  g_ptr_array_unref (record->call_warnings);
  g_free (record->error);
  g_free (record->id);
  g_free (record);
}

static const char *
intern_tool_name (CribRecord *record, const char *name)
{
  if (record->tool_set == nullptr)
    record->tool_set = g_hash_table_new (g_str_hash, g_str_equal);

  char *interned = g_hash_table_lookup (record->tool_set, name);
  if (interned == nullptr)
    {
      g_ptr_array_add (record->tools, interned = g_strdup (name));
      g_hash_table_add (record->tool_set, interned);
    }
  return interned;
}

/* Copies @value to @field in @entry, unless @entry alone would then exceed `calls_limit`. */
static void
retain_value (CribRecord *record, CribCallEntry *entry, CribValue *field, const CribValue *value)
{
  if (ENTRY_OVERHEAD_BYTES + get_value_size (&entry->input) + get_value_size (value)
      > record->calls_limit)
    entry->is_truncated = true;
  else
    *field = crib_value_copy (value);
  record->calls_size += get_value_size (field);
  shrink_calls (record, record->calls_limit);
}

CribCallEntry *
crib_record_begin_call (CribRecord *record, const char *tool, const CribValue *input)
{
  CribCallEntry *entry = g_new (CribCallEntry, 1);

  *entry = (CribCallEntry){ .tool = intern_tool_name (record, tool),
                            .index = record->n_calls,
                            .start_time = g_get_monotonic_time () };
  g_queue_push_tail (&record->calls, entry);
  record->n_calls++;
  record->calls_size += ENTRY_OVERHEAD_BYTES;
  retain_value (record, entry, &entry->input, input);
  return entry;
}

void
crib_record_add_call_warning (CribRecord *record, const char *warning)
{
  GPtrArray *warnings = record->call_warnings;

  if (warning != nullptr && strlen (warning) <= MAX_CALL_WARNING_BYTES
      && warnings->len < MAX_CALL_WARNINGS
      && !g_ptr_array_find_with_equal_func (warnings, warning, g_str_equal, nullptr))
    g_ptr_array_add (warnings, g_strdup (warning));
}

void
crib_record_end_call (CribRecord *record, CribCallEntry *entry, const CribValue *result)
{
  g_autofree char *warning = result != nullptr ? crib_value_dup_warning (result) : nullptr;

  crib_record_add_call_warning (record, warning);
  entry->end_time = g_get_monotonic_time ();
  entry->end_rank = ++record->n_ended;
  record->n_cancelled += result == nullptr;
  record->n_rejected += result != nullptr && result->is_rejection;
  record->has_seen_failure |= result != nullptr && result->kind == CRIB_VALUE_ERROR;
  if (entry->is_evicted)
    entry_free (entry);
  else if (result == nullptr)
    entry->status = CRIB_STATUS_TERMINATED;
  else
    {
      entry->status = result->kind == CRIB_VALUE_ERROR ? CRIB_STATUS_FAILED : CRIB_STATUS_COMPLETED;
      retain_value (record, entry, &entry->result, result);
    }
}

gsize
crib_record_get_size (const CribRecord *record)
{
  if (record->output == nullptr)
    return 0;
  return crib_output_get_size (record->output) + crib_span (record->error).length
         + record->calls_size;
}

static void
write_value (GString *out, const char *key, const CribValue *value)
{
  if (value->kind == CRIB_VALUE_NONE)
    return;
  crib_json_write_key (out, key);
  crib_value_append_json (out, value);
}

static void
write_entry (gpointer data, gpointer out)
{
  const CribCallEntry *entry = data;

  crib_json_begin_object (out, nullptr);
  crib_json_write_string (out, "tool", entry->tool);
  write_value (out, "input", &entry->input);
  if (entry->status == CRIB_STATUS_RUNNING)
    crib_json_write_string (out, "error", "The call is still running");
  else if (entry->status == CRIB_STATUS_TERMINATED)
    crib_json_write_string (out, "error", "The call was cancelled when its cell ended");
  else if (entry->status == CRIB_STATUS_FAILED && entry->result.kind == CRIB_VALUE_NONE)
    crib_json_write_string (out, "error", "The call failed");
  else
    write_value (out, entry->status == CRIB_STATUS_FAILED ? "error" : "result", &entry->result);
  if (entry->is_truncated)
    crib_json_write_string (out, "note", "Too large to keep whole within journal_mb");

  /* A command's exit code and streams, or a failed MCP result, so that no rerun is needed. */
  crib_json_copy_members (out, crib_span_from_bytes (entry->result.details), nullptr);
  crib_json_end_object (out);
}

void
crib_record_write_json (GString *out, const CribRecord *record)
{
  guint64 evicted_count = record->n_calls - record->calls.length;
  g_autofree char *note =
    g_strdup_printf ("The first %" G_GUINT64_FORMAT
                     " calls were dropped to stay within journal_mb or client_memory_mb",
                     evicted_count);

  crib_json_begin_object (out, nullptr);
  crib_json_write_key (out, "output");
  crib_output_write_json (out, record->output);
  crib_json_write_string (out, "error", record->error);
  crib_json_begin_array (out, "calls");
  g_list_foreach (record->calls.head, write_entry, out);
  crib_json_end_array (out);
  crib_json_write_string (out, "note", evicted_count > 0 ? note : nullptr);
  crib_json_end_object (out);
}

#include "runtime/trace.h"

#include "base/error.h"
#include "base/json-writer.h"
#include "base/redact.h"
#include "os/async-writer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Only a pipe or a terminal whose reader has stalled lets lines queue up. */
constexpr gsize MAX_QUEUED_BYTES = 16 << 20;

struct CribTrace
{
  int fd;
  CribAsyncWriter *writer;
  bool has_reported_error;
  bool includes_data;
  const CribRedactor *redactor;
};

/* Warns of dropped lines, and once of a failed write. */
static void
report_losses (gpointer data)
{
  CribTrace *trace = data;
  guint64 dropped_count = crib_async_writer_take_dropped_count (trace->writer);
  int error = crib_async_writer_get_error (trace->writer);
  g_autofree char *message = nullptr;

  if (error != 0 && !trace->has_reported_error)
    message = g_strdup_printf ("TOOLCRIB_LOG: could not write: %s. The trace ends here.",
                               g_strerror (error));
  else if (dropped_count > 0)
    message = g_strdup_printf ("TOOLCRIB_LOG: %" G_GUINT64_FORMAT
                               " lines were dropped while the trace was not being read.",
                               dropped_count);
  trace->has_reported_error = error != 0;
  if (message != nullptr)
    crib_print_warning (message);
}

CribTrace *
crib_trace_new (const CribRedactor *redactor, GError **error)
{
  const char *path = g_getenv ("TOOLCRIB_LOG");

  if (path == nullptr || path[0] == '\0')
    return nullptr;

  /* A FIFO that has no reader yet opens without blocking only for reading and writing. */
  constexpr int flags = O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK;
  int fd = open (path, O_WRONLY | flags, 0600);
  if (fd < 0 && errno == ENXIO)
    fd = open (path, O_RDWR | flags, 0600);
  if (fd < 0)
    {
      crib_set_error_failed (
        error, "TOOLCRIB_LOG: could not open %s: %s. Name a file that can be written.", path,
        g_strerror (errno));
      return nullptr;
    }

  CribTrace *trace = g_new (CribTrace, 1);
  *trace = (CribTrace){ .fd = fd,
                        .writer = crib_async_writer_new (fd, report_losses, trace),
                        .redactor = redactor,
                        .includes_data = g_strcmp0 (g_getenv ("TOOLCRIB_LOG_DATA"), "1") == 0 };
  return trace;
}

void
crib_trace_free (CribTrace *trace)
{
  if (trace == nullptr)
    return;
  if (!crib_async_writer_flush (trace->writer, CRIB_ASYNC_WRITER_EXIT_TIMEOUT_MS))
    crib_print_warning ("TOOLCRIB_LOG: the last lines were dropped: the trace was not being read.");
  report_losses (trace);
  crib_async_writer_free (trace->writer);
  close (trace->fd);
  g_free (trace);
}

static GString *
begin_line (const char *event, const char *cell_id)
{
  g_autoptr (GDateTime) now = g_date_time_new_now_utc ();
  g_autofree char *time = g_date_time_format_iso8601 (now);
  GString *line = crib_json_new_object ();

  crib_json_write_string (line, "time", time);
  crib_json_write_string (line, "event", event);
  crib_json_write_string (line, "cell", cell_id);
  return line;
}

static void
write_status (GString *line, const char *status, gint64 start_time)
{
  crib_json_write_string (line, "status", status);
  crib_json_write_number (line, "ms", (double) (g_get_monotonic_time () - start_time) / 1000, 3);
}

/* Writes the line in one call, so that the lines of several hosts do not interleave. */
static void
write_line (CribTrace *trace, GString *members)
{
  g_autoptr (GString) line = g_string_new (nullptr);

  crib_redact_append_json (line, trace->redactor,
                           crib_span_from_gstring (crib_json_end_object (members)),
                           CRIB_SECRET_LIKELY);
  g_strdelimit (line->str, "\r\n", ' '); /* which raw JSON may have between its tokens */
  g_string_append_c (line, '\n');
  crib_async_writer_add_line (trace->writer, crib_span_from_gstring (line), MAX_QUEUED_BYTES);
  if (crib_async_writer_get_error (trace->writer) != 0)
    report_losses (trace);
}

void
crib_trace_log_cell_start (CribTrace *trace, const char *cell_id, CribSpan code)
{
  if (trace == nullptr)
    return;

  g_autoptr (GString) line = begin_line ("cell_start", cell_id);
  if (trace->includes_data)
    crib_json_write_text (line, "code", code);
  write_line (trace, line);
}

void
crib_trace_log_cell_end (CribTrace *trace, const CribRecord *record, gint64 start_time)
{
  if (trace == nullptr)
    return;

  g_autoptr (GString) line = begin_line ("cell_end", record->id);
  write_status (line, crib_status_get_name (record->status), start_time);
  crib_json_write_integer (line, "calls", (gint64) record->n_calls);
  if (trace->includes_data)
    {
      crib_json_write_key (line, "output");
      crib_output_write_json (line, record->output);
      crib_json_write_string (line, "error", record->error);
    }
  write_line (trace, line);
}

void
crib_trace_log_call (CribTrace *trace, CribCall *call, const CribValue *result, bool is_rejected)
{
  if (trace == nullptr)
    return;

  g_autoptr (GString) line = begin_line ("call", crib_call_get_cell_id (call));
  bool failed = result != nullptr && result->kind == CRIB_VALUE_ERROR;
  const char *status = is_rejected ? "denied" : failed ? "failed" : "completed";

  crib_json_write_string (line, "tool", crib_call_get_tool (call)->name);
  write_status (line, result != nullptr ? status : "cancelled", crib_call_get_start_time (call));
  if (trace->includes_data)
    {
      crib_json_write_key (line, "input");
      crib_value_append_json (line, crib_call_get_input (call));
    }
  if (trace->includes_data && result != nullptr)
    {
      crib_json_write_key (line, failed ? "error" : "result");
      crib_value_append_json (line, result);
    }
  write_line (trace, line);
}

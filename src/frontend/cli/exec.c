/* toolcrib exec: runs one cell to its end. */
#include "frontend/cli/exec.h"

#include "base/json-writer.h"
#include "base/utf8.h"
#include "frontend/cli/terminal.h"
#include "os/async-writer.h"
#include "session/session.h"

#include <sys/stat.h>
#include <unistd.h>

static constexpr guint CELL_ID_LENGTH = 6;

typedef struct
{
  CribAsyncWriter *writer;
  bool is_terminal;
} Stream;

typedef enum : guint8
{
  FORMAT_TEXT,
  FORMAT_JSON,
  FORMAT_LAST_ITEM, /* stdout has only the last item of a completed cell, and stderr the others */
} OutputFormat;

typedef struct
{
  CribRuntime *runtime;
  CribTerminal *terminal;
  Stream output, diagnostics;
  CribPendingReply *request; /* nullptr after the reply has arrived */
  CribStatus status;
  GString *json_output; /* with --json, the items so far */
  GString *last_line;   /* with FORMAT_LAST_ITEM, the item that is not written yet */
  GString *trailer;     /* without --json, the reply's status and diagnostics */
} Exec;

/* @text is valid UTF-8. */
static void
write_text (Stream stream, CribSpan text)
{
  g_autoptr (GString) printable = stream.is_terminal ? g_string_new (nullptr) : nullptr;

  if (stream.is_terminal)
    crib_utf8_append_printable (printable, text);
  crib_async_writer_add (stream.writer,
                         stream.is_terminal ? crib_span_from_gstring (printable) : text);
}

static void
write_line (Stream stream, CribSpan text)
{
  write_text (stream, text);
  write_text (stream, crib_span ("\n"));
}

/* Returns @output if stderr is the same file as stdout, so that one queue keeps the two in order.
 */
static Stream
get_diagnostic_stream (Stream output)
{
  struct stat out, err;

  if (fstat (STDOUT_FILENO, &out) == 0 && fstat (STDERR_FILENO, &err) == 0
      && out.st_dev == err.st_dev && out.st_ino == err.st_ino)
    return output;
  return (Stream){ crib_async_writer_get_stderr (), isatty (STDERR_FILENO) };
}

static void
on_output (const CribItem *item, gpointer data)
{
  Exec *exec = data;

  crib_runtime_count_reply (exec->runtime, item->content.length);
  if (item->kind == CRIB_ITEM_NOTIFICATION)
    write_line (exec->diagnostics, item->content);
  else if (exec->json_output != nullptr)
    crib_reply_append_item (exec->json_output, item);
  else
    {
      g_autofree char *prefix = item->kind == CRIB_ITEM_IMAGE
                                  ? g_strdup_printf ("data:%s;base64,", item->mime_type)
                                  : nullptr;

      if (exec->last_line != nullptr)
        {
          write_text (exec->diagnostics, crib_span_from_gstring (exec->last_line));
          crib_span_append (g_string_assign (exec->last_line, prefix ?: ""), item->content);
          g_string_append_c (exec->last_line, '\n');
          return;
        }
      write_text (exec->output, crib_span (prefix));
      write_line (exec->output, item->content);
    }
}

static void
write_json (Exec *exec, const CribReply *reply)
{
  g_autoptr (GString) json = crib_json_new_object ();

  crib_json_write_string (json, "status", crib_status_get_name (reply->status));
  crib_json_write_string (json, "cellId", reply->cell_id);
  crib_json_write_string (json, "error", reply->error);
  crib_json_write_raw (json, "output",
                       crib_span_from_gstring (crib_json_end_array (exec->json_output)));
  write_line (exec->output, crib_span_from_gstring (crib_json_end_object (json)));
}

static void
on_reply (const CribReply *reply, gpointer data)
{
  Exec *exec = data;

  exec->request = nullptr;
  exec->status = reply->status;
  crib_runtime_count_reply (exec->runtime, crib_reply_count_bytes (reply));
  if (exec->last_line != nullptr)
    write_text (reply->status == CRIB_STATUS_COMPLETED ? exec->output : exec->diagnostics,
                crib_span_from_gstring (exec->last_line));
  if (exec->json_output != nullptr)
    write_json (exec, reply);
  else
    for (gsize i = reply->status == CRIB_STATUS_COMPLETED ? 1 : 0; i < reply->item_count; i++)
      crib_span_append (g_string_append (exec->trailer, exec->trailer->len > 0 ? "\n" : ""),
                        reply->items[i].content);
}

static void
on_prompt (const char *cell_id, CribUserPrompt *prompt, gpointer data)
{
  Exec *exec = data;

  crib_terminal_show_prompt (exec->terminal, prompt);
}

static void
cancel_cell (gpointer data)
{
  Exec *exec = data;

  if (exec->request != nullptr)
    crib_pending_reply_cancel (exec->request);
}

static void
on_output_drained (gpointer data)
{
  Exec *exec = data;

  if (crib_async_writer_get_error (exec->output.writer) != 0)
    cancel_cell (exec);
}

static int
run_cell (CribRuntime *runtime, GBytes *code, CribSpan inputs, OutputFormat format)
{
  static const CribSessionHandler handler = { .on_prompt = on_prompt,
                                              .waits_for_embeddings = true };
  static const CribObserver observer = { .on_reply = on_reply, .on_output = on_output };
  g_autoptr (GString) json_output = format == FORMAT_JSON ? crib_json_new_array () : nullptr;
  g_autoptr (GString) last_line = format == FORMAT_LAST_ITEM ? g_string_new (nullptr) : nullptr;
  g_autoptr (GString) trailer = g_string_new (nullptr);
  Exec exec = { runtime, .json_output = json_output, .last_line = last_line, .trailer = trailer };
  g_autoptr (CribAsyncWriter) writer =
    crib_async_writer_new (STDOUT_FILENO, on_output_drained, &exec);
  g_autoptr (CribSession) session = crib_session_new (runtime, CELL_ID_LENGTH, &handler, &exec);

  exec.output = (Stream){ writer, isatty (STDOUT_FILENO) };
  exec.diagnostics = get_diagnostic_stream (exec.output);
  exec.terminal = crib_terminal_new (cancel_cell, &exec);
  crib_terminal_set_stdout_writer (exec.terminal, writer);
  exec.request = crib_session_exec (session, code, inputs, &observer, &exec);
  while (exec.request != nullptr)
    g_main_context_iteration (nullptr, true);
  crib_terminal_free (exec.terminal); /* restores the default signal dispositions */

  int timeout_ms = exec.status == CRIB_STATUS_TERMINATED ? CRIB_ASYNC_WRITER_EXIT_TIMEOUT_MS : -1;
  if (trailer->len > 0)
    write_line (exec.diagnostics, crib_span_from_gstring (trailer));
  crib_async_writer_flush (writer, timeout_ms);
  crib_async_writer_flush (crib_async_writer_get_stderr (), timeout_ms);
  if (crib_async_writer_get_error (writer) != 0)
    return crib_cli_print_error ("could not write all of the output");
  return exec.status == CRIB_STATUS_COMPLETED ? CRIB_EXIT_SUCCESS : CRIB_EXIT_FAILURE;
}

int
crib_cli_call_saved_script (CribRuntime *runtime,
                            const CribTool *tool,
                            const CribValue *input,
                            bool as_json)
{
  static const char *const arguments[] = { [CRIB_VALUE_NONE] = "",
                                           [CRIB_VALUE_TEXT] = "inputs.input",
                                           [CRIB_VALUE_JSON] = "JSON.parse(inputs.input)" };
  g_autoptr (GString) inputs = crib_json_new_object ();
  char *source = g_strdup_printf (
    "const result = await tools.%s(%s);\n"
    "if (%s) text(JSON.stringify(result ?? null));\n"
    "else if (result !== undefined) text(typeof result === 'string' ? result : JSON.stringify(result));",
    tool->name, arguments[input->kind], as_json ? "true" : "false");
  g_autoptr (GBytes) code = g_bytes_new_take (source, strlen (source));

  crib_json_write_text (inputs, "input", crib_value_get_span (input));
  return run_cell (runtime, code, crib_span_from_gstring (crib_json_end_object (inputs)),
                   as_json ? FORMAT_LAST_ITEM : FORMAT_TEXT);
}

/* Appends each NAME=TEXT as a member. Returns the first that is not of that form, or nullptr. */
static const char *
write_inputs (GString *json, GStrv pairs)
{
  for (; pairs != nullptr && *pairs != nullptr; pairs++)
    {
      g_auto (GStrv) parts = g_strsplit (*pairs, "=", 2);

      if (g_strv_length (parts) != 2)
        return *pairs;
      crib_json_write_string (json, parts[0], parts[1]);
    }
  crib_json_end_object (json);
  return nullptr;
}

static int
run_exec_command (CribCli *cli)
{
  g_autofree char *inline_code = nullptr;
  g_auto (GStrv) pairs = nullptr;
  const GOptionEntry entries[] = {
    { "eval", 'e', 0, G_OPTION_ARG_FILENAME, &inline_code, "The code itself", "CODE" },
    { "input", 0, 0, G_OPTION_ARG_STRING_ARRAY, &pairs, "Set inputs.NAME; repeatable",
      "NAME=TEXT" },
    G_OPTION_ENTRY_NULL,
  };

  if (!crib_cli_parse_arguments (cli, entries, 0, 1))
    return CRIB_EXIT_USAGE;
  if ((inline_code == nullptr) == (cli->args[0] == nullptr))
    return crib_cli_print_usage_error (
      cli, "give the code in one way: -e CODE, a file, or - for standard input");

  g_autoptr (GString) inputs = crib_json_new_object ();
  const char *malformed = write_inputs (inputs, pairs);
  if (malformed != nullptr)
    return crib_cli_print_usage_error (cli, "--input takes NAME=TEXT, not \"%s\"", malformed);

  CribRuntimeOptions options = crib_cli_get_runtime_options (cli);
  options.expected_cells = CRIB_CELLS_ONE;

  g_autoptr (CribRuntime) runtime = crib_runtime_new (&options);
  gsize max_bytes = CRIB_MB (crib_runtime_get_settings (runtime)->limits.source_mb);
  g_autoptr (GBytes) code = inline_code != nullptr ? g_bytes_new (inline_code, strlen (inline_code))
                                                   : crib_cli_read_file (cli->args[0], max_bytes);
  if (code == nullptr)
    return CRIB_EXIT_FAILURE;
  if (g_bytes_get_size (code) <= max_bytes && !crib_utf8_is_valid (crib_span_from_bytes (code)))
    return crib_cli_print_error ("the code is not UTF-8 text. Save it as UTF-8.");
  return run_cell (runtime, code, crib_span_from_gstring (inputs),
                   cli->json ? FORMAT_JSON : FORMAT_TEXT);
}

const CribCommand crib_command_exec = { "exec", "(-e CODE | FILE | -)",
                                        "Run a JavaScript cell to its end", run_exec_command };

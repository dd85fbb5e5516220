/* toolcrib list, describe and call: the catalog from a shell. */
#include "frontend/cli/cli.h"

#include "base/json-span.h"
#include "base/redact.h"
#include "base/utf8.h"
#include "frontend/cli/exec.h"
#include "frontend/cli/terminal.h"
#include "runtime/instructions.h"
#include "source/result.h"

static constexpr gsize PREVIEW_UTF16_LENGTH = 100;

/* Returns nullptr, after printing the reason, if there is no tool called @name. */
static CribTool *
find_tool (CribRuntime *runtime, const char *name)
{
  crib_cli_wait_for_discovery (runtime, name);

  CribTool *tool = crib_catalog_lookup (crib_runtime_get_catalog (runtime), name);
  g_autofree char *reason =
    tool ? nullptr : crib_runtime_explain_missing_tool (runtime, name, nullptr, nullptr);

  if (reason != nullptr)
    crib_cli_print_error ("%s", reason);
  return tool;
}

/* @declaration may be nullptr. */
static void
write_tool (GString *json,
            const CribTool *tool,
            const char *declaration,
            const CribRedactor *redactor)
{
  crib_json_begin_object (json, nullptr);
  crib_json_write_string (json, "name", tool->name);
  crib_json_write_string (json, "source", tool->source->class->name);
  crib_redact_append_member (json, redactor, "description", tool->description);
  crib_redact_append_member (json, redactor, "usage", tool->usage);
  crib_redact_append_member (json, redactor, "output", tool->output);
  crib_json_write_boolean (json, "promoted", tool->promoted);
  crib_json_write_string (json, "declaration", declaration);
  crib_json_end_object (json);
}

static void
append_row (GString *table, const CribTool *tool, int width, const CribRedactor *redactor)
{
  g_autofree char *text =
    crib_redact_string (redactor, tool->description ?: tool->usage, CRIB_SECRET_CERTAIN);
  CribSpan line = { text, strcspn (text, "\n") };

  g_string_append_printf (table, "%-*s  ", width, tool->name);
  crib_utf8_append_preview (table, line, PREVIEW_UTF16_LENGTH);
  g_string_append_c (table, '\n');
}

static int
run_list_command (CribCli *cli)
{
  if (!crib_cli_parse_arguments (cli, nullptr, 0, 0))
    return CRIB_EXIT_USAGE;

  g_autoptr (CribRuntime) runtime = crib_cli_create_runtime (cli);
  g_autoptr (GPtrArray) tools = crib_cli_list_allowed_tools (runtime);
  g_autoptr (GString) out = cli->json ? crib_json_new_array () : g_string_new (nullptr);
  int width = 0;

  for (guint i = 0; i < tools->len; i++)
    width = MAX (width, (int) strlen (((CribTool *) tools->pdata[i])->name));
  for (guint i = 0; i < tools->len; i++)
    if (cli->json)
      write_tool (out, tools->pdata[i], nullptr, crib_runtime_get_redactor (runtime));
    else
      append_row (out, tools->pdata[i], width, crib_runtime_get_redactor (runtime));
  if (cli->json)
    g_string_append_c (crib_json_end_array (out), '\n');
  crib_cli_write_stdout (crib_span_from_gstring (out));
  if (out->len == 0)
    crib_cli_print_stderr (
      crib_span ("No tools yet. See `toolcrib new --help` and `toolcrib enable`."));
  return CRIB_EXIT_SUCCESS;
}

static int
run_describe_command (CribCli *cli)
{
  if (!crib_cli_parse_arguments (cli, nullptr, 1, 1))
    return CRIB_EXIT_USAGE;

  g_autoptr (CribRuntime) runtime = crib_cli_create_runtime (cli);
  const CribTool *tool = find_tool (runtime, cli->args[0]);
  if (tool == nullptr)
    return CRIB_EXIT_FAILURE;

  g_autofree char *declaration = crib_runtime_describe_tool (runtime, tool);
  g_autoptr (GString) json = g_string_new (nullptr);
  write_tool (json, tool, declaration, crib_runtime_get_redactor (runtime));
  crib_cli_print_line ("%s", cli->json ? json->str : declaration);

  g_autoptr (CribInstructions) instructions = crib_instructions_new (runtime);
  crib_instructions_add_tool (instructions, tool);

  g_autofree char *text = cli->json ? nullptr : crib_instructions_take_text (instructions);
  if (text != nullptr)
    crib_cli_print_line ("\n%s", text);
  return CRIB_EXIT_SUCCESS;
}

typedef struct
{
  CribTerminal *terminal;
  CribCall *call; /* nullptr after the call has ended */
  CribValue result;
} CallState;

static void
on_done (CribCall *call, const CribValue *result, gpointer data)
{
  CallState *state = data;

  state->call = nullptr;
  state->result = crib_value_copy (result);
}

static void
on_prompt (CribCall *call, CribUserPrompt *prompt, gpointer data)
{
  crib_terminal_show_prompt (((CallState *) data)->terminal, prompt);
}

static void
on_interrupt (gpointer data)
{
  CallState *state = data;

  if (state->call == nullptr)
    return;
  crib_call_cancel (g_steal_pointer (&state->call));
  state->result = crib_value_new_error ("interrupted");
}

static CribValue
call_tool (CribRuntime *runtime, CribTool *tool, const CribValue *input)
{
  static const CribCaller caller = { .on_done = on_done, .on_prompt = on_prompt };
  CallState state = { nullptr };
  g_autoptr (CribTerminal) terminal = state.terminal = crib_terminal_new (on_interrupt, &state);

  state.call = crib_call_new (tool, input, nullptr, &caller, &state);
  crib_runtime_start_call (runtime, state.call);
  while (state.call != nullptr)
    g_main_context_iteration (nullptr, true);
  return state.result;
}

/* Prints the stream of a command that @result's text does not hold: stderr after a success, and
 * stdout after a failure whose message has stderr.
 */
static void
print_omitted_stream (const CribValue *result)
{
  CribSpan details = crib_span_from_bytes (result->details);
  g_autoptr (GBytes) err = crib_json_span_unquote (crib_json_span_get_member (details, "stderr"));
  g_autoptr (GBytes) out = crib_json_span_unquote (crib_json_span_get_member (details, "stdout"));
  CribSpan err_text = crib_utf8_trim_end (crib_span_from_bytes (err));

  if (err_text.length > 0 && result->kind == CRIB_VALUE_ERROR)
    crib_cli_write_stdout (crib_span_from_bytes (out));
  else if (err_text.length > 0)
    crib_cli_print_stderr (err_text);
}

static int
print_result (const CribValue *result, bool as_json)
{
  CribSpan content = crib_value_get_span (result);
  g_autoptr (GString) out = g_string_new (nullptr);
  g_autofree char *warning = crib_value_dup_warning (result);
  bool failed = result->kind == CRIB_VALUE_ERROR;

  if (failed)
    crib_span_append (out, crib_result_get_original (result));
  else if (as_json)
    crib_value_append_json (out, result);
  else
    crib_span_append (out, content);
  if (out->len > 0 || !failed)
    crib_cli_write_stdout (crib_span_from_gstring (g_string_append_c (out, '\n')));
  print_omitted_stream (result);
  if (warning != nullptr)
    crib_cli_print_error ("%s", warning);
  return failed ? crib_cli_print_error ("%.*s", (int) content.length, content.data)
                : CRIB_EXIT_SUCCESS;
}

/* Returns the bytes of the input that the operands after the tool's name give, or nullptr. */
static GBytes *
read_input (const CribTool *tool, GStrv operands, gsize max_bytes)
{
  const char *operand = operands[0] ?: tool->takes_text ? "" : "{}";

  if (g_strv_length (operands) > 1)
    {
      GString *json = g_string_new (nullptr);

      /* The caller validates the UTF-8, which the writer copies unchanged. */
      crib_json_write_strings (json, nullptr, (const char *const *) operands);
      return g_string_free_to_bytes (json);
    }
  return g_str_equal (operand, "-") ? crib_cli_read_file (operand, max_bytes)
                                    : g_bytes_new (operand, strlen (operand));
}

static CribValueKind
get_input_kind (const CribTool *tool, guint operand_count, CribSpan content)
{
  if (!tool->takes_text || operand_count > 1)
    return CRIB_VALUE_JSON;
  if (operand_count == 0)
    return CRIB_VALUE_NONE; /* as tools.NAME() passes no argument */
  return tool->runs_in_cell && crib_json_span_is_valid (content) ? CRIB_VALUE_JSON
                                                                 : CRIB_VALUE_TEXT;
}

static int
run_call_command (CribCli *cli)
{
  if (!crib_cli_parse_arguments (cli, nullptr, 1, G_MAXUINT))
    return CRIB_EXIT_USAGE;

  g_autoptr (CribRuntime) runtime = crib_cli_create_runtime (cli);
  CribTool *tool = find_tool (runtime, cli->args[0]);
  if (tool == nullptr)
    return CRIB_EXIT_FAILURE;

  guint operand_count = g_strv_length (cli->args + 1);
  if (operand_count > 1 && !tool->is_variadic)
    {
      g_autofree char *remedy = crib_tool_dup_arity_remedy (tool);

      return crib_cli_print_usage_error (cli, "unexpected argument \"%s\": %s takes one input%s",
                                         cli->args[2], tool->name, remedy);
    }

  gsize max_bytes = CRIB_MB (crib_runtime_get_settings (runtime)->limits.tool_result_mb);
  g_auto (CribValue) input = { .bytes = read_input (tool, cli->args + 1, max_bytes) };
  CribSpan content = crib_value_get_span (&input);

  if (input.bytes == nullptr)
    return CRIB_EXIT_FAILURE;
  if (content.length > max_bytes)
    return crib_cli_print_error ("the input exceeds the limit tool_result_mb");
  if (!crib_utf8_is_valid (content))
    return crib_cli_print_error ("the input is not UTF-8 text");
  if (!tool->takes_text && !crib_json_span_is_valid (content))
    return crib_cli_print_usage_error (cli, "%s takes a JSON object: see `toolcrib describe %s`",
                                       tool->name, tool->name);

  input.kind = get_input_kind (tool, operand_count, content);
  if (tool->runs_in_cell)
    return crib_cli_call_saved_script (runtime, tool, &input, cli->json);

  g_auto (CribValue) result = call_tool (runtime, tool, &input);
  g_auto (CribValue) redacted = crib_redact_value (crib_runtime_get_redactor (runtime), &result);
  return print_result (&redacted, cli->json);
}

const CribCommand crib_command_list = { "list", "", "List the tools", run_list_command };
const CribCommand crib_command_describe = { "describe", "NAME", "Show how a tool is called",
                                            run_describe_command };
const CribCommand crib_command_call = { "call", "NAME [INPUT | - | -- ARGUMENT...]",
                                        "Call one tool", run_call_command };

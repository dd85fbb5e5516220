#include "source/command/result.h"

#include "base/json-writer.h"
#include "base/utf8.h"
#include "source/command/program.h"
#include "source/command/syntax.h"

/* Several words with an option among them, or an array of strings with one. */
#define JOINED_ARGUMENTS                                                                           \
  "\\A(?:[\\w./-]+ ){1,32}--?\\w|\\A-[^\\n ]+ |\\A\\[(?:\"[^\"]*\",){0,32}\"-"

#define STOPPED_WARNING "It was stopped, so its work may be half done"

static gsize
get_trimmed_length (GBytes *stream)
{
  return crib_utf8_trim_end (crib_span_from_bytes (stream)).length;
}

/* The output of a stopped command can end within a character, so that is not reported. */
static void
write_encoding_warning (GString *details, const CribTool *tool, const CribSubprocessResult *result)
{
  if (!result->has_invalid_stdout || result->how != CRIB_SUBPROCESS_EXITED)
    return;

  g_autofree char *warning = g_strdup_printf (
    "The output of %s was not UTF-8, and each invalid byte became U+FFFD, so writing it back loses "
    "data. Convert it in the command, with `iconv -f latin1 -t utf-8` or `base64`.",
    tool->name);
  crib_json_write_string (details, "warning", warning);
}

/* stderr goes into the details, unless it is the result. */
static CribValue
create_success (const CribTool *tool, const CribSubprocessResult *result)
{
  const CribDefinition *definition = tool->data;
  bool returns_stdout = definition->returns_only_stdout || get_trimmed_length (result->out) > 0;
  GBytes *stream = returns_stdout ? result->out : result->err;

  if (!returns_stdout && get_trimmed_length (stream) == 0)
    return crib_value_new (CRIB_VALUE_TEXT, crib_span ("(no output)"));

  CribValue value = { CRIB_VALUE_TEXT,
                      g_bytes_new_from_bytes (stream, 0, get_trimmed_length (stream)),
                      .has_replaced_bytes = result->has_invalid_stdout };
  bool omits_stderr = returns_stdout && get_trimmed_length (result->err) > 0;
  if (omits_stderr || result->has_invalid_stdout)
    {
      GString *details = crib_json_new_object ();

      if (omits_stderr)
        crib_json_write_text (details, "stderr", crib_span_from_bytes (result->err));
      write_encoding_warning (details, tool, result);
      value.details = g_string_free_to_bytes (crib_json_end_object (details));
    }
  return value;
}

static GBytes *
create_error_details (const CribTool *tool, const CribSubprocessResult *result)
{
  GString *details = crib_json_new_object ();

  if (result->how == CRIB_SUBPROCESS_EXITED && result->status >= 0)
    crib_json_write_integer (details, "exitCode", result->status);
  else
    crib_json_write_raw (details, "exitCode", crib_span ("null"));
  crib_json_write_text (details, "stdout", crib_span_from_bytes (result->out));
  crib_json_write_text (details, "stderr", crib_span_from_bytes (result->err));
  write_encoding_warning (details, tool, result);
  return g_string_free_to_bytes (crib_json_end_object (details));
}

static void
append_overflow (GString *out, const CribDefinition *definition, gsize max_output_bytes)
{
  g_autofree char *path = g_utf8_make_valid (definition->path, -1);
  bool is_definition_limit = (gint64) max_output_bytes == definition->max_output_bytes;

  g_string_append_printf (out,
                          " output exceeded %zu bytes. " STOPPED_WARNING ". The error's stdout and "
                          "stderr contain the start. Request less output, or raise %s in %s",
                          max_output_bytes,
                          is_definition_limit ? "max_output_bytes" : "tool_result_mb",
                          is_definition_limit ? path : "toolcrib.toml");
}

static void
append_failure (GString *out, const CribDefinition *definition, const CribSubprocessResult *result)
{
  CribSpan output = crib_utf8_trim (
    crib_span_from_bytes (get_trimmed_length (result->err) > 0 ? result->err : result->out));

  if (result->how == CRIB_SUBPROCESS_TIMED_OUT)
    g_string_append_printf (
      out, " timed out after %" G_GINT64_FORMAT " ms (its timeout_ms). " STOPPED_WARNING,
      definition->timeout_ms);
  else if (result->status < 0)
    g_string_append_printf (out, " was killed by SIG%s", sigabbrev_np (-result->status) ?: "RT");
  else
    g_string_append_printf (out, " exited with code %d", result->status);
  if (output.length > 0)
    crib_span_append (g_string_append (out, ": "), output);
}

static bool
has_boolean_status (const CribInvocation *invocation)
{
  g_autoptr (GPtrArray) words = crib_command_input_list_fixed_words (invocation->tool->data);

  /* The first argument may be a subcommand. */
  if (invocation->input->arguments->len > 0)
    g_ptr_array_add (words, invocation->input->arguments->pdata[0]);
  return crib_syntax_lookup (&(const char *const *){ (const char *const *) words->pdata })
    ->has_boolean_status;
}

/* Appends the field or the form of call that would have avoided a failing exit code, if any. */
static void
append_remedy (GString *out, const CribInvocation *invocation, const CribSubprocessResult *result)
{
  const CribDefinition *definition = invocation->tool->data;
  const GPtrArray *arguments = invocation->input->arguments;
  g_autofree char *path = g_utf8_make_valid (definition->path, -1);

  if (arguments->len == 1
      && g_regex_match_simple (JOINED_ARGUMENTS, arguments->pdata[0], G_REGEX_RAW, 0))
    {
      g_string_append (out, "\nThe input was passed as one argument. For several, ");
      if (definition->input_mode != CRIB_INPUT_ARGV)
        g_string_append_printf (out, "set input = \"argv\" in %s, and ", path);
      g_string_append_printf (out, "call tools.%s(\"a\", \"-b\").", invocation->tool->name);
    }
  if (result->status == 1 && get_trimmed_length (result->err) == 0
      && has_boolean_status (invocation))
    g_string_append_printf (out,
                            "\nExit code 1 means no match or a difference. To get stdout as the "
                            "result, set success_exit_codes = [0, 1] in %s.",
                            path);
}

CribValue
crib_command_result_new (const CribInvocation *invocation, const CribSubprocessResult *result)
{
  const CribTool *tool = invocation->tool;
  const CribDefinition *definition = tool->data;
  bool has_exit_code = result->how == CRIB_SUBPROCESS_EXITED && result->status >= 0;

  g_assert (!has_exit_code || result->status <= CRIB_MAX_EXIT_CODE);
  if (has_exit_code && definition->is_success_code[result->status])
    return create_success (tool, result);

  GString *message = g_string_new (tool->name);
  if (result->how == CRIB_SUBPROCESS_OVERFLOWED)
    append_overflow (message, definition, invocation->max_output_bytes);
  else
    append_failure (message, definition, result);

  g_autofree char *cause = crib_program_diagnose (definition, invocation->node);
  if (cause != nullptr)
    g_string_append_printf (message, "\n%s", cause);
  else if (has_exit_code && result->status == 0)
    g_string_append (message, "\nIts success_exit_codes does not include 0.");
  else if (has_exit_code)
    append_remedy (message, invocation, result);
  return (CribValue){ CRIB_VALUE_ERROR, g_string_free_to_bytes (message),
                      create_error_details (tool, result), result->has_invalid_stdout };
}

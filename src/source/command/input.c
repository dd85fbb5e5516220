#include "source/command/input.h"

#include "base/error.h"
#include "base/json-span.h"

constexpr int MAX_ARGUMENT_BYTES = 128 * 1024 - 1; /* Linux's MAX_ARG_STRLEN, without the NUL */

/* Linux's default ARG_MAX of 2 MB holds about as many of the shortest arguments. */
constexpr guint MAX_ARGUMENT_COUNT = 200'000;

/* Returns the bytes to pass to the command, or nullptr if the call has no input. */
static GBytes *
dup_text (const CribValue *value)
{
  CribSpan span = crib_value_get_span (value);
  CribJsonType type =
    value->kind == CRIB_VALUE_JSON ? crib_json_span_get_type (span) : CRIB_JSON_MISSING;

  if (value->kind == CRIB_VALUE_NONE || type == CRIB_JSON_NULL)
    return nullptr;
  if (type == CRIB_JSON_STRING)
    return crib_json_span_unquote (span);
  return value->bytes != nullptr ? g_bytes_ref (value->bytes) : g_bytes_new (nullptr, 0);
}

static bool
add_argument (GPtrArray *arguments, CribSpan text, const char *path, GError **error)
{
  if (arguments->len == MAX_ARGUMENT_COUNT)
    return crib_set_error_invalid (
      error, "its input has more than %u arguments. Pass them in batches", MAX_ARGUMENT_COUNT);
  if (text.length > MAX_ARGUMENT_BYTES)
    return crib_set_error_invalid (error,
                                   "its input has %zu bytes, and an argument holds at most %d. "
                                   "Send less, or set input = \"stdin\" in %s",
                                   text.length, MAX_ARGUMENT_BYTES, path);
  if (memchr (text.data, '\0', text.length) != nullptr)
    return crib_set_error_invalid (error,
                                   "its input has a NUL character, which no argument can hold. "
                                   "Remove it, or set input = \"stdin\" in %s",
                                   path);
  g_ptr_array_add (arguments, crib_span_dup (text));
  return true;
}

/* Adds each scalar in @json, down to @max_depth levels of arrays. */
static bool
add_json_arguments (GPtrArray *arguments,
                    CribSpan json,
                    guint max_depth,
                    const char *path,
                    GError **error)
{
  CribJsonType type = crib_json_span_get_type (json);
  CribJsonSpanIter iter = crib_json_span_iterate (json);

  if (type == CRIB_JSON_ARRAY && max_depth > 0)
    {
      for (CribSpan item; crib_json_span_next (&iter, nullptr, &item);)
        if (!add_json_arguments (arguments, item, max_depth - 1, path, error))
          return false;
      return true;
    }
  if (type == CRIB_JSON_NULL || type == CRIB_JSON_ARRAY || type == CRIB_JSON_OBJECT)
    return crib_set_error_invalid (
      error, "argument %u is %s. Pass strings, as separate arguments or in an array",
      arguments->len + 1,
      type == CRIB_JSON_NULL    ? "null or undefined"
      : type == CRIB_JSON_ARRAY ? "a nested array"
                                : "an object");

  g_autoptr (GBytes) unquoted = crib_json_span_unquote (json);
  return add_argument (arguments, unquoted != nullptr ? crib_span_from_bytes (unquoted) : json,
                       path, error);
}

bool
crib_command_input_init (CribCommandInput *input,
                         const CribDefinition *definition,
                         const CribValue *value,
                         GError **error)
{
  g_autoptr (GBytes) text = dup_text (value);

  *input = (CribCommandInput){ .arguments = g_ptr_array_new_with_free_func (g_free) };
  if (definition->input_mode == CRIB_INPUT_STDIN)
    input->stdin_bytes = g_steal_pointer (&text);
  if (text == nullptr)
    return true;

  /* The second level is that of tools.rg("-n", pattern, paths). */
  if (definition->input_mode == CRIB_INPUT_ARGV && value->kind == CRIB_VALUE_JSON)
    return add_json_arguments (input->arguments, crib_value_get_span (value), 2, definition->path,
                               error);
  return add_argument (input->arguments, crib_span_from_bytes (text), definition->path, error);
}

void
crib_command_input_clear (CribCommandInput *input)
{
  g_clear_pointer (&input->arguments, g_ptr_array_unref);
  g_clear_pointer (&input->stdin_bytes, g_bytes_unref);
}

GPtrArray *
crib_command_input_list_fixed_words (const CribDefinition *definition)
{
  GPtrArray *words = g_ptr_array_new_null_terminated (1, nullptr, true);

  g_ptr_array_add (words, definition->command);
  for (char **argument = definition->args; *argument != nullptr; argument++)
    g_ptr_array_add (words, *argument);
  return words;
}

#include "source/command/definition.h"

#include "base/error.h"
#include "config/toml.h"

constexpr gint64 MAX_SAFE_INTEGER = (G_GINT64_CONSTANT (1) << 53) - 1;
constexpr gint64 DEFAULT_OUTPUT_BYTES = 51'200;

#define COMMAND_FIELDS                                                                             \
  "command", "args", "input", "cwd", "env", "success_exit_codes", "allow_options",                 \
    "max_output_bytes"

static const char *const command_fields[] = { COMMAND_FIELDS, nullptr };
static const char *const fields[] = {
  COMMAND_FIELDS,  "script",        "usage",      "description", "output",
  "defer_loading", "yield_time_ms", "timeout_ms", "ask",         nullptr,
};

typedef struct
{
  json_object *root;
  const char *path;
  GError **error;
} Reader;

static json_object *
get_field (const Reader *reader, const char *field)
{
  return json_object_object_get (reader->root, field);
}

static bool
set_field_error (const Reader *reader, const char *field, const char *expected)
{
  return crib_toml_set_error (reader->error, reader->path, get_field (reader, field),
                              "%s must be %s%s", field, expected,
                              get_field (reader, field) == nullptr ? ", and is missing" : "");
}

/* The functions below leave their result unchanged if the field is absent. */

static bool
read_string (const Reader *reader, const char *field, bool is_required, char **text)
{
  if (get_field (reader, field) == nullptr && !is_required)
    return true;
  *text = g_strdup (crib_toml_get_string (get_field (reader, field)));
  return (*text != nullptr && g_strstrip (*text)[0] != '\0')
         || set_field_error (reader, field, "a non-empty string");
}

static bool
read_integer (const Reader *reader, const char *field, gint64 min, gint64 *integer)
{
  return get_field (reader, field) == nullptr
         || crib_toml_get_integer (get_field (reader, field), min, MAX_SAFE_INTEGER, integer)
         || set_field_error (reader, field,
                             min == 0 ? "a non-negative safe integer, without quotes"
                                      : "a positive safe integer, without quotes");
}

static bool
read_boolean (const Reader *reader, const char *field, bool *boolean)
{
  if (get_field (reader, field) != nullptr
      && !json_object_is_type (get_field (reader, field), json_type_boolean))
    return set_field_error (reader, field, "a boolean: true or false, without quotes");
  *boolean = crib_json_get_boolean (reader->root, field, *boolean);
  return true;
}

static bool
read_args (const Reader *reader, GStrv *args)
{
  json_object *value = get_field (reader, "args");

  *args = value != nullptr ? crib_toml_dup_strings (value) : g_new0 (char *, 1);
  return *args != nullptr
         || set_field_error (reader, "args", "an array of strings, as in [\"-n\", \"5\"]");
}

static bool
read_input_mode (const Reader *reader, CribInputMode *mode)
{
  static const char *const names[] = { [CRIB_INPUT_ARG] = "arg",
                                       [CRIB_INPUT_STDIN] = "stdin",
                                       [CRIB_INPUT_ARGV] = "argv" };
  json_object *value = get_field (reader, "input");

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    if (g_strcmp0 (crib_toml_get_string (value), names[i]) == 0)
      {
        *mode = (CribInputMode) i;
        return true;
      }
  return value == nullptr
         || set_field_error (reader, "input",
                             "\"arg\" or \"stdin\", or \"argv\" for several arguments");
}

static bool
read_success_codes (const Reader *reader, bool *is_success_code)
{
  json_object *codes = get_field (reader, "success_exit_codes");
  bool is_valid =
    json_object_is_type (codes, json_type_array) && json_object_array_length (codes) > 0;

  is_success_code[0] = codes == nullptr;
  for (gsize i = 0; is_valid && i < json_object_array_length (codes); i++)
    {
      gint64 code;

      is_valid =
        crib_toml_get_integer (json_object_array_get_idx (codes, i), 0, CRIB_MAX_EXIT_CODE, &code);
      if (is_valid)
        is_success_code[code] = true;
    }
  return codes == nullptr || is_valid
         || set_field_error (reader, "success_exit_codes",
                             "a non-empty array of integers from 0 to 255, as in [0, 1]");
}

static bool
check_env (const Reader *reader)
{
  json_object *table = get_field (reader, "env");

  if (table == nullptr)
    return true;
  if (!json_object_is_type (table, json_type_object))
    return set_field_error (reader, "env", "a table of strings, as in { NO_COLOR = \"1\" }");
  json_object_object_foreach (table, name, value)
    {
      /* The name is not quoted in this message, since the text after "=" may be a secret. */
      if (name[0] == '\0' || strchr (name, '=') != nullptr)
        return crib_toml_set_error (reader->error, reader->path, value,
                                    "a name in env must be non-empty and have no \"=\"");
      if (crib_toml_get_string (value) == nullptr)
        return crib_toml_set_error (
          reader->error, reader->path, value, "env.%s must be a string in quotes, with no NUL%s",
          name, g_strv_contains (fields, name) ? ". If it is a field, move it above [env]" : "");
    }
  return true;
}

/* Reads `command` or `script`. A path starts from the directory of the definition. */
static bool
read_program (const Reader *reader, const char *field, CribDefinition *definition, char **program)
{
  g_autofree char *text = nullptr;
  g_autofree char *directory = g_path_get_dirname (reader->path);

  if (!read_string (reader, field, true, &text))
    return false;

  bool is_path = program == &definition->script || text[0] == '.' || strchr (text, '/') != nullptr;
  definition->line_number = crib_toml_get_range (get_field (reader, field))->begin.line;
  *program = is_path ? g_canonicalize_filename (text, directory) : g_steal_pointer (&text);
  return true;
}

static bool
read_command_fields (const Reader *reader, CribDefinition *definition)
{
  if (json_object_is_type (get_field (reader, "command"), json_type_array))
    return set_field_error (reader, "command",
                            "a non-empty string: the program, with the rest in `args`");
  if (!read_program (reader, "command", definition, &definition->command)
      || !read_args (reader, &definition->args)
      || !read_input_mode (reader, &definition->input_mode))
    return false;

  /* To pass an argument vector is to choose options. */
  definition->allow_options = definition->input_mode == CRIB_INPUT_ARGV;
  definition->returns_only_stdout = definition->input_mode == CRIB_INPUT_ARGV
                                    || get_field (reader, "success_exit_codes") != nullptr;
  definition->max_output_bytes = DEFAULT_OUTPUT_BYTES;
  return read_boolean (reader, "allow_options", &definition->allow_options)
         && read_string (reader, "cwd", false, &definition->cwd) && check_env (reader)
         && read_success_codes (reader, definition->is_success_code)
         && read_integer (reader, "max_output_bytes", 1, &definition->max_output_bytes);
}

static bool
read_script_fields (const Reader *reader, CribDefinition *definition)
{
  for (const char *const *field = command_fields; *field != nullptr; field++)
    if (get_field (reader, *field) != nullptr)
      return crib_toml_set_error (
        reader->error, reader->path, get_field (reader, *field),
        "%s does not apply to a definition with `script`. Remove one of them", *field);
  return read_program (reader, "script", definition, &definition->script);
}

static bool
read_fields (CribTool *tool, const CribCachedFile *file, GError **error)
{
  if (file->error_message != nullptr)
    return crib_set_error_failed (error, "%s", file->error_message);

  g_autoptr (json_object) root =
    crib_toml_parse (crib_span_from_bytes (file->text), file->path, error);
  const Reader *reader = &(Reader){ root, file->path, error };
  CribDefinition *definition = tool->data;
  bool deferred = true;

  if (root != nullptr && json_object_is_type (get_field (reader, "env"), json_type_object))
    definition->env = json_object_get (get_field (reader, "env"));
  tool->runs_in_cell = root != nullptr && get_field (reader, "script") != nullptr;
  bool is_valid =
    root != nullptr && crib_toml_check_keys (root, fields, "field", file->path, error)
    && (tool->runs_in_cell ? read_script_fields : read_command_fields) (reader, definition)
    && read_integer (reader, "yield_time_ms", 0, &tool->yield_time_ms)
    && read_string (reader, "usage", true, &tool->usage)
    && read_string (reader, "description", false, &tool->description)
    && read_string (reader, "output", false, &tool->output)
    && read_boolean (reader, "defer_loading", &deferred)
    && read_integer (reader, "timeout_ms", 1, &definition->timeout_ms)
    && read_boolean (reader, "ask", &tool->ask);
  tool->promoted = !deferred;
  tool->is_variadic = definition->input_mode == CRIB_INPUT_ARGV;
  return is_valid;
}

static void
free_definition (gpointer data)
{
  CribDefinition *definition = data;

  g_free (definition->path);
  g_free (definition->error);
  g_free (definition->command);
  g_free (definition->script);
  g_strfreev (definition->args);
  g_free (definition->cwd);
  json_object_put (definition->env);
  g_free (definition);
}

/* Returns a tool whose definition has only @path. */
static CribTool *
create_tool (const char *name, const char *path)
{
  CribTool *tool = crib_tool_new (name);

  tool->takes_text = tool->is_pinned = true;
  tool->data = g_memdup2 (&(CribDefinition){ g_strdup (path) }, sizeof (CribDefinition));
  tool->free_data = free_definition;
  return tool;
}

CribTool *
crib_definition_read (const char *name, const CribCachedFile *file)
{
  g_autoptr (CribTool) tool = create_tool (name, file->path);
  g_autoptr (GError) error = nullptr;

  if (read_fields (tool, file, &error))
    return g_steal_pointer (&tool);

  CribTool *invalid_tool = create_tool (name, file->path);
  CribDefinition *definition = invalid_tool->data;

  definition->env = json_object_get (((CribDefinition *) tool->data)->env); /* for its secrets */
  definition->error = g_utf8_make_valid (error->message, -1);
  invalid_tool->is_variadic = true; /* so that every call reports the error */
  invalid_tool->usage = g_strdup ("Disabled: fix its definition before calling it");
  invalid_tool->description = g_strdup (definition->error);
  return invalid_tool;
}

#include "frontend/cli/definition-writer.h"

#include "base/error.h"
#include "base/json-writer.h"
#include "catalog/identifier.h"
#include "source/command/definition.h"

typedef struct
{
  const char *path;
  const char *text;
  bool is_new;
} NewDefinition;

static GString *
create_contents (CribSpan old, gpointer data, GError **error)
{
  NewDefinition *definition = data;

  definition->is_new = old.data == nullptr;
  if (definition->is_new || crib_span_equals (old, definition->text))
    return g_string_new (definition->text);
  crib_set_error_failed (error,
                         "%s already exists, and was left as it is. Edit it, or remove it first.",
                         definition->path);
  return nullptr;
}

static void
print_finding_for_path (const CribFinding *finding, gpointer path)
{
  if (g_str_equal (finding->path, path))
    crib_cli_print_error ("%s.", finding->message);
}

bool
crib_cli_check_tool_name (CribCli *cli, const char *name)
{
  return crib_identifier_is_valid (name)
         || !crib_cli_print_usage_error (
           cli, "\"%s\" cannot name a tool: use letters, digits, _ and $, and no digit first",
           name);
}

char *
crib_cli_dup_definition_path (CribCli *cli, bool in_project, const char *name)
{
  g_autoptr (CribSettings) settings = crib_settings_new (cli->agent_dir);
  g_autofree char *directory =
    crib_commands_dup_directory (settings, in_project ? cli->cwd : nullptr);

  return g_strconcat (directory, "/", name, CRIB_DEFINITION_SUFFIX, nullptr);
}

int
crib_cli_add_definition (CribCli *cli, bool in_project, const char *name, const char *text)
{
  g_autoptr (CribSettings) settings = crib_settings_new (cli->agent_dir);
  g_autofree char *path = crib_cli_dup_definition_path (cli, in_project, name);
  CribCommandsOptions options = crib_cli_get_runtime_options (cli).commands;
  g_autoptr (GString) json = crib_json_new_object ();
  g_autoptr (GError) error = nullptr;
  NewDefinition definition = { path, text };

  if (!crib_file_rewrite (path, create_contents, &definition, &error))
    return crib_cli_print_error ("%s", error->message);

  crib_json_write_string (json, "name", name);
  crib_json_write_string (json, "path", path);
  crib_json_write_boolean (json, "written", definition.is_new);
  if (cli->json)
    crib_cli_print_json (crib_json_end_object (json));
  else
    crib_cli_print_line ("%s %s", definition.is_new ? "Wrote" : "Already there:", path);
  crib_commands_check (&options, settings, print_finding_for_path, path);
  return CRIB_EXIT_SUCCESS;
}

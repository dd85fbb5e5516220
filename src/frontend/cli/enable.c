/* toolcrib enable and disable: add a bundled definition, and turn any definition off and on. */
#include "frontend/cli/definition-writer.h"

#include "base/json-writer.h"
#include "base/utf8.h"
#include "catalog/identifier.h"
#include "os/install-directory.h"
#include "source/command/definition-directory.h"
#include "source/command/definition.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define DISABLED_SUFFIX ".disabled"

static int
list_bundled_tools (CribCli *cli, CribDefinitionDirectory *bundled)
{
  g_autoptr (GString) json = crib_json_new_array ();

  for (guint i = 0; i < crib_definition_directory_get_size (bundled); i++)
    {
      const CribTool *tool = crib_definition_directory_get_tool (bundled, i);
      const char *description = tool->description ?: tool->usage;
      const char *sentence_end = strstr (description, ". ");

      crib_json_begin_object (json, nullptr);
      crib_json_write_string (json, "name", tool->name);
      crib_json_write_string (json, "description", description);
      crib_json_end_object (json);
      if (!cli->json)
        crib_cli_print_line (
          "%-20s %.*s", tool->name,
          sentence_end != nullptr ? (int) (sentence_end + 1 - description) : G_MAXINT, description);
    }
  if (cli->json)
    crib_cli_print_json (crib_json_end_array (json));
  return CRIB_EXIT_SUCCESS;
}

static int
report_unknown_tool (CribCli *cli, CribDefinitionDirectory *bundled, const char *name)
{
  g_autofree const char **names =
    g_new0 (const char *, crib_definition_directory_get_size (bundled) + 1);

  for (guint i = 0; i < crib_definition_directory_get_size (bundled); i++)
    names[i] = crib_definition_directory_get_name (bundled, i);

  g_autofree char *suggestion = crib_suggest_names (name, names, 1);
  if (suggestion != nullptr)
    return crib_cli_print_error ("no bundled tool is called \"%s\". Did you mean %s?", name,
                                 suggestion);
  return crib_cli_print_error ("no bundled tool is called \"%s\". `toolcrib enable` lists them.",
                               name);
}

/* Whether a file or a symlink, even a dangling one, is at @path. */
static bool
path_exists (const char *path)
{
  return lstat (path, &(struct stat){}) == 0;
}

/* @new_path is nullptr if the file was removed. */
static int
print_change (CribCli *cli, const char *name, const char *old_path, const char *new_path)
{
  g_autoptr (GString) json = crib_json_new_object ();

  crib_json_write_string (json, "name", name);
  crib_json_write_string (json, "path", old_path);
  crib_json_write_string (json, "renamedTo", new_path);
  if (cli->json)
    crib_cli_print_json (crib_json_end_object (json));
  else if (new_path != nullptr)
    crib_cli_print_line ("Renamed %s to %s", old_path, strrchr (new_path, '/') + 1);
  else
    crib_cli_print_line ("Removed %s", old_path);
  return CRIB_EXIT_SUCCESS;
}

static int
rename_definition (CribCli *cli, const char *name, const char *old_path, const char *new_path)
{
  if (path_exists (new_path))
    return crib_cli_print_error ("both %s and %s exist. Remove or rename one of them first.",
                                 old_path, new_path);
  if (rename (old_path, new_path) != 0)
    return crib_cli_print_error ("%s cannot be renamed: %s", old_path, g_strerror (errno));
  return print_change (cli, name, old_path, new_path);
}

/* One tool that a command applies to. */
typedef struct
{
  const char *name;
  bool in_project;
  const char *path, *disabled_path;
  const char *bundled_text; /* nullptr if no bundled tool has this name */
} Target;

/* Returns an exit status, or NOT_FOUND if @target has no file that it applies to. */
typedef int (*TargetFunc) (CribCli *cli, const Target *target);

static constexpr int NOT_FOUND = -1;

static int
enable_target (CribCli *cli, const Target *target)
{
  if (path_exists (target->disabled_path))
    return rename_definition (cli, target->name, target->disabled_path, target->path);
  if (target->bundled_text == nullptr)
    return NOT_FOUND;
  return crib_cli_add_definition (cli, target->in_project, target->name, target->bundled_text);
}

/* Only an unchanged copy of a bundled definition is removed, since `enable` writes it again. */
static int
disable_target (CribCli *cli, const Target *target)
{
  g_autofree char *text = nullptr;

  if (!path_exists (target->path))
    return NOT_FOUND;
  if (target->bundled_text == nullptr
      || !g_file_get_contents (target->path, &text, nullptr, nullptr)
      || !g_str_equal (text, target->bundled_text))
    return rename_definition (cli, target->name, target->path, target->disabled_path);
  if (unlink (target->path) != 0)
    return crib_cli_print_error ("%s cannot be removed: %s", target->path, g_strerror (errno));
  return print_change (cli, target->name, target->path, nullptr);
}

/* @bundled_tool may be nullptr. */
static int
apply_to_tool (CribCli *cli,
               TargetFunc func,
               const char *name,
               bool in_project,
               const CribTool *bundled_tool)
{
  g_autofree char *path = crib_cli_dup_definition_path (cli, in_project, name);
  g_autofree char *disabled_path = g_strconcat (path, DISABLED_SUFFIX, nullptr);
  g_autofree char *text = nullptr;
  g_autoptr (GError) error = nullptr;

  if (bundled_tool != nullptr
      && !g_file_get_contents (((const CribDefinition *) bundled_tool->data)->path, &text, nullptr,
                               &error))
    return crib_cli_print_error ("%s", error->message);
  return func (cli, &(Target){ name, in_project, path, disabled_path, text });
}

/* Applies @func to the tool @name and, if that is bundled, to its related tools, named NAME_*. */
static int
apply_to_related_tools (CribCli *cli,
                        TargetFunc func,
                        CribDefinitionDirectory *bundled,
                        const char *name,
                        bool in_project)
{
  g_autofree char *prefix = g_strconcat (name, "_", nullptr);
  int status = NOT_FOUND;

  if (!crib_definition_directory_has (bundled, name))
    return crib_identifier_is_valid (name) ? apply_to_tool (cli, func, name, in_project, nullptr)
                                           : NOT_FOUND;
  for (guint i = 0; i < crib_definition_directory_get_size (bundled); i++)
    {
      const CribTool *tool = crib_definition_directory_get_tool (bundled, i);

      if (g_str_equal (tool->name, name) || g_str_has_prefix (tool->name, prefix))
        {
          int tool_status = apply_to_tool (cli, func, tool->name, in_project, tool);

          status = MAX (status, tool_status);
        }
    }
  return status;
}

/* On failure, prints an error and returns nullptr. */
static CribDefinitionDirectory *
load_bundled_tools (void)
{
  g_autofree char *path = crib_install_directory_dup_path ("examples");
  g_autoptr (CribDefinitionDirectory) bundled = crib_definition_directory_new (path);

  if (!crib_definition_directory_scan (bundled))
    {
      crib_cli_print_error ("%s contains no definitions. Install toolcrib again.", path);
      return nullptr;
    }
  crib_definition_directory_load (bundled, true);
  return g_steal_pointer (&bundled);
}

static bool
parse_arguments (CribCli *cli, guint min_operands, gboolean *in_project)
{
  const GOptionEntry entries[] = {
    { "project", 0, 0, G_OPTION_ARG_NONE, in_project, "For this project only", nullptr },
    G_OPTION_ENTRY_NULL,
  };

  return crib_cli_parse_arguments (cli, entries, min_operands, 1);
}

static int
report_other_scope (const char *name, const char *path, bool in_project)
{
  return crib_cli_print_error ("%s is defined in %s. %s --project.", name, path,
                               in_project ? "Omit" : "Add");
}

static int
run_enable_command (CribCli *cli)
{
  gboolean in_project = false;

  if (!parse_arguments (cli, 0, &in_project))
    return CRIB_EXIT_USAGE;
  if (in_project && cli->args[0] == nullptr)
    return crib_cli_print_usage_error (cli, "--project needs the NAME of the tool to enable");

  g_autoptr (CribDefinitionDirectory) bundled = load_bundled_tools ();
  if (bundled == nullptr)
    return CRIB_EXIT_FAILURE;
  if (cli->args[0] == nullptr)
    return list_bundled_tools (cli, bundled);

  int status = apply_to_related_tools (cli, enable_target, bundled, cli->args[0], in_project);
  if (status != NOT_FOUND)
    return status;

  g_autofree char *other_path = crib_cli_dup_definition_path (cli, !in_project, cli->args[0]);
  g_autofree char *disabled_path = g_strconcat (other_path, DISABLED_SUFFIX, nullptr);
  return path_exists (disabled_path) ? report_other_scope (cli->args[0], disabled_path, in_project)
                                     : report_unknown_tool (cli, bundled, cli->args[0]);
}

static int
report_missing_definition (CribCli *cli, const char *name, bool in_project)
{
  g_autofree char *path = crib_cli_dup_definition_path (cli, in_project, name);
  g_autofree char *other_path = crib_cli_dup_definition_path (cli, !in_project, name);
  g_autofree char *disabled_path = g_strconcat (path, DISABLED_SUFFIX, nullptr);

  if (path_exists (disabled_path))
    return crib_cli_print_error ("%s is already disabled: its definition is %s.", name,
                                 disabled_path);
  if (path_exists (other_path))
    return report_other_scope (name, other_path, in_project);
  return crib_cli_print_error (
    "%s does not exist. To turn off a tool of an MCP server or of Pi, add it to [policy] deny in toolcrib.toml.",
    path);
}

static int
run_disable_command (CribCli *cli)
{
  gboolean in_project = false;

  if (!parse_arguments (cli, 1, &in_project) || !crib_cli_check_tool_name (cli, cli->args[0]))
    return CRIB_EXIT_USAGE;

  g_autoptr (CribDefinitionDirectory) bundled = load_bundled_tools ();
  if (bundled == nullptr)
    return CRIB_EXIT_FAILURE;

  int status = apply_to_related_tools (cli, disable_target, bundled, cli->args[0], in_project);
  return status == NOT_FOUND ? report_missing_definition (cli, cli->args[0], in_project) : status;
}

const CribCommand crib_command_enable = { "enable", "[NAME] [--project]",
                                          "Add a bundled tool, or list them; undo `disable`",
                                          run_enable_command };
const CribCommand crib_command_disable = { "disable", "NAME [--project]", "Turn a definition off",
                                           run_disable_command };

/* `toolcrib setup` for MCP clients: writes a server entry that starts `toolcrib mcp`. */
#include "frontend/cli/setup/entry.h"

#include "base/error.h"
#include "frontend/cli/environment.h"
#include "os/install-directory.h"

/* Returns the value of @option if the argument at @index has it, as `--option VALUE` or
 * `--option=VALUE`; else nullptr. */
static const char *
find_option_value (json_object *args, gsize index, const char *option)
{
  const char *arg = crib_document_get_element (args, index);

  if (index > 0 && g_str_equal (crib_document_get_element (args, index - 1), option))
    return arg;
  return g_str_has_prefix (arg, option) && arg[strlen (option)] == '=' ? arg + strlen (option) + 1
                                                                       : nullptr;
}

/* The client's working directory is arbitrary, so @value is made absolute. Only --tools and
 * --mcp-config may repeat.
 */
static void
set_option (json_object *args, const char *option, const char *value)
{
  g_autofree char *path = g_canonicalize_filename (value, nullptr);
  bool may_repeat = g_str_equal (option, "--tools") || g_str_equal (option, "--mcp-config");
  bool is_set = false;

  for (gsize i = 0; i < json_object_array_length (args); i++)
    {
      const char *arg = crib_document_get_element (args, i),
                 *old = find_option_value (args, i, option);

      if (old == nullptr || (may_repeat && !g_str_equal (old, path)))
        continue;

      g_autofree char *new = g_strdup_printf ("%.*s%s", (int) (old - arg), arg, path);
      json_object_array_put_idx (args, i, json_object_new_string (new));
      is_set = true;
    }
  if (is_set)
    return;
  json_object_array_add (args, json_object_new_string (option));
  json_object_array_add (args, json_object_new_string (path));
}

static void
remove_option (json_object *args, const char *option)
{
  for (gsize i = json_object_array_length (args); i-- > 0;)
    if (g_str_equal (crib_document_get_element (args, i), option))
      json_object_array_del_idx (args, i, MIN (2, json_object_array_length (args) - i));
    else if (g_str_has_prefix (crib_document_get_element (args, i), option))
      json_object_array_del_idx (args, i, 1);
}

/* Copies toolcrib's arguments from @old, and omits those of a launcher such as npx. */
static json_object *
copy_toolcrib_args (json_object *old)
{
  json_object *args = json_object_new_array ();
  bool is_toolcrib_arg = false, has_mcp_command = false;

  for (gsize i = 0; old != nullptr && i < json_object_array_length (old); i++)
    {
      const char *arg = crib_document_get_element (old, i);

      has_mcp_command |= g_str_equal (arg, "mcp");
      is_toolcrib_arg |=
        has_mcp_command
        || g_regex_match_simple ("^--(agent-dir|tools|mcp-config|imported)(=|$)", arg, 0, 0);
      if (is_toolcrib_arg)
        json_object_array_add (args, json_object_new_string (arg));
    }
  if (!has_mcp_command)
    json_object_array_add (args, json_object_new_string ("mcp"));
  return args;
}

static json_object *
build_args (const CribSetup *setup, json_object *old, const char *imported_directory)
{
  const CribCli *cli = setup->cli;
  json_object *args = copy_toolcrib_args (old);

  /* Codex passes a server almost none of its environment. */
  if (cli->agent_dir != nullptr || g_getenv ("PI_CODING_AGENT_DIR") != nullptr)
    set_option (args, "--agent-dir", setup->agent_dir);
  for (GStrv dir = cli->tool_dirs; dir != nullptr && *dir != nullptr; dir++)
    set_option (args, "--tools", *dir);
  if (cli->mcp_configs != nullptr)
    remove_option (args, "--mcp-config");
  for (auto path = cli->mcp_configs; path != nullptr && *path != nullptr; path++)
    set_option (args, "--mcp-config", *path);
  if (imported_directory != nullptr)
    set_option (args, "--imported", imported_directory);
  return args;
}

/* Returns `args`, or `command` if that is an array that starts with the program; or nullptr. */
static json_object *
get_entry_args (json_object *entry)
{
  return crib_json_get (entry, "command", json_type_array)
           ?: crib_json_get (entry, "args", json_type_array);
}

const char *
crib_setup_get_entry_program (json_object *entry)
{
  json_object *argv = crib_json_get (entry, "command", json_type_array);

  return argv != nullptr ? crib_document_get_element (argv, 0)
                         : crib_json_get_string (entry, "command");
}

const char *
crib_setup_get_entry_option (json_object *entry, const char *option)
{
  json_object *args = get_entry_args (entry);
  const char *value = nullptr;

  for (gsize i = 0; i < crib_json_get_array_length (args); i++)
    value = find_option_value (args, i, option) ?: value;
  return value;
}

/* An element of env_vars is a name, or a table with `name` and `source`. */
static bool
is_passed_by_codex (json_object *entry, const char *name)
{
  json_object *listed = crib_json_get (entry, "env_vars", json_type_array);

  for (gsize i = 0; listed != nullptr && i < json_object_array_length (listed); i++)
    if (g_str_equal (name, crib_json_get_string (json_object_array_get_idx (listed, i), "name")
                             ?: crib_document_get_element (listed, i)))
      return true;
  return g_strv_contains (crib_dialect_find ("codex")->inherited_variables, name)
         || json_object_object_get (json_object_object_get (entry, "env"), name) != nullptr;
}

GStrv
crib_setup_list_withheld_variables (CribCli *cli, json_object *entry, json_object *args)
{
  g_autoptr (GPtrArray) tool_dirs = g_ptr_array_new ();
  g_autoptr (GPtrArray) mcp_configs = g_ptr_array_new_null_terminated (0, nullptr, true);
  CribRuntimeOptions options = {
    .agent_dir =
      crib_json_get_string (json_object_object_get (entry, "env"), "PI_CODING_AGENT_DIR"),
    .commands.cwd = cli->cwd,
  };

  for (gsize i = 0; i < json_object_array_length (args); i++)
    {
      const char *tool_dir = find_option_value (args, i, "--tools");
      const char *mcp_config = find_option_value (args, i, "--mcp-config");

      options.agent_dir = find_option_value (args, i, "--agent-dir") ?: options.agent_dir;
      if (mcp_config != nullptr)
        g_ptr_array_add (mcp_configs, (gpointer) mcp_config);
      if (tool_dir != nullptr)
        g_ptr_array_add (tool_dirs, (gpointer) tool_dir);
    }
  g_ptr_array_add (tool_dirs, nullptr);
  options.mcp_configs = (const char *const *) mcp_configs->pdata;
  options.commands.tool_dirs = (const char *const *) tool_dirs->pdata;

  g_auto (GStrv) required = crib_environment_list_required (options);
  g_autoptr (GStrvBuilder) withheld = g_strv_builder_new ();
  for (GStrv name = required; *name != nullptr; name++)
    if (!is_passed_by_codex (entry, *name))
      g_strv_builder_add (withheld, *name);
  return g_strv_builder_end (withheld);
}

static bool
moves_required_server (const CribSetup *setup)
{
  for (guint i = 0; i < setup->changes->len; i++)
    {
      const CribSetupChange *change = setup->changes->pdata[i];

      if (crib_json_get_boolean (crib_document_find (setup->settings, change->key), "required",
                                 false))
        return true;
    }
  return false;
}

/* Only appends to env_vars, since the user may have listed variables that no scan can find. */
static bool
complete_codex_entry (CribSetup *setup, json_object *entry, json_object *variables, GError **error)
{
  json_object *old = json_object_object_get (entry, "env_vars");

  if (old != nullptr && !json_object_is_type (old, json_type_array))
    return crib_set_error_invalid (error, "%s: mcp_servers.toolcrib.env_vars must be an array",
                                   setup->path);

  /* Codex then waits for toolcrib before its first turn, as it did for that server. */
  if (moves_required_server (setup) && json_object_object_get (entry, "required") == nullptr)
    json_object_object_add (entry, "required", json_object_new_boolean (true));

  /* Setting the mode for the user would let commands run outside Codex's sandbox without approval.
   */
  if (json_object_object_get (entry, "default_tools_approval_mode") == nullptr)
    crib_setup_add_note (setup,
                         "Codex's approval rules are unchanged. For unattended `codex exec`, add\n"
                         "default_tools_approval_mode = \"approve\" under [mcp_servers.toolcrib].");

  g_autoptr (json_object) names = crib_document_copy (old, json_type_array);
  g_auto (GStrv) withheld =
    crib_setup_list_withheld_variables (setup->cli, entry, get_entry_args (entry));
  for (GStrv name = withheld; *name != nullptr; name++)
    crib_document_add_string (names, *name);
  for (gsize i = 0; i < json_object_array_length (variables); i++)
    if (!is_passed_by_codex (entry, crib_document_get_element (variables, i)))
      crib_document_add_string (names, crib_document_get_element (variables, i));
  if (json_object_array_length (names) == crib_json_get_array_length (old))
    return true;

  json_object_object_add (entry, "env_vars", g_steal_pointer (&names));
  crib_setup_add_note (setup,
                       "Codex passes toolcrib only the variables in env_vars. Add any other that a "
                       "program needs,\nand run this again after you add a server or a tool.");
  return true;
}

/* Gemini CLI withholds a secret from a server unless its `env` names it. */
static void
complete_gemini_entry (json_object *entry, json_object *variables)
{
  g_autoptr (json_object) env =
    crib_document_copy (json_object_object_get (entry, "env"), json_type_object);

  for (gsize i = 0; i < json_object_array_length (variables); i++)
    {
      const char *name = crib_document_get_element (variables, i);
      g_autofree char *reference = g_strdup_printf ("${%s}", name);

      if (json_object_object_get (env, name) == nullptr)
        crib_json_set_string (env, name, reference);
    }
  if (json_object_object_length (env) > 0)
    json_object_object_add (entry, "env", g_steal_pointer (&env));
}

static void
set_command (const CribSetup *setup, json_object *entry, const char *imported_directory)
{
  g_autofree char *program = crib_install_directory_dup_path ("toolcrib");
  g_autoptr (json_object) args = build_args (setup, get_entry_args (entry), imported_directory);

  crib_json_set_string (entry, "type", setup->dialect->stdio_type);
  if (!setup->dialect->has_argv)
    {
      crib_json_set_string (entry, "command", program);
      json_object_object_add (entry, "args", g_steal_pointer (&args));
      return;
    }

  json_object *argv = json_object_new_array ();
  crib_document_add_string (argv, program);
  for (gsize i = 0; i < json_object_array_length (args); i++)
    json_object_array_add (argv, json_object_get (json_object_array_get_idx (args, i)));
  json_object_object_add (entry, "command", argv);
}

bool
crib_setup_plan_entry (CribSetup *setup,
                       const char *project,
                       const char *imported_directory,
                       json_object *variables,
                       GError **error)
{
  const char *agent = setup->dialect->name;
  g_auto (GStrv) key = crib_setup_dup_server_key (setup, project, CRIB_SETUP_ENTRY_NAME);

  /* A project's entry replaces the user's, so it starts as a copy. */
  g_autoptr (json_object) entry = crib_document_copy (
    crib_document_find (setup->settings, key)
      ?: json_object_object_get (crib_setup_get_servers (setup, nullptr), CRIB_SETUP_ENTRY_NAME),
    json_type_object);

  if (json_object_object_get (entry, "url") != nullptr
      || json_object_object_get (entry, "httpUrl") != nullptr)
    return crib_set_error_failed (error,
                                  "%s already reaches toolcrib by a url. To start it as a command "
                                  "instead, remove that entry",
                                  setup->path);
  if (imported_directory != nullptr
      && (!crib_json_get_boolean (entry, "enabled", true)
          || crib_json_get_boolean (entry, "disabled", false)))
    return crib_set_error_failed (
      error, "toolcrib is off in %s, and its servers would be too. Turn it on", setup->path);

  /* Without alwaysLoad, Claude Code defers toolcrib's tools, and the model must search for
   * tool_search first. */
  if (g_str_equal (agent, "claude") && json_object_object_get (entry, "alwaysLoad") == nullptr)
    json_object_object_add (entry, "alwaysLoad", json_object_new_boolean (true));
  set_command (setup, entry, imported_directory);
  if (g_str_equal (agent, "gemini"))
    complete_gemini_entry (entry, variables);
  if (g_str_equal (agent, "codex") && !complete_codex_entry (setup, entry, variables, error))
    return false;

  json_object_object_foreach (entry, name, value)
    {
      g_auto (GStrv) member_key = crib_document_extend_key (key, name);

      crib_setup_set_value (setup, member_key, value);
    }
  return true;
}

/* toolcrib server list: starts each server, and prints its state, tool count and login. */
#include "frontend/cli/cli.h"

#include "base/json-writer.h"
#include "source/mcp/gateway.h"
#include "source/mcp/login-state.h"

typedef struct
{
  CribCli *cli;
  GPtrArray *configs;
  const char *agent_dir;
  GString *json; /* an open array */
  int name_width;
  bool has_invalid_file;
} Listing;

static void
print_server (Listing *listing,
              const CribServerConfig *config,
              guint tool_count,
              const char *error_message)
{
  const char *name = crib_server_config_get_name (config);
  const char *login =
    crib_login_state_to_string (crib_server_get_login_state (config, listing->agent_dir));
  const char *state = crib_server_config_is_disabled (config)            ? "disabled"
                      : crib_server_config_get_error (config) != nullptr ? "invalid"
                      : error_message != nullptr                         ? "failed"
                                                                         : "ready";

  crib_json_begin_object (listing->json, nullptr);
  crib_json_write_string (listing->json, "name", name);
  crib_json_write_string (listing->json, "state", state);
  crib_json_write_integer (listing->json, "tools", tool_count);
  crib_json_write_string (listing->json, "login", login);
  crib_json_write_string (listing->json, "error", error_message);
  crib_json_end_object (listing->json);
  if (listing->cli->json)
    return;
  crib_cli_print_line ("%-*s  %-8s  %3u %-5s  login: %s", listing->name_width, name, state,
                       tool_count, tool_count == 1 ? "tool" : "tools", login);
  if (error_message != nullptr)
    crib_cli_print_line ("  %s", error_message);
}

static void
on_server_checked (const char *server, guint tool_count, const char *error_message, gpointer data)
{
  Listing *listing = data;

  if (server == nullptr)
    listing->has_invalid_file = crib_cli_print_error ("%s", error_message) != CRIB_EXIT_SUCCESS;
  for (guint i = 0; i < listing->configs->len; i++)
    if (g_strcmp0 (crib_server_config_get_name (listing->configs->pdata[i]), server) == 0)
      {
        print_server (listing, listing->configs->pdata[i], tool_count, error_message);
        return;
      }
}

static int
run_list_command (CribCli *cli)
{
  if (!crib_cli_parse_arguments (cli, nullptr, 0, 0))
    return CRIB_EXIT_USAGE;

  CribSettings *settings = crib_settings_new (cli->agent_dir);
  g_autoptr (GPtrArray) configs = crib_gateway_load_entries (cli->mcp_configs, settings);
  g_autoptr (GString) json = crib_json_new_array ();
  Listing listing = { cli, configs, settings->agent_dir, json };

  for (guint i = 0; i < configs->len; i++)
    listing.name_width =
      MAX (listing.name_width, (int) strlen (crib_server_config_get_name (configs->pdata[i])));
  crib_gateway_check (cli->mcp_configs, cli->cwd, settings, on_server_checked, &listing);
  for (guint i = 0; i < configs->len; i++)
    if (crib_server_config_is_disabled (configs->pdata[i]))
      print_server (&listing, configs->pdata[i], 0, nullptr);
  crib_settings_free (settings);
  if (listing.has_invalid_file)
    return CRIB_EXIT_FAILURE;
  if (cli->json)
    crib_cli_print_json (crib_json_end_array (json));
  else if (configs->len == 0)
    crib_cli_print_line ("No MCP server is configured. Add one with `toolcrib server add`.");
  return CRIB_EXIT_SUCCESS;
}

const CribCommand crib_command_server_list = { "server list", "",
                                               "Show each server's state, tool count and login",
                                               run_list_command };

/* toolcrib server login and logout. */
#include "frontend/cli/cli.h"

#include "base/error.h"
#include "base/json-writer.h"
#include "mcp/client/oauth/login.h"
#include "os/process-spawn.h"
#include "source/mcp/gateway.h"
#include "source/mcp/login-state.h"
#include "source/mcp/server-connection.h"

#include <glib-unix.h>
#include <stdio.h>
#include <unistd.h>

constexpr guint LOGIN_TIMEOUT_MINUTES = 10;
constexpr gsize MAX_REDIRECT_BYTES = (gsize) 64 * 1024;

/* The server that the command names, in a gateway of its own. */
typedef struct
{
  CribCli *cli;
  const char *name;
  CribSettings *settings;
  CribRedactor *redactor;
  CribSource *gateway;
  CribUpstream *upstream;
  CribOAuthOptions *options;
} Target;

static void
close_gateway (Target *target)
{
  if (target->gateway != nullptr)
    target->gateway->class->free (target->gateway);
  target->gateway = nullptr;
  target->upstream = nullptr;
}

static void
clear_target (Target *target)
{
  close_gateway (target);
  g_clear_pointer (&target->options, crib_oauth_options_unref);
  crib_redactor_free (target->redactor);
  crib_settings_free (target->settings);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Target, clear_target)

static Target
create_target (CribCli *cli)
{
  return (Target){ cli, cli->args[0], crib_settings_new (cli->agent_dir), crib_redactor_new () };
}

static bool
open_gateway (Target *target, GError **error)
{
  target->gateway = crib_gateway_new_standalone (target->cli->mcp_configs, target->cli->cwd,
                                                 target->settings, target->redactor);
  target->upstream = crib_gateway_find_upstream (target->gateway, target->name, error);
  return target->upstream != nullptr;
}

/* Iterates the main loop once, and returns false if the discovery of the tools has ended. */
static bool
advance_discovery (CribUpstream *upstream)
{
  if (crib_upstream_get_error (upstream) != nullptr
      || !crib_upstream_discover_tools (upstream, true))
    return false;
  g_main_context_iteration (nullptr, true);
  return true;
}

/* Opens the gateway, runs the entry's `!command` values, and sets `options`. */
static bool
resolve_target (Target *target, GError **error)
{
  if (!open_gateway (target, error))
    return false;

  const CribServerConfig *config = crib_upstream_get_config (target->upstream);
  const CribServerEndpoint *endpoint = crib_server_config_get_endpoint (config);
  if (crib_server_config_is_disabled (config))
    return crib_set_error_invalid (error, "it is disabled or hidden. Enable it first");
  if (endpoint != nullptr && endpoint->oauth_entry == nullptr)
    return crib_set_error_invalid (error, "it does not use OAuth, because %s",
                                   endpoint->url == nullptr
                                     ? "it is a local program"
                                     : "it has an Authorization header or \"oauth\": false");
  while (crib_upstream_get_resolved_config (target->upstream) == nullptr)
    if (!advance_discovery (target->upstream))
      return crib_set_error_invalid (error, "%s", crib_upstream_get_error (target->upstream));
  target->options =
    crib_oauth_options_ref (crib_upstream_get_resolved_config (target->upstream)->oauth);
  return true;
}

static int
print_failure (const Target *target, const char *action, const GError *error)
{
  g_autofree char *message = crib_server_message_sanitize (error->message, target->redactor);

  return crib_cli_print_error ("could not %s \"%s\": %s%s", action, target->name, message,
                               g_str_has_suffix (message, ".") ? "" : ".");
}

/* @url is one argument, and no shell runs. The browser outlives this process. */
static void
open_browser (const char *url)
{
  const char *variable = g_getenv ("BROWSER");
  const char *program = variable != nullptr && variable[0] != '\0' ? variable : "xdg-open";
  g_auto (GStrv) envp = g_environ_unsetenv (g_get_environ (), "TOOLCRIB_TOKEN");
  CribSpawnOptions options = { (const char *[]){ program, url, nullptr }, (const char **) envp,
                               .stdio = { -1, -1, -1 } };
  pid_t pid;
  int code = crib_spawn_process (&options, &pid);

  if (code != 0)
    crib_cli_print_error ("could not start %s: %s. Open the URL yourself.", program,
                          g_strerror (code));
}

static void
show_authorization_url (const Target *target, const char *url)
{
  g_autoptr (GString) json = crib_json_new_object ();

  crib_json_write_string (json, "authorization_url", url);
  crib_cli_print_stderr (crib_span ("To log in, open this URL in a browser:"));
  if (target->cli->json)
    crib_cli_print_json (crib_json_end_object (json));
  else
    crib_cli_print_line ("%s", url);
  crib_cli_print_stderr (
    crib_span ("If the browser is on another machine, its last page will fail to load. Paste that "
               "page's address here."));
}

typedef struct
{
  CribLogin *login;
  GString *line;
  guint input_watch, timer;
} RedirectWait;

/* Reads stdin without O_NONBLOCK, which would also affect the shell's terminal. */
static gboolean
on_input (int fd, GIOCondition condition, gpointer data)
{
  RedirectWait *wait = data;
  char byte = '\n';
  bool is_open = read (fd, &byte, 1) == 1;

  if (byte != '\n' && wait->line->len < MAX_REDIRECT_BYTES)
    g_string_append_c (wait->line, byte);
  else if (g_strstrip (wait->line->str)[0] != '\0')
    crib_login_submit_redirect (wait->login, wait->line->str);
  else
    g_string_truncate (wait->line, 0);
  if (!is_open)
    wait->input_watch = 0;
  return is_open;
}

static void
on_timeout (gpointer data)
{
  ((RedirectWait *) data)->timer = 0;
}

static bool
wait_for_redirect (CribLogin *login, GError **error)
{
  g_autoptr (GString) line = g_string_new (nullptr);
  RedirectWait wait = { login, line };

  wait.input_watch = g_unix_fd_add (STDIN_FILENO, G_IO_IN, on_input, &wait);
  wait.timer = g_timeout_add_once (LOGIN_TIMEOUT_MINUTES * 60'000, on_timeout, &wait);
  while (!crib_login_has_redirect (login) && wait.timer != 0)
    g_main_context_iteration (nullptr, true);
  g_clear_handle_id (&wait.input_watch, g_source_remove);
  g_clear_handle_id (&wait.timer, g_source_remove);
  return crib_login_has_redirect (login)
         || crib_set_error_failed (error, "no redirect arrived within %u minutes",
                                   LOGIN_TIMEOUT_MINUTES);
}

static bool
authorize_target (Target *target, bool should_open_browser, GError **error)
{
  /* This saves the server's challenge, if it sends one before a tool is called. */
  while (advance_discovery (target->upstream))
    continue;
  close_gateway (target);

  g_autoptr (CribLogin) login = crib_login_start (target->options, target->redactor, error);
  if (login == nullptr)
    return false;

  g_autofree char *url = crib_login_dup_authorization_url (login);
  show_authorization_url (target, url);
  if (should_open_browser)
    open_browser (url);
  return wait_for_redirect (login, error) && crib_login_finish (login, error);
}

static int
run_login_command (CribCli *cli)
{
  gboolean should_open_browser = true;
  const GOptionEntry entries[] = {
    { "no-browser", 0, G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &should_open_browser,
      "Only print the URL", nullptr },
    G_OPTION_ENTRY_NULL,
  };

  if (!crib_cli_parse_arguments (cli, entries, 1, 1))
    return CRIB_EXIT_USAGE;

  g_auto (Target) target = create_target (cli);
  g_autoptr (GError) error = nullptr;
  if (!resolve_target (&target, &error) || !authorize_target (&target, should_open_browser, &error)
      || !open_gateway (&target, &error))
    return print_failure (&target, "log in to", error);

  /* This verifies the token, and caches the tools of the account. */
  while (advance_discovery (target.upstream))
    continue;
  if (crib_upstream_get_error (target.upstream) != nullptr)
    return crib_cli_print_error ("the login is saved, but %s",
                                 crib_upstream_get_error (target.upstream));

  guint tool_count = g_hash_table_size (crib_upstream_get_tools (target.upstream));
  g_autoptr (GString) json = crib_json_new_object ();
  crib_json_write_string (json, "server", target.name);
  crib_json_write_integer (json, "tools", tool_count);
  if (cli->json)
    crib_cli_print_json (crib_json_end_object (json));
  else
    crib_cli_print_line ("Logged in to \"%s\", which has %u tool%s.", target.name, tool_count,
                         tool_count == 1 ? "" : "s");
  return CRIB_EXIT_SUCCESS;
}

/* An entry that cannot be resolved, such as a disabled one, may still have tokens. */
static bool
resolve_logout_target (Target *target, GError **error)
{
  if (resolve_target (target, error))
    return true;
  if (target->upstream == nullptr)
    return false;
  target->options = crib_server_dup_logout_options (crib_upstream_get_config (target->upstream),
                                                    target->settings->agent_dir, nullptr);
  if (target->options != nullptr)
    g_clear_error (error);
  return target->options != nullptr;
}

static int
run_logout_command (CribCli *cli)
{
  if (!crib_cli_parse_arguments (cli, nullptr, 1, 1))
    return CRIB_EXIT_USAGE;

  g_auto (Target) target = create_target (cli);
  g_autoptr (GError) error = nullptr;
  g_autoptr (GError) revocation_error = nullptr;
  bool had_tokens = false;
  bool is_resolved = resolve_logout_target (&target, &error);

  close_gateway (&target);
  if (!is_resolved
      || !crib_logout_run (target.options, target.redactor, &had_tokens, &revocation_error, &error))
    return print_failure (&target, "log out of", error);
  if (revocation_error != nullptr)
    print_failure (&target, "revoke the deleted tokens of", revocation_error);

  g_autoptr (GString) json = crib_json_new_object ();
  crib_json_write_string (json, "server", target.name);
  crib_json_write_boolean (json, "was_logged_in", had_tokens);
  if (cli->json)
    crib_cli_print_json (crib_json_end_object (json));
  else
    crib_cli_print_line (had_tokens ? "Logged out of \"%s\"." : "You were not logged in to \"%s\".",
                         target.name);
  return CRIB_EXIT_SUCCESS;
}

const CribCommand crib_command_server_login = { "server login", "NAME [--no-browser]",
                                                "Log in to an HTTP server with OAuth",
                                                run_login_command };

const CribCommand crib_command_server_logout = { "server logout", "NAME",
                                                 "Delete and revoke a server's tokens",
                                                 run_logout_command };

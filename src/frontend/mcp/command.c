/* command.c: `toolcrib mcp`. */
#include "frontend/cli/cli.h"

#include "base/error.h"
#include "base/json-writer.h"
#include "config/secrets.h"
#include "frontend/mcp/endpoint.h"
#include "frontend/mcp/handle-table.h"

#include <glib-unix.h>
#include <stdio.h>

#define TOKEN_VARIABLE "TOOLCRIB_TOKEN"

constexpr gsize STDIO_CELL_ID_LENGTH = 8; /* with one client, an id need not be unguessable */
constexpr guint DRAIN_POLL_INTERVAL_MS = 50;

typedef struct
{
  char *address;
  char *token_file;
  GStrv allowed_hosts;
  GStrv direct;
  gboolean project_tools;
  int client_timeout_s;
  int idle_timeout_s;
  int drain_timeout_s;
} Options;

static void
options_clear (Options *options)
{
  g_free (options->address);
  g_free (options->token_file);
  g_strfreev (options->allowed_hosts);
  g_strfreev (options->direct);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Options, options_clear)

static bool
parse_options (CribCli *cli, Options *options)
{
  const GOptionEntry entries[] = {
    { "http", 0, 0, G_OPTION_ARG_STRING, &options->address,
      "Serve HTTP on PORT of loopback, or on HOST:PORT; port 0 takes a free one", "ADDR" },
    { "token-file", 0, 0, G_OPTION_ARG_FILENAME, &options->token_file,
      "Bearer tokens for HTTP, a client a line (also: $" TOKEN_VARIABLE ")", "FILE" },
    { "allow-host", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->allowed_hosts,
      "Another name to accept in Host and Origin; repeatable", "NAME" },
    { "direct", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->direct,
      "Also list matching upstream tools under their own names; repeatable", "GLOB" },
    { "project-tools", 0, 0, G_OPTION_ARG_NONE, &options->project_tools,
      "Serve the project's definitions too, if it is trusted", nullptr },
    { "client-timeout", 0, 0, G_OPTION_ARG_INT, &options->client_timeout_s,
      "How long the client waits for a reply; cells yield before that (default: 60)", "SECONDS" },
    { "idle-timeout", 0, 0, G_OPTION_ARG_INT, &options->idle_timeout_s,
      "How long an unused context or HTTP session is kept (default: 21600)", "SECONDS" },
    { "drain-timeout", 0, 0, G_OPTION_ARG_INT, &options->drain_timeout_s,
      "How long an HTTP server finishes its cells after SIGTERM (default: 30)", "SECONDS" },
    G_OPTION_ENTRY_NULL,
  };

  if (!crib_cli_parse_arguments (cli, entries, 0, 0))
    return false;
  if (options->address == nullptr
      && (options->token_file != nullptr || options->allowed_hosts != nullptr))
    return !crib_cli_print_usage_error (cli, "--token-file and --allow-host need --http");
  if (MIN (options->client_timeout_s, options->idle_timeout_s) < 1
      || MAX (options->client_timeout_s, options->idle_timeout_s) > 1000000)
    return !crib_cli_print_usage_error (cli, "a timeout is from 1 to 1000000 seconds");
  if (options->drain_timeout_s < 0)
    return !crib_cli_print_usage_error (cli, "--drain-timeout cannot be negative");
  return true;
}

/* Erases the variable, so that child processes can neither inherit it nor read /proc/PID/environ.
 */
static GBytes *
take_token_variable (void)
{
  char *value = getenv (TOKEN_VARIABLE);
  CribSpan span = crib_span (value != nullptr ? value : "");
  GBytes *token = g_bytes_new (span.data, span.length);

  if (value != nullptr)
    memset (value, 0, span.length);
  g_unsetenv (TOKEN_VARIABLE);
  return token;
}

static bool
load_tokens (CribAccess *access, GBytes *variable, const char *path, GError **error)
{
  char *contents = nullptr;
  gsize length = 0;

  if (path != nullptr && !g_file_get_contents (path, &contents, &length, error))
    return false;

  g_autoptr (GBytes) file = g_bytes_new_take (contents, length);
  if (!crib_access_add_tokens (access, variable, TOKEN_VARIABLE, error)
      || !crib_access_add_tokens (access, file, path, error))
    return false;
  return access->digests->len > 0
         || crib_set_error_invalid (
           error, "--http needs a token. Set " TOKEN_VARIABLE
                  ", for instance to the output of `openssl rand -hex 32`, or give "
                  "--token-file a file with a token on each line");
}

static CribService *
create_service (CribCli *cli, const Options *options)
{
  CribRuntimeOptions runtime = crib_cli_get_runtime_options (cli);
  CribServiceOptions service = {
    .direct_globs = (const char *const *) options->direct,
    .max_yield_ms = options->client_timeout_s * (gint64) 1000 * 5 / 6,
    .idle_timeout_s = (guint) options->idle_timeout_s,
    .cell_id_length = options->address != nullptr ? CRIB_HANDLE_LENGTH : STDIO_CELL_ID_LENGTH,
  };

  runtime.expected_cells = CRIB_CELLS_MANY;
  runtime.commands.trust = options->project_tools ? CRIB_PROJECT_UNDECIDED : CRIB_PROJECT_EXCLUDED;
  return crib_service_new (&service, runtime);
}

static CribEndpoint *
open_http_endpoint (CribCli *cli, CribService *service, const CribAccess *access)
{
  g_autoptr (GError) error = nullptr;
  g_autofree char *url = nullptr;

  for (guint i = 0; i < access->tokens->len; i++)
    crib_secrets_scan_value (crib_runtime_get_redactor (crib_service_get_runtime (service)),
                             TOKEN_VARIABLE, access->tokens->pdata[i]);

  CribEndpoint *endpoint = crib_http_endpoint_new (service, access, &url, &error);

  if (endpoint == nullptr)
    crib_cli_print_error ("cannot serve HTTP: %s", error->message);
  else if (cli->json)
    {
      g_autoptr (GString) out = crib_json_new_object ();

      crib_json_write_string (out, "url", url);
      crib_cli_print_line ("%s", crib_json_end_object (out)->str);
    }
  else
    fprintf (stderr, "toolcrib: serving MCP at %s\n", url);
  fflush (stdout);
  return endpoint;
}

static gboolean
on_signal (gpointer loop)
{
  g_main_loop_quit (loop);
  return G_SOURCE_CONTINUE;
}

typedef struct
{
  GMainLoop *loop;
  CribEndpoint *endpoint;
  int timeout_s;
  gint64 deadline;
  guint timer;
} Drain;

static gboolean
poll_drain (gpointer data)
{
  Drain *drain = data;

  if (drain->endpoint->drain (drain->endpoint) || g_get_monotonic_time () >= drain->deadline)
    g_main_loop_quit (drain->loop);
  return G_SOURCE_CONTINUE;
}

static gboolean
on_sigterm (gpointer data)
{
  Drain *drain = data;

  if (drain->timer != 0 || drain->endpoint == nullptr || drain->endpoint->drain == nullptr)
    return on_signal (drain->loop);
  drain->deadline = g_get_monotonic_time () + drain->timeout_s * G_TIME_SPAN_SECOND;
  drain->timer = g_timeout_add (DRAIN_POLL_INTERVAL_MS, poll_drain, drain);
  return poll_drain (drain);
}

/* Without @access, serves stdio. */
static int
run_server (CribCli *cli, const Options *options, const CribAccess *access)
{
  g_autoptr (GMainLoop) loop = g_main_loop_new (nullptr, false);
  CribService *service = create_service (cli, options);
  Drain drain = { loop, .timeout_s = options->drain_timeout_s };
  guint sigterm_source = g_unix_signal_add (SIGTERM, on_sigterm, &drain);
  guint sigint_source = g_unix_signal_add (SIGINT, on_signal, loop);
  CribEndpoint *endpoint = access != nullptr ? open_http_endpoint (cli, service, access)
                                             : crib_stdio_endpoint_new (service, loop);

  if (endpoint != nullptr)
    {
      drain.endpoint = endpoint;
      g_main_loop_run (loop);
      drain.endpoint = nullptr;
      g_clear_handle_id (&drain.timer, g_source_remove);
      endpoint->free (endpoint);
    }
  crib_service_free (service);
  g_source_remove (sigterm_source);
  g_source_remove (sigint_source);
  return endpoint != nullptr ? CRIB_EXIT_SUCCESS : CRIB_EXIT_FAILURE;
}

static int
run_mcp_command (CribCli *cli)
{
  g_auto (Options) options = { .client_timeout_s = 60,
                               .idle_timeout_s = 6 * 60 * 60,
                               .drain_timeout_s = 30 };
  g_autoptr (GBytes) token = take_token_variable ();
  g_autoptr (GError) error = nullptr;

  if (!parse_options (cli, &options))
    return CRIB_EXIT_USAGE;
  if (options.address == nullptr)
    return run_server (cli, &options, nullptr);

  g_autoptr (CribAccess) access = crib_access_new (options.address, options.allowed_hosts, &error);
  if (access == nullptr || !load_tokens (access, token, options.token_file, &error))
    return crib_cli_print_usage_error (cli, "%s", error->message);
  return run_server (cli, &options, access);
}

const CribCommand crib_command_mcp = {
  "mcp",
  "[--http ADDR] [--direct GLOB] [--project-tools]",
  "Serve exec, wait and tool_search to any agent over MCP",
  run_mcp_command,
};

#include "source/mcp/value-commands.h"

#include "config/variables.h"
#include "os/subprocess.h"
#include "source/mcp/workspace-variable.h"

constexpr gint64 COMMAND_TIMEOUT_MS = 10'000;
constexpr gsize MAX_COMMAND_OUTPUT_BYTES = 100 * 1024;

struct CribValueCommands
{
  const CribServerConfig *config;
  const CribGatewayContext *context;
  CribValueCommandsFunc on_ended;
  gpointer data;

  guint start_timer;
  CribSubprocess *process;
  const char *key;     /* the header or variable that `process` provides */
  GHashTable *outputs; /* by key */
};

static GHashTable *
create_outputs (void)
{
  return g_hash_table_new_full (g_str_hash, g_str_equal, nullptr, g_free);
}

bool
crib_value_commands_are_needed (const CribServerConfig *config)
{
  g_autoptr (GHashTable) outputs = create_outputs ();
  const char *key;

  return crib_resolved_config_find_command (crib_server_config_get_endpoint (config), outputs, &key)
         != nullptr;
}

void
crib_value_commands_cancel (CribValueCommands *self)
{
  g_clear_handle_id (&self->start_timer, g_source_remove);
  g_clear_pointer (&self->process, crib_subprocess_stop);
  g_hash_table_unref (self->outputs);
  g_free (self);
}

/* @failure is nullptr on success. The message quotes no output, which could be a secret. */
static void
finish_commands (CribValueCommands *self, const char *failure)
{
  g_autofree char *message = nullptr;

  if (failure != nullptr)
    message = g_strdup_printf (
      "MCP server \"%s\" has no \"%s\": its command %s. Try it in a shell; it is in %s.",
      crib_server_config_get_name (self->config), self->key, failure,
      crib_server_config_get_path (self->config));
  self->on_ended (failure == nullptr ? self->outputs : nullptr, message, self->data);
  crib_value_commands_cancel (self);
}

/* Claude Code's two variables let one `headersHelper` serve several servers. */
static GStrv
dup_environment (const CribValueCommands *self, const char *command)
{
  g_autofree char *workspace = crib_workspace_variable_dup (self->config, self->context);
  const char *unexpanded = crib_server_config_get_endpoint (self->config)->url;
  g_autofree char *url =
    unexpanded != nullptr
      ? crib_variables_expand_url (unexpanded, workspace, self->context->redactor, nullptr)
      : nullptr;
  GStrv envp = g_environ_unsetenv (g_get_environ (), "TOOLCRIB_TOKEN");

  envp = g_environ_setenv (envp, "CLAUDE_CODE_MCP_SERVER_NAME",
                           crib_server_config_get_name (self->config), true);
  envp = g_environ_setenv (envp, "CLAUDE_CODE_MCP_SERVER_URL", url ?: "", true);
  return crib_variables_export_referenced (envp, command, workspace);
}

static void start_next_command (gpointer data);

static void
on_command_ended (const CribSubprocessResult *result, gpointer data)
{
  CribValueCommands *self = data;
  char *output = g_strstrip (crib_span_dup (crib_span_from_bytes (result->out)));
  const char *failure = result->how == CRIB_SUBPROCESS_TIMED_OUT    ? "took more than 10 s"
                        : result->how == CRIB_SUBPROCESS_OVERFLOWED ? "printed too much"
                        : result->status != 0                       ? "failed"
                        : output[0] == '\0'                         ? "printed nothing"
                                                                    : nullptr;

  self->process = nullptr;
  g_hash_table_insert (self->outputs, (char *) self->key, output);
  if (failure != nullptr)
    finish_commands (self, failure);
  else
    start_next_command (self);
}

/* Stderr is discarded, so it has no effect on the limit. */
static void
start_next_command (gpointer data)
{
  CribValueCommands *self = data;
  const char *command = crib_resolved_config_find_command (
    crib_server_config_get_endpoint (self->config), self->outputs, &self->key);

  self->start_timer = 0;
  if (command == nullptr)
    {
      finish_commands (self, nullptr);
      return;
    }

  g_autofree char *script = g_strconcat ("exec 2>/dev/null; ", command, nullptr);
  g_auto (GStrv) envp = dup_environment (self, command);
  CribSubprocessOptions options = {
    .argv = (const char *[]){ "/bin/sh", "-c", script, nullptr },
    .envp = (const char *const *) envp,
    .cwd = self->context->cwd,
    .max_output_bytes = MAX_COMMAND_OUTPUT_BYTES,
    .timeout_ms = COMMAND_TIMEOUT_MS,
  };

  self->process = crib_subprocess_start (&options, on_command_ended, self, nullptr);
  if (self->process == nullptr)
    finish_commands (self, "could not be started");
}

CribValueCommands *
crib_value_commands_start (const CribServerConfig *config,
                           const CribGatewayContext *context,
                           CribValueCommandsFunc on_ended,
                           gpointer data)
{
  CribValueCommands *self = g_new (CribValueCommands, 1);

  *self = (CribValueCommands){ config, context, on_ended, data, .outputs = create_outputs () };
  self->start_timer = g_timeout_add_once (0, start_next_command, self);
  return self;
}

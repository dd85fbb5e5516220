#include "source/mcp/server-connection.h"

#include "base/json-span.h"
#include "base/redact.h"
#include "base/utf8.h"
#include "mcp/client/transport-http.h"
#include "mcp/client/transport-sse.h"
#include "mcp/client/transport-stdio.h"
#include "mcp/protocol/revision.h"
#include "mcp/shared/environment.h"
#include "mcp/shared/transport-shared.h"
#include "source/mcp/workspace.h"

constexpr gsize MAX_MESSAGE_UTF16_LENGTH = 2000;

/* The holder enforces the entry's timeout. The session's expires only if the holder is stalled. */
constexpr guint HOLDER_TIMEOUT_MARGIN_MS = 2000;

struct CribServerConnection
{
  const char *name, *config_path;
  const CribResolvedConfig *resolved;
  const CribGatewayContext *context;
  CribMcpClient *client;
  CribAuthorizer *authorizer; /* nullptr if OAuth does not apply */
  guint running_call_count;
  gint64 last_call_time;
  bool has_auth_error;
};

typedef struct
{
  CribServerConnection *connection;
  CribCall *call;
  CribMcpRequest *request;
  CribCallRetryFunc on_outdated;
} ForwardedCall;

static bool
has_command_line (const CribResolvedConfig *resolved)
{
  return resolved->argv != nullptr && strchr (resolved->argv[0], ' ') != nullptr
         && !g_file_test (resolved->argv[0], G_FILE_TEST_EXISTS);
}

static void
append_remedy (GString *out, const CribServerConnection *connection, const CribMcpResponse *failure)
{
  const char *config = connection->config_path, *cwd = connection->resolved->cwd;

  if (failure->code == CRIB_MCP_ERROR_UNAUTHORIZED && connection->resolved->oauth != nullptr)
    g_string_append_printf (out, " It requires a login%s: the user must run `%s`.",
                            failure->http_status == 403 ? " with more permissions" : "",
                            connection->resolved->oauth->login_command);
  else if (failure->code == CRIB_MCP_ERROR_UNAUTHORIZED)
    g_string_append_printf (out, " It rejected the Authorization header: check the token in %s.",
                            config);
  else if (failure->http_status / 100 == 3)
    g_string_append_printf (
      out, " A redirect to another origin or method is refused: put the final \"url\" in %s.",
      config);
  else if (failure->code == CRIB_MCP_ERROR_TOO_LARGE)
    g_string_append_printf (
      out, " The limit is %zu MB: request less data, or raise tool_result_mb in toolcrib.toml.",
      connection->context->max_message_bytes >> 20);
  else if (failure->code == CRIB_MCP_ERROR_HEADER_MISMATCH)
    g_string_append (out, " It also rejected the headers after its tools were listed again: check "
                          "that no proxy removes the Mcp-* headers.");
  else if (failure->code == CRIB_MCP_ERROR_TIMEOUT)
    g_string_append_printf (out, " If it needs longer, raise its \"timeout\" in %s.", config);
  else if (cwd != nullptr && !g_file_test (cwd, G_FILE_TEST_IS_DIR))
    g_string_append_printf (out, " Its \"cwd\" in %s is not a directory: %s.", config, cwd);
  else if (failure->code == CRIB_MCP_ERROR_NOT_SENT && has_command_line (connection->resolved))
    g_string_append_printf (
      out,
      " Its \"command\" in %s must be only the program: move the arguments to \"args\", as in \"command\": \"npx\", \"args\": [\"-y\", \"PACKAGE\"].",
      config);
  else if (failure->code == CRIB_MCP_ERROR_NOT_SENT)
    g_string_append_printf (out, " Check its entry in %s.", config);
}

char *
crib_server_message_sanitize (const char *message, const CribRedactor *redactor)
{
  g_autofree char *valid = g_utf8_make_valid (message, -1);
  g_autofree char *redacted = crib_redact_string (redactor, valid, CRIB_SECRET_POSSIBLE);
  GString *line = g_string_new (nullptr);

  crib_utf8_append_preview (line, crib_span (redacted), MAX_MESSAGE_UTF16_LENGTH);
  return g_string_free (line, false);
}

char *
crib_server_connection_handle_error (CribServerConnection *connection,
                                     const CribMcpResponse *failure)
{
  g_autofree char *message =
    crib_server_message_sanitize (failure->message, connection->context->redactor);
  GString *out = g_string_new (nullptr);

  connection->has_auth_error |= failure->code == CRIB_MCP_ERROR_UNAUTHORIZED;
  g_string_printf (out, "MCP server \"%s\" %s%s", connection->name, message,
                   g_str_has_suffix (message, ".") ? "" : ".");
  append_remedy (out, connection, failure);
  return g_string_free (out, false);
}

/* Closes and frees @object, and returns it in valid UTF-8. */
static GBytes *
close_object (GString *object)
{
  g_autoptr (GBytes) json = g_string_free_to_bytes (crib_json_end_object (object));

  return crib_utf8_make_valid (json);
}

/* The same with secrets redacted, for progress and forms, which go to the user and not to a cell.
 */
static GBytes *
close_and_redact_object (const CribServerConnection *connection, GString *object)
{
  g_autoptr (GBytes) json = close_object (object);
  GString *redacted = g_string_new (nullptr);

  crib_redact_append_json (redacted, connection->context->redactor, crib_span_from_bytes (json),
                           CRIB_SECRET_LIKELY);
  return g_string_free_to_bytes (redacted);
}

/* Returns the `code` and `data` of the JSON-RPC @error, which become properties of the script's
 * Error.
 */
static GBytes *
dup_details (CribSpan error)
{
  GString *details = crib_json_new_object ();

  crib_json_write_raw (details, "code", crib_json_span_get_member (error, "code"));
  crib_json_write_raw (details, "data", crib_json_span_get_member (error, "data"));
  return close_object (details);
}

static CribValue
convert_failure (CribServerConnection *connection, const CribMcpResponse *response)
{
  g_autofree char *message = crib_server_connection_handle_error (connection, response);
  const char *execution_note = "";

  if (response->code == CRIB_MCP_ERROR_NOT_SENT || response->code == CRIB_MCP_ERROR_SESSION_EXPIRED
      || response->code == CRIB_MCP_ERROR_HEADER_MISMATCH
      || (response->code == CRIB_MCP_ERROR_REJECTED && response->http_status == 429))
    execution_note = " The call did not run.";
  else if (response->code >= CRIB_MCP_ERROR_TOO_LARGE || response->http_status >= 500)
    execution_note = " The call may have run, so it was not repeated.";

  CribValue failure = crib_value_new_error ("%s%s", message, execution_note);
  if (response->rpc_error.data != nullptr)
    failure.details = dup_details (response->rpc_error);
  return failure;
}

/* Like Pi, removes the protocol's own members, and adds `content` if it is missing. */
static CribValue
convert_result (CribServerConnection *connection, CribSpan result)
{
  GString *json = crib_json_new_object ();
  CribJsonSpanIter iter = crib_json_span_iterate (result);
  bool has_content = false;

  for (CribSpan key, value; crib_json_span_next (&iter, &key, &value);)
    {
      bool is_content = crib_json_span_equals_string (key, "content");

      if (is_content && crib_json_span_get_type (value) != CRIB_JSON_ARRAY)
        {
          g_string_free (json, true);
          return convert_failure (
            connection,
            &(CribMcpResponse){ CRIB_MCP_ERROR_INTERRUPTED,
                                .message = "sent a result whose content is not an array" });
        }
      has_content |= is_content;
      if (!crib_json_span_equals_string (key, "_meta")
          && !crib_json_span_equals_string (key, "resultType"))
        crib_json_copy_member (json, key, value);
    }
  if (!has_content)
    crib_json_write_raw (json, "content", crib_span ("[]"));
  return (CribValue){ CRIB_VALUE_JSON, close_object (json) };
}

/* Removes the members that concern only the connection to the server. */
static CribValue
convert_plain_result (CribSpan result)
{
  static const char *const omitted[] = { "_meta", "resultType", "ttlMs", "cacheScope", nullptr };
  GString *json = crib_json_new_object ();

  crib_json_copy_members (json, result, omitted);
  return (CribValue){ CRIB_VALUE_JSON, close_object (json) };
}

static void
record_call_end (CribServerConnection *connection)
{
  connection->running_call_count--;
  connection->last_call_time = g_get_monotonic_time ();
}

static void
on_response (const CribMcpResponse *response, gpointer data)
{
  g_autofree ForwardedCall *forwarded = data;
  CribServerConnection *connection = forwarded->connection;

  record_call_end (connection);
  if (response->code == CRIB_MCP_ERROR_HEADER_MISMATCH && forwarded->on_outdated != nullptr)
    {
      forwarded->on_outdated (forwarded->call,
                              crib_mcp_client_get_options (connection->client)->data);
      return;
    }

  g_auto (CribValue) result = response->code != CRIB_MCP_OK ? convert_failure (connection, response)
                              : crib_call_get_tool (forwarded->call)->returns_mcp_result
                                ? convert_result (connection, response->result)
                                : convert_plain_result (response->result);
  crib_call_finish (forwarded->call, &result);
}

static void
on_cancel (gpointer data)
{
  g_autofree ForwardedCall *forwarded = data;

  record_call_end (forwarded->connection);
  crib_mcp_request_cancel (forwarded->request);
}

static void
on_progress (CribSpan params, gpointer data)
{
  ForwardedCall *forwarded = data;
  CribSpan members[3];

  crib_json_span_get_members (params, (const char *[]){ "progress", "total", "message", nullptr },
                              members);
  if (crib_json_span_get_type (members[0]) != CRIB_JSON_NUMBER)
    return;

  GString *progress = crib_json_new_object ();
  crib_json_write_raw (progress, "progress", members[0]);
  if (crib_json_span_get_type (members[1]) == CRIB_JSON_NUMBER)
    crib_json_write_raw (progress, "total", members[1]);
  if (crib_json_span_get_type (members[2]) == CRIB_JSON_STRING)
    crib_json_write_raw (progress, "message", members[2]);

  g_autoptr (GBytes) redacted = close_and_redact_object (forwarded->connection, progress);
  crib_call_report_progress (forwarded->call, crib_span_from_bytes (redacted));
}

static void
on_prompt_response (CribPromptResponse response, CribSpan content, gpointer elicitation)
{
  static const char *const actions[] = {
    [CRIB_PROMPT_ACCEPTED] = "accept",
    [CRIB_PROMPT_DECLINED] = "decline",
    [CRIB_PROMPT_UNANSWERED] = "cancel",
  };

  /* A form's default value may have been redacted. Do not submit the placeholder as its value. */
  if (crib_redact_contains_mark (content))
    crib_mcp_elicitation_respond (elicitation, actions[CRIB_PROMPT_UNANSWERED], CRIB_SPAN_NONE);
  else
    crib_mcp_elicitation_respond (elicitation, actions[response], content);
}

/* Adds `inputKey` to the form, so that a modern client receives it under the server's own key. */
static void
on_elicitation (CribMcpElicitation *elicitation, const char *key, CribSpan params, gpointer data)
{
  ForwardedCall *forwarded = data;
  GString *form = crib_json_new_object ();

  crib_json_write_string (form, "inputKey", key);
  crib_json_copy_members (form, params, (const char *[]){ "_meta", "inputKey", nullptr });

  g_autoptr (GBytes) redacted = close_and_redact_object (forwarded->connection, form);
  g_autofree char *server_message = crib_json_span_dup_string (
    crib_json_span_get_member (crib_span_from_bytes (redacted), "message"));
  g_autofree char *message =
    g_strdup_printf ("MCP server \"%s\" asks: %s", forwarded->connection->name,
                     server_message != nullptr ? server_message : "");
  crib_call_prompt_user (forwarded->call, message, crib_span_from_bytes (redacted),
                         on_prompt_response, elicitation);
}

/* Returns the arguments as a JSON object, which the CLI passes as text; absent for other input. */
static CribSpan
get_arguments (const CribValue *input)
{
  CribSpan json = crib_value_get_span (input);

  if (json.length == 0 || (input->kind == CRIB_VALUE_JSON && crib_span_equals (json, "null")))
    return crib_span ("{}");
  if (crib_json_span_get_type (json) != CRIB_JSON_OBJECT || !crib_json_span_is_valid (json))
    return CRIB_SPAN_NONE;
  return json;
}

static void
on_elicitations_withdrawn (gpointer data)
{
  crib_call_withdraw_prompts (((ForwardedCall *) data)->call);
}

static const CribMcpRequestHandler handler = { on_response, on_progress, on_elicitation,
                                               on_elicitations_withdrawn };

/* The caller sets its `request`. */
static ForwardedCall *
forwarded_call_new (CribServerConnection *connection, CribCall *call)
{
  ForwardedCall *forwarded = g_new (ForwardedCall, 1);

  *forwarded = (ForwardedCall){ connection, call };
  connection->running_call_count++;
  crib_call_set_cancel_handler (call, on_cancel, forwarded);
  return forwarded;
}

void
crib_server_connection_send_request (CribServerConnection *connection,
                                     CribCall *call,
                                     const char *method)
{
  ForwardedCall *forwarded = forwarded_call_new (connection, call);

  forwarded->request = crib_mcp_client_send_owned_request (
    connection->client, method, crib_value_get_span (crib_call_get_input (call)),
    crib_call_get_owner (call), &handler, forwarded);
}

void
crib_server_connection_call_tool (CribServerConnection *connection,
                                  CribCall *call,
                                  const CribTool *tool,
                                  CribCallRetryFunc on_outdated)
{
  CribSpan execution = crib_json_span_get_member (crib_span (tool->definition), "execution");
  CribMcpCall outgoing = {
    .name = tool->original_name,
    .arguments = get_arguments (crib_call_get_input (call)),
    .schema = crib_span (tool->parameters),
    .owner = crib_call_get_owner (call),
    .requires_task = crib_json_span_equals_string (
      crib_json_span_get_member (execution, "taskSupport"), "required"),
  };

  if (outgoing.arguments.data == nullptr)
    {
      crib_call_reject (call, "%s takes one object of named arguments.", tool->name);
      return;
    }

  ForwardedCall *forwarded = forwarded_call_new (connection, call);
  forwarded->on_outdated = on_outdated;
  forwarded->request =
    crib_mcp_client_call_tool (connection->client, &outgoing, &handler, forwarded);
}

static CribTransport *
create_http_transport (const CribHttpTransportOptions *options, bool is_sse)
{
  CribTransport *transport =
    is_sse ? crib_transport_new_sse (options) : crib_transport_new_http (options);

  transport->fallback =
    is_sse ? crib_transport_new_http (options) : crib_transport_new_sse (options);
  return transport;
}

static CribTransport *
create_transport (const CribResolvedConfig *resolved,
                  bool is_sse,
                  CribAuthorizer *authorizer,
                  gsize max_message_bytes)
{
  if (resolved->url != nullptr)
    return create_http_transport (
      &(CribHttpTransportOptions){ resolved->url, (const char *const *) resolved->headers,
                                   max_message_bytes, authorizer },
      is_sse);
  return crib_transport_new_stdio (&(CribStdioTransportOptions){
    (const char *const *) resolved->argv, (const char *const *) resolved->envp, resolved->cwd,
    max_message_bytes });
}

/* Adapts @options to the holder. Sessions share a server only if they agree on everything that it
 * receives, so that none can act with the credentials or in the project of another.
 */
static CribTransport *
create_shared_transport (const CribServerEndpoint *endpoint,
                         const CribResolvedConfig *resolved,
                         CribMcpOptions *options)
{
  g_auto (GStrv) envp = crib_shared_environment_new (resolved->envp, endpoint->values);

  /* One agent's roots would apply to the calls of all, so the server gets the default roots. */
  g_autofree char *roots = crib_workspace_dup_roots (resolved, &(CribGatewayContext){});
  CribHolderSettings settings = {
    .argv = (const char **) resolved->argv,
    .envp = (const char **) envp,
    .cwd = resolved->cwd,
    .roots = roots,
    .revision = options->revision ?: "",
    .timeout_ms = options->timeout_ms,
    .startup_timeout_ms = options->startup_timeout_ms,
    .max_message_bytes = options->max_list_bytes,
  };

  /* The chain only limits recursion, and would separate equal entries of different files. */
  g_auto (GStrv) identity_envp = g_environ_unsetenv (g_strdupv (envp), CRIB_GATEWAY_CHAIN_VARIABLE);
  CribHolderSettings identity = settings;
  identity.envp = (const char **) identity_envp;

  options->revision = CRIB_MCP_LEGACY;
  options->startup_timeout_ms = options->startup_timeout_ms ?: options->timeout_ms;
  options->timeout_ms += HOLDER_TIMEOUT_MARGIN_MS;
  options->dup_roots = nullptr;
  return crib_transport_new_shared (&settings, &identity);
}

CribServerConnection *
crib_server_connection_new (const CribServerConfig *config,
                            const CribResolvedConfig *resolved,
                            const CribGatewayContext *context,
                            CribMcpOptions options)
{
  CribServerConnection *connection = g_new (CribServerConnection, 1);

  options.name = "toolcrib";
  options.version = CRIB_VERSION;
  options.revision = crib_server_config_get_endpoint (config)->revision;
  options.timeout_ms = crib_server_config_get_endpoint (config)->timeout_ms;
  options.startup_timeout_ms = crib_server_config_get_endpoint (config)->startup_timeout_ms;
  options.max_list_bytes = context->max_message_bytes;
  options.supports_elicitation = true;
  *connection = (CribServerConnection){ crib_server_config_get_name (config),
                                        crib_server_config_get_path (config), resolved, context };
  if (resolved->oauth != nullptr)
    connection->authorizer = crib_authorizer_new (resolved->oauth, context->redactor);

  CribTransport *transport =
    crib_server_config_get_endpoint (config)->is_shared
      ? create_shared_transport (crib_server_config_get_endpoint (config), resolved, &options)
      : create_transport (resolved, crib_server_config_get_endpoint (config)->is_sse,
                          connection->authorizer, context->max_message_bytes);
  connection->client = crib_mcp_client_new (transport, &options);
  return connection;
}

void
crib_server_connection_free (CribServerConnection *connection)
{
  g_assert (connection->running_call_count == 0);
  crib_mcp_client_free (connection->client);
  g_clear_pointer (&connection->authorizer, crib_authorizer_close);
  g_free (connection);
}

bool
crib_server_connection_is_idle (const CribServerConnection *connection)
{
  return connection->running_call_count == 0;
}

gint64
crib_server_connection_get_last_call_time (const CribServerConnection *connection)
{
  return connection->last_call_time;
}

CribMcpClient *
crib_server_connection_get_client (CribServerConnection *connection)
{
  return connection->client;
}

bool
crib_server_connection_take_auth_error (CribServerConnection *connection)
{
  if (connection->running_call_count > 0 || !connection->has_auth_error)
    return false;
  connection->has_auth_error = false;
  return true;
}

bool
crib_server_connection_take_new_login (CribServerConnection *connection)
{
  return connection->authorizer != nullptr
         && crib_authorizer_take_new_login (connection->authorizer);
}

#include "source/mcp/resolved-config.h"

#include "base/error.h"
#include "base/glob.h"
#include "base/path.h"
#include "config/env-file.h"
#include "config/secrets.h"
#include "config/variables.h"
#include "source/mcp/oauth-config.h"
#include "source/mcp/workspace-variable.h"

#include <unistd.h>

#define HEADERS_HELPER_KEY "headersHelper"

const char *
crib_resolved_config_find_command (const CribServerEndpoint *endpoint,
                                   GHashTable *outputs,
                                   const char **key)
{
  const char *secret_command = crib_oauth_config_get_secret_command (endpoint->oauth_entry);

  if (secret_command != nullptr && !g_hash_table_contains (outputs, CRIB_OAUTH_SECRET_KEY))
    {
      *key = CRIB_OAUTH_SECRET_KEY;
      return secret_command;
    }
  if (endpoint->headers_helper != nullptr && !g_hash_table_contains (outputs, HEADERS_HELPER_KEY))
    {
      *key = HEADERS_HELPER_KEY;
      return endpoint->headers_helper;
    }
  if (endpoint->values == nullptr)
    return nullptr;
  json_object_object_foreach (endpoint->values, name, value)
    if (json_object_get_string (value)[0] == '!' && !g_hash_table_contains (outputs, name))
      {
        *key = name;
        return json_object_get_string (value) + 1;
      }
  return nullptr;
}

static char *
expand_word (const char *text,
             const CribServerEndpoint *endpoint,
             const char *workspace,
             CribRedactor *redactor)
{
  g_autofree char *word = crib_variables_expand_word (text, endpoint->values, workspace, redactor);

  return crib_path_expand_home (word);
}

static bool
add_env_file (GStrvBuilder *pairs,
              const CribServerEndpoint *endpoint,
              const char *workspace,
              const CribGatewayContext *context,
              GError **error)
{
  g_autofree char *expanded =
    expand_word (endpoint->env_file, endpoint, workspace, context->redactor);
  g_autofree char *path = g_canonicalize_filename (expanded, context->cwd);
  g_autofree char *text = nullptr;
  g_auto (GStrv) variables = nullptr;
  gsize length;

  /* Opening a FIFO would block the event loop. */
  if (!g_file_test (path, G_FILE_TEST_IS_REGULAR))
    crib_set_error_invalid (error, "no such regular file");
  else if (g_file_get_contents (path, &text, &length, error))
    variables = crib_env_file_parse ((CribSpan){ text, length }, error);
  if (variables == nullptr)
    {
      g_prefix_error (error, "cannot read its \"envFile\" %s: ", path);
      return false;
    }
  for (char **pair = variables; *pair != nullptr; pair += 2)
    crib_secrets_scan_value (context->redactor, pair[0], pair[1]);
  g_strv_builder_addv (pairs, (const char **) variables);
  return true;
}

/* Returns the object that `headersHelper` printed as @output, with lowercase names. */
static json_object *
parse_helper_headers (const char *output, GError **error)
{
  g_autoptr (json_object) printed = crib_json_parse (crib_span (output), nullptr);
  g_autoptr (json_object) headers = json_object_new_object ();
  bool is_valid = json_object_is_type (printed, json_type_object);

  if (is_valid)
    {
      json_object_object_foreach (printed, name, value)
        {
          g_autofree char *lowercase = g_ascii_strdown (name, -1);

          is_valid &= json_object_is_type (value, json_type_string);
          json_object_object_add (headers, lowercase, json_object_get (value));
        }
    }
  if (is_valid)
    return g_steal_pointer (&headers);
  crib_set_error_invalid (error, "needs a \"headersHelper\" that prints a JSON object of strings");
  return nullptr;
}

/* Returns alternating names and values. `env` overrides `envFile` by following it. */
static GStrv
resolve_values (const CribServerEndpoint *endpoint,
                GHashTable *outputs,
                json_object *helper_headers,
                const char *workspace,
                const CribGatewayContext *context,
                GError **error)
{
  g_autoptr (GStrvBuilder) pairs = g_strv_builder_new ();
  CribRedactor *redactor = context->redactor;

  if (endpoint->env_file != nullptr && !add_env_file (pairs, endpoint, workspace, context, error))
    return nullptr;
  json_object_object_foreach (helper_headers, header, printed)
    {
      crib_secrets_add_if_token (redactor, json_object_get_string (printed));
      crib_secrets_scan_value (redactor, header, json_object_get_string (printed));
      g_strv_builder_add_many (pairs, header, json_object_get_string (printed), nullptr);
    }
  if (endpoint->values == nullptr)
    return g_strv_builder_end (pairs);
  json_object_object_foreach (endpoint->values, name, unresolved)
    {
      g_autofree char *lowercase = g_ascii_strdown (name, -1);

      if (json_object_object_get (helper_headers, lowercase) != nullptr)
        continue;

      const char *output = g_hash_table_lookup (outputs, name);
      g_autofree char *value =
        output != nullptr ? g_strdup (output)
                          : crib_variables_expand_value (name, json_object_get_string (unresolved),
                                                         workspace, redactor, error);

      if (value == nullptr)
        return nullptr;
      if (output != nullptr)
        crib_secrets_add_command_output (redactor, value);
      if (endpoint->url != nullptr)
        crib_secrets_add_if_token (redactor, g_strstrip (value));
      crib_secrets_scan_value (redactor, name, value);
      g_strv_builder_add_many (pairs, name, value, nullptr);
    }
  return g_strv_builder_end (pairs);
}

/* Searches the server's @path. posix_spawnp() and GLib can only search this process's PATH. */
static char *
find_program (const char *command, const char *path, const char *cwd)
{
  if (strchr (command, '/') != nullptr || path == nullptr
      || g_strcmp0 (path, g_getenv ("PATH")) == 0)
    return g_strdup (command);

  g_auto (GStrv) directories = g_strsplit (path, ":", -1);
  for (char **directory = directories; *directory != nullptr; directory++)
    {
      g_autofree char *absolute = g_canonicalize_filename (*directory, cwd);
      g_autofree char *program = g_build_filename (absolute, command, nullptr);

      if (g_file_test (program, G_FILE_TEST_IS_REGULAR) && access (program, X_OK) == 0)
        return g_steal_pointer (&program);
    }
  return g_strdup (command);
}

/* The last of @globs that matches @name decides. One that starts with `!` excludes. */
static bool
is_inherited (json_object *globs, const char *name)
{
  bool is_included = globs == nullptr;

  for (gsize i = 0; i < crib_json_get_array_length (globs); i++)
    {
      const char *glob = json_object_get_string (json_object_array_get_idx (globs, i));

      if (crib_glob_match (glob + (glob[0] == '!'), name))
        is_included = glob[0] != '!';
    }
  return is_included;
}

static GStrv
dup_environment (const CribServerEndpoint *endpoint,
                 char **values,
                 const CribGatewayContext *context)
{
  /* Do not expose the token that authenticates toolcrib's own clients. */
  GStrv envp = g_environ_unsetenv (g_get_environ (), "TOOLCRIB_TOKEN");
  g_autofree char *chain =
    g_strjoin (":", context->gateway_id, g_getenv (CRIB_GATEWAY_CHAIN_VARIABLE), nullptr);
  g_auto (GStrv) names = g_listenv ();

  for (GStrv name = names; *name != nullptr; name++)
    if (!is_inherited (endpoint->inherited_variables, *name))
      envp = g_environ_unsetenv (envp, *name);
  for (char **pair = values; *pair != nullptr; pair += 2)
    envp = g_environ_setenv (envp, pair[0], pair[1], true);
  return g_environ_setenv (envp, CRIB_GATEWAY_CHAIN_VARIABLE, chain, true);
}

/* A script for `sh -c` must expand its own variables, or their values would be parsed as code. */
static bool
is_shell_script_option (const char *program, const char *option)
{
  return g_str_has_suffix (program, "sh") && option[0] == '-' && g_str_has_suffix (option, "c");
}

static void
resolve_stdio_endpoint (CribResolvedConfig *resolved,
                        const CribServerEndpoint *endpoint,
                        char **values,
                        const CribGatewayContext *context)
{
  CribRedactor *redactor = context->redactor;
  g_autofree char *cwd = expand_word (endpoint->cwd != nullptr ? endpoint->cwd : ".", endpoint,
                                      resolved->workspace, redactor);
  g_autofree char *command =
    expand_word (endpoint->command, endpoint, resolved->workspace, redactor);
  gsize count = endpoint->args != nullptr ? json_object_array_length (endpoint->args) : 0;

  resolved->cwd = g_canonicalize_filename (cwd, context->cwd);
  resolved->envp = dup_environment (endpoint, values, context);

  resolved->argv = g_new0 (char *, count + 2);
  resolved->argv[0] =
    find_program (command, g_environ_getenv (resolved->envp, "PATH"), resolved->cwd);
  for (gsize i = 0; i < count; i++)
    {
      const char *unresolved =
        json_object_get_string (json_object_array_get_idx (endpoint->args, i));
      bool is_script = is_shell_script_option (command, resolved->argv[i]);
      char *argument = is_script
                         ? g_strdup (unresolved)
                         : expand_word (unresolved, endpoint, resolved->workspace, redactor);

      if (is_script)
        resolved->envp =
          crib_variables_export_referenced (resolved->envp, argument, resolved->workspace);
      resolved->argv[i + 1] = argument;
      crib_secrets_scan_argument (redactor, resolved->argv[i], argument);
    }
}

static char *
hash_strings (char **strings, char **more_strings)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);

  for (; *strings != nullptr; strings++)
    g_checksum_update (checksum, (const guchar *) *strings, (gssize) strlen (*strings) + 1);
  for (; *more_strings != nullptr; more_strings++)
    g_checksum_update (checksum, (const guchar *) *more_strings,
                       (gssize) strlen (*more_strings) + 1);
  return g_strdup (g_checksum_get_string (checksum));
}

CribResolvedConfig *
crib_resolved_config_new (const CribServerConfig *config,
                          GHashTable *outputs,
                          const CribGatewayContext *context,
                          GError **error)
{
  const CribServerEndpoint *endpoint = crib_server_config_get_endpoint (config);
  g_autoptr (CribResolvedConfig) resolved = g_new0 (CribResolvedConfig, 1);
  CribRedactor *redactor = context->redactor;

  resolved->workspace = crib_workspace_variable_dup (config, context);
  if (resolved->workspace == nullptr && crib_workspace_variable_is_used (config))
    {
      crib_set_error_invalid (error,
                              "needs ${workspaceFolder}, but the agent has named no root, and "
                              "toolcrib runs in %s and not in a project",
                              context->cwd);
      return nullptr;
    }

  g_autoptr (json_object) helper_headers =
    parse_helper_headers (g_hash_table_lookup (outputs, HEADERS_HELPER_KEY) ?: "{}", error);
  g_auto (GStrv) values =
    helper_headers != nullptr
      ? resolve_values (endpoint, outputs, helper_headers, resolved->workspace, context, error)
      : nullptr;
  if (values == nullptr)
    return nullptr;
  if (endpoint->url == nullptr)
    resolve_stdio_endpoint (resolved, endpoint, values, context);
  else
    {
      resolved->url =
        crib_variables_expand_url (endpoint->url, resolved->workspace, redactor, error);
      if (resolved->url == nullptr)
        return nullptr;
      crib_secrets_scan_value (redactor, "", resolved->url);
      resolved->headers = g_strdupv (values);
    }

  const char *name = crib_server_config_get_name (config);
  if (endpoint->oauth_entry != nullptr
      && json_object_object_get (helper_headers, "authorization") == nullptr)
    {
      resolved->oauth = crib_oauth_config_resolve (
        endpoint->oauth_entry, name, resolved->url,
        g_hash_table_lookup (outputs, CRIB_OAUTH_SECRET_KEY), context, error);
      if (resolved->oauth == nullptr)
        return nullptr;
    }
  resolved->values_hash = hash_strings (
    values, resolved->url != nullptr ? (char *[]){ resolved->url, nullptr } : resolved->argv);
  resolved->entry_hash =
    hash_strings ((char *[]){ context->gateway_id, (char *) name, (char *) endpoint->json,
                              endpoint->cwd != nullptr ? resolved->cwd : nullptr, nullptr },
                  (char *[]){ resolved->workspace, nullptr });
  return g_steal_pointer (&resolved);
}

void
crib_resolved_config_free (CribResolvedConfig *resolved)
{
  g_strfreev (resolved->argv);
  g_strfreev (resolved->envp);
  g_free (resolved->workspace);
  g_free (resolved->cwd);
  g_free (resolved->url);
  g_strfreev (resolved->headers);
  g_clear_pointer (&resolved->oauth, crib_oauth_options_unref);
  g_free (resolved->entry_hash);
  g_free (resolved->values_hash);
  g_free (resolved);
}

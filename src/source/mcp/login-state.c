#include "source/mcp/login-state.h"

#include "config/variables.h"
#include "mcp/client/oauth/store.h"
#include "source/mcp/workspace-variable.h"

static bool
has_usable_token (const CribCredentials *credentials)
{
  bool has_expired =
    credentials->expires_at_ms != 0 && credentials->expires_at_ms <= g_get_real_time () / 1000;

  return credentials->refresh_token != nullptr
         || (credentials->access_token != nullptr && !has_expired);
}

/* Returns nullptr if the entry has no URL, or one that needs an unset variable. */
static char *
dup_token_store_path (const CribServerConfig *config, const char *agent_dir, GError **error)
{
  const char *unexpanded = crib_server_config_get_url (config);
  g_autoptr (CribRedactor) redactor = crib_redactor_new ();
  g_autofree char *cwd = g_get_current_dir ();
  g_autofree char *workspace =
    crib_workspace_variable_dup (config, &(CribGatewayContext){ .cwd = cwd });
  g_autofree char *url = unexpanded != nullptr
                           ? crib_variables_expand_url (unexpanded, workspace, redactor, error)
                           : nullptr;

  return url != nullptr
           ? crib_token_store_dup_path (agent_dir, crib_server_config_get_name (config), url)
           : nullptr;
}

CribOAuthOptions *
crib_server_dup_logout_options (const CribServerConfig *config,
                                const char *agent_dir,
                                GError **error)
{
  g_autofree char *store = dup_token_store_path (config, agent_dir, error);

  if (store == nullptr || !g_file_test (store, G_FILE_TEST_IS_DIR))
    return nullptr;

  CribOAuthOptions *options = crib_oauth_options_new ();
  options->store = g_string_chunk_insert (options->strings, store);
  return options;
}

CribLoginState
crib_server_get_login_state (const CribServerConfig *config, const char *agent_dir)
{
  g_autofree char *store = dup_token_store_path (config, agent_dir, nullptr);

  if (store == nullptr)
    return CRIB_LOGIN_NONE;

  g_autoptr (CribCredentials) credentials = crib_token_store_load (store);
  g_auto (CribChallenge) challenge = {};
  bool has_challenge = crib_token_store_load_challenge (store, &challenge);

  if (has_usable_token (credentials))
    return crib_challenge_is_step_up (&challenge) ? CRIB_LOGIN_INSUFFICIENT_SCOPE
                                                  : CRIB_LOGIN_ACTIVE;
  return has_challenge || credentials->issuer != nullptr ? CRIB_LOGIN_REQUIRED : CRIB_LOGIN_NONE;
}

const char *
crib_login_state_to_string (CribLoginState state)
{
  static const char *const names[] = {
    [CRIB_LOGIN_NONE] = "none",
    [CRIB_LOGIN_REQUIRED] = "required",
    [CRIB_LOGIN_INSUFFICIENT_SCOPE] = "insufficient_scope",
    [CRIB_LOGIN_ACTIVE] = "active",
  };

  return names[state];
}

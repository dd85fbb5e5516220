#include "mcp/client/oauth/login.h"

#include "base/error.h"
#include "base/random-id.h"
#include "mcp/client/oauth/callback.h"
#include "mcp/client/oauth/redirect.h"
#include "mcp/client/oauth/registration.h"
#include "mcp/client/oauth/token.h"
#include "mcp/client/oauth/url.h"

#include <unistd.h>

#define DEFAULT_CALLBACK_URL "http://127.0.0.1/callback"

constexpr gsize STATE_LENGTH = 32;
constexpr gsize VERIFIER_LENGTH = 64;

struct CribLogin
{
  CribOAuthOptions *options;
  CribRedactor *redactor;
  CribOAuthDiscovery *discovery;
  CribCredentials *credentials;
  CribCallback *callback;
  char *state, *verifier;

  char *code; /* the redirect sets one of these two */
  GError *redirect_error;
};

static bool
has_scope (const char *scopes, const char *scope)
{
  g_auto (GStrv) names = g_strsplit (scopes ?: "", " ", -1);

  return g_strv_contains ((const char **) names, scope);
}

static void
add_scopes (GString *scopes, const char *additions)
{
  g_auto (GStrv) names = g_strsplit (additions ?: "", " ", -1);

  for (GStrv name = names; *name != nullptr; name++)
    if (**name != '\0' && !has_scope (scopes->str, *name))
      g_string_append_printf (scopes, "%s%s", scopes->len > 0 ? " " : "", *name);
}

static bool
includes_scopes (const char *scopes, const char *required)
{
  g_autoptr (GString) merged = g_string_new (scopes);

  add_scopes (merged, required);
  return g_str_equal (merged->str, scopes ?: "");
}

/* A configured scope is requested exactly, until the server asks for more. Without any scope,
 * `offline_access` would replace the authorization server's default.
 */
static char *
select_scope (const CribLogin *login, const CribChallenge *challenge, const char *previous_scope)
{
  const char *configured = login->options->scope;
  GString *scopes = g_string_new (nullptr);

  add_scopes (scopes, configured);
  if (configured == nullptr || crib_challenge_is_step_up (challenge))
    {
      add_scopes (scopes, previous_scope);
      add_scopes (scopes, challenge->scope);
    }
  if (scopes->len == 0)
    add_scopes (scopes, login->discovery->resource_scope);
  if (configured == nullptr && scopes->len > 0
      && crib_oauth_discovery_lists_value (login->discovery, "scopes_supported", "offline_access"))
    add_scopes (scopes, "offline_access");
  return g_string_free (scopes, scopes->len == 0);
}

static const GError *
on_redirect (const char *url, gpointer data)
{
  CribLogin *login = data;

  crib_login_submit_redirect (login, url);
  return login->redirect_error;
}

/* A registered client is valid only with its port, so that port is tried first. */
static bool
open_callback (CribLogin *login, const CribCredentials *reusable, GError **error)
{
  const char *url = login->options->callback_url ?: DEFAULT_CALLBACK_URL;
  guint16 port = login->options->callback_port;
  g_autoptr (GUri) registered =
    crib_url_parse (reusable != nullptr ? reusable->registered_redirect_uri : nullptr);

  if (registered != nullptr && port == 0)
    login->callback =
      crib_callback_open (url, (guint16) g_uri_get_port (registered), on_redirect, login, nullptr);
  if (login->callback == nullptr)
    login->callback = crib_callback_open (url, port, on_redirect, login, error);
  return login->callback != nullptr;
}

static bool
prepare_credentials (CribLogin *login,
                     const CribCredentials *stored,
                     const CribChallenge *challenge,
                     GError **error)
{
  const CribOAuthDiscovery *discovery = login->discovery;
  const char *configured_id = login->options->client_id;
  bool has_same_issuer = g_strcmp0 (stored->issuer, discovery->issuer) == 0;

  if (!has_same_issuer && configured_id != nullptr
      && g_strcmp0 (configured_id, stored->client_id) == 0)
    return crib_set_error_invalid (error,
                                   "its authorization server has changed from %s to %s, and "
                                   "\"oauth.clientId\" belongs to the former. If the client is "
                                   "valid for both, run `toolcrib server logout` first",
                                   stored->issuer, discovery->issuer);

  login->credentials = g_new (CribCredentials, 1);
  *login->credentials = (CribCredentials){
    .issuer = g_strdup (discovery->issuer),
    .token_endpoint = g_strdup (discovery->token_endpoint),
    .revocation_endpoint = g_strdup (discovery->revocation_endpoint),
    .resource = g_strdup (discovery->resource),
    .resource_metadata_url = g_strdup (discovery->resource_metadata_url),
    .scope = select_scope (login, challenge, has_same_issuer ? stored->scope : nullptr),
  };

  /* If the tokens are gone, the registration may have expired too, which only the browser shows. */
  bool is_reusable = has_same_issuer && stored->registered_redirect_uri != nullptr
                     && stored->access_token != nullptr
                     && includes_scopes (stored->scope, login->credentials->scope);
  const CribCredentials *reusable = is_reusable ? stored : nullptr;
  return open_callback (login, reusable, error)
         && crib_registration_select_client (
           login->credentials, login->options, discovery, reusable,
           crib_callback_get_redirect_uri (login->callback), error);
}

CribLogin *
crib_login_start (CribOAuthOptions *options, CribRedactor *redactor, GError **error)
{
  g_autoptr (CribLogin) login = g_new (CribLogin, 1);
  g_autoptr (CribCredentials) stored = crib_token_store_load (options->store);
  g_auto (CribChallenge) challenge = {};

  *login = (CribLogin){ crib_oauth_options_ref (options), redactor,
                        .state = crib_random_id_new (STATE_LENGTH),
                        .verifier = crib_random_id_new (VERIFIER_LENGTH) };
  crib_token_store_load_challenge (options->store, &challenge);
  login->discovery = crib_oauth_discovery_run (
    options, challenge.resource_metadata ?: stored->resource_metadata_url, stored->issuer, error);
  if (login->discovery == nullptr || !prepare_credentials (login, stored, &challenge, error))
    return nullptr;
  crib_credentials_add_secrets (login->credentials, redactor);
  return g_steal_pointer (&login);
}

void
crib_login_free (CribLogin *login)
{
  g_clear_pointer (&login->callback, crib_callback_free);
  g_clear_pointer (&login->credentials, crib_credentials_free);
  g_clear_pointer (&login->discovery, crib_oauth_discovery_free);
  crib_oauth_options_unref (login->options);
  g_clear_error (&login->redirect_error);
  g_free (login->state);
  g_free (login->verifier);
  g_free (login->code);
  g_free (login);
}

/* Returns the S256 challenge of RFC 7636: the SHA-256 of @verifier in base64url, unpadded. */
static char *
compute_code_challenge (const char *verifier)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);
  guint8 digest[32];
  gsize length = sizeof digest;

  g_checksum_update (checksum, (const guchar *) verifier, -1);
  g_checksum_get_digest (checksum, digest, &length);

  char *challenge = g_base64_encode (digest, length);
  challenge[strcspn (challenge, "=")] = '\0';
  return g_strdelimit (g_strdelimit (challenge, "+", '-'), "/", '_');
}

char *
crib_login_dup_authorization_url (const CribLogin *login)
{
  const char *endpoint = login->discovery->authorization_endpoint;
  const CribCredentials *credentials = login->credentials;
  g_autofree char *code_challenge = compute_code_challenge (login->verifier);
  g_autoptr (GString) query = g_string_new (login->options->authorization_query);

  /* OpenID Connect ignores `offline_access` without this prompt. */
  if (has_scope (credentials->scope, "offline_access")
      && !g_regex_match_simple ("(^|&)prompt=", query->str, 0, 0))
    crib_form_append (query, "prompt", "consent");
  crib_form_append (query, "response_type", "code");
  crib_form_append (query, "client_id", credentials->client_id);
  crib_form_append (query, "redirect_uri", crib_callback_get_redirect_uri (login->callback));
  crib_form_append (query, "state", login->state);
  crib_form_append (query, "code_challenge", code_challenge);
  crib_form_append (query, "code_challenge_method", "S256");
  crib_form_append (query, "scope", credentials->scope);
  crib_form_append (query, "resource", credentials->resource);
  return g_strconcat (endpoint, strchr (endpoint, '?') != nullptr ? "&" : "?", query->str, nullptr);
}

bool
crib_login_has_redirect (const CribLogin *login)
{
  return login->code != nullptr || login->redirect_error != nullptr;
}

void
crib_login_submit_redirect (CribLogin *login, const char *url)
{
  CribExpectedRedirect expected = {
    crib_callback_get_redirect_uri (login->callback),
    login->state,
    login->discovery->issuer,
    crib_oauth_discovery_has_flag (login->discovery,
                                   "authorization_response_iss_parameter_supported"),
  };

  if (!crib_login_has_redirect (login))
    login->code = crib_redirect_parse (url, &expected, &login->redirect_error);
}

static bool
exchange_code (CribLogin *login, GError **error)
{
  CribCredentials *credentials = login->credentials;
  g_autoptr (GString) form = g_string_new ("grant_type=authorization_code");
  guint status = 0;

  crib_redactor_add_secret (login->redactor, login->code, CRIB_SECRET_LIKELY);
  crib_form_append (form, "code", login->code);
  crib_form_append (form, "code_verifier", login->verifier);
  crib_form_append (form, "redirect_uri", crib_callback_get_redirect_uri (login->callback));
  crib_form_append (form, "resource", credentials->resource);

  g_auto (CribClientRequest) request =
    crib_client_request_new (login->options, credentials, credentials->token_endpoint, form->str);
  g_autoptr (GBytes) body =
    crib_http_fetch (&request.http, CRIB_OAUTH_MAX_RESPONSE_BYTES, &status, error);
  if (body == nullptr)
    g_prefix_error (error, "the token request failed: ");
  return body != nullptr
         && crib_token_apply_response (credentials, status, crib_span_from_bytes (body), error);
}

bool
crib_login_finish (CribLogin *login, GError **error)
{
  const char *store = login->options->store;

  g_assert (crib_login_has_redirect (login));
  if (login->redirect_error != nullptr)
    {
      g_propagate_error (error, g_error_copy (login->redirect_error));
      return false;
    }
  if (!exchange_code (login, error))
    return false;
  crib_credentials_add_secrets (login->credentials, login->redactor);

  int lock_fd = crib_token_store_lock (store, true, error);
  if (lock_fd < 0)
    return false;

  bool is_saved = crib_token_store_save (store, login->credentials, error);
  if (is_saved)
    crib_token_store_save_challenge (store, nullptr);
  close (lock_fd);
  return is_saved;
}

/* Revoking a refresh token also revokes the access tokens of its grant (RFC 7009, 2.1). */
static void
revoke_tokens (const CribOAuthOptions *options, const CribCredentials *credentials, GError **error)
{
  g_autoptr (GString) form = g_string_new (nullptr);
  guint status = 0;

  crib_form_append (form, "token", credentials->refresh_token ?: credentials->access_token);

  g_auto (CribClientRequest) request =
    crib_client_request_new (options, credentials, credentials->revocation_endpoint, form->str);
  g_autoptr (GBytes) body =
    crib_http_fetch (&request.http, CRIB_OAUTH_MAX_RESPONSE_BYTES, &status, error);
  g_autofree char *description = crib_oauth_describe_response (status, crib_span_from_bytes (body));
  if (body != nullptr && status >= 300)
    crib_set_error_failed (error, "the revocation endpoint %s", description);
}

bool
crib_logout_run (const CribOAuthOptions *options,
                 CribRedactor *redactor,
                 bool *had_tokens,
                 GError **revocation_error,
                 GError **error)
{
  int lock_fd = crib_token_store_lock (options->store, true, error);

  if (lock_fd < 0)
    return false;

  g_autoptr (CribCredentials) credentials = crib_token_store_load (options->store);
  bool is_cleared = crib_token_store_clear (options->store, error);
  close (lock_fd);
  crib_credentials_add_secrets (credentials, redactor);
  *had_tokens = credentials->access_token != nullptr;
  if (is_cleared && *had_tokens && credentials->revocation_endpoint != nullptr)
    revoke_tokens (options, credentials, revocation_error);
  return is_cleared;
}

#include "mcp/client/oauth/registration.h"

#include "base/error.h"
#include "base/json-writer.h"
#include "mcp/client/oauth/request.h"

#define AUTH_METHODS "token_endpoint_auth_methods_supported"
#define CLIENT_REMEDY "Register a client with the provider, and set \"oauth.clientId\""

/* Returns the method for a client that has a secret. RFC 8414 makes Basic the default. */
static const char *
select_secret_method (const CribOAuthDiscovery *discovery)
{
  return !crib_oauth_discovery_lists_value (discovery, AUTH_METHODS, "client_secret_basic")
             && crib_oauth_discovery_lists_value (discovery, AUTH_METHODS, "client_secret_post")
           ? "client_secret_post"
           : "client_secret_basic";
}

static bool
accepts_public_clients (const CribOAuthDiscovery *discovery)
{
  return !crib_oauth_discovery_has_list (discovery, AUTH_METHODS)
         || crib_oauth_discovery_lists_value (discovery, AUTH_METHODS, "none");
}

static GBytes *
post_registration (const CribOAuthOptions *options,
                   const CribOAuthDiscovery *discovery,
                   const char *redirect_uri,
                   const char *scope,
                   guint *status,
                   GError **error)
{
  static const char *const headers[] = { "Accept", "application/json", "Content-Type",
                                         "application/json", nullptr };
  const char *method =
    accepts_public_clients (discovery) ? "none" : select_secret_method (discovery);
  bool can_refresh =
    !crib_oauth_discovery_has_list (discovery, "grant_types_supported")
    || crib_oauth_discovery_lists_value (discovery, "grant_types_supported", "refresh_token");
  GString *json = crib_json_new_object ();

  crib_json_write_string (json, "client_name", options->client_name ?: "toolcrib");
  crib_json_write_string (json, "application_type", "native");
  crib_json_write_strings (json, "redirect_uris", (const char *[]){ redirect_uri, nullptr });
  crib_json_write_strings (json, "response_types", (const char *[]){ "code", nullptr });
  crib_json_write_strings (
    json, "grant_types",
    (const char *[]){ "authorization_code", can_refresh ? "refresh_token" : nullptr, nullptr });
  crib_json_write_string (json, "token_endpoint_auth_method", options->auth_method ?: method);
  crib_json_write_string (json, "scope", scope);

  g_autoptr (GBytes) body = g_string_free_to_bytes (crib_json_end_object (json));
  CribHttpRequest request =
    crib_oauth_prepare_request (discovery->registration_endpoint, headers, body);
  return crib_http_fetch (&request, CRIB_OAUTH_MAX_RESPONSE_BYTES, status, error);
}

static bool
register_client (CribCredentials *credentials,
                 const CribOAuthOptions *options,
                 const CribOAuthDiscovery *discovery,
                 const char *redirect_uri,
                 GError **error)
{
  guint status = 0;
  g_autoptr (GBytes) body =
    post_registration (options, discovery, redirect_uri, credentials->scope, &status, error);

  /* Some providers grant only registered scopes. Others refuse to register those of a resource. */
  if (body != nullptr && status == 400 && credentials->scope != nullptr)
    {
      g_bytes_unref (body);
      body = post_registration (options, discovery, redirect_uri, nullptr, &status, error);
    }
  if (body == nullptr)
    {
      g_prefix_error (error, "could not register a client: ");
      return false;
    }

  CribSpan json = crib_span_from_bytes (body);
  g_autofree char *description = crib_oauth_describe_response (status, json);
  credentials->client_id = crib_oauth_dup_member (json, "client_id");
  if (status >= 300 || credentials->client_id == nullptr)
    return crib_set_error_failed (error,
                                  "the registration endpoint %s. It may admit only some values of "
                                  "\"oauth.clientName\". " CLIENT_REMEDY,
                                  description);
  credentials->client_secret = crib_oauth_dup_member (json, "client_secret");
  credentials->registered_redirect_uri = g_strdup (redirect_uri);
  credentials->auth_method = g_strdup (options->auth_method)
                               ?: crib_oauth_dup_member (json, "token_endpoint_auth_method")
                               ?: g_strdup (select_secret_method (discovery));
  return true;
}

bool
crib_registration_select_client (CribCredentials *credentials,
                                 const CribOAuthOptions *options,
                                 const CribOAuthDiscovery *discovery,
                                 const CribCredentials *reusable,
                                 const char *redirect_uri,
                                 GError **error)
{
  bool can_use_document =
    options->client_metadata_url != nullptr && options->registration != CRIB_REGISTRATION_DYNAMIC
    && crib_oauth_discovery_has_flag (discovery, "client_id_metadata_document_supported");

  if (options->client_id != nullptr || can_use_document)
    {
      credentials->client_id = g_strdup (options->client_id ?: options->client_metadata_url);
      credentials->auth_method =
        g_strdup (options->auth_method ?: select_secret_method (discovery));
      return true;
    }
  if (options->registration == CRIB_REGISTRATION_METADATA_DOCUMENT)
    return crib_set_error_invalid (
      error, "\"oauth.clientRegistration\" is \"cimd\", but %s. Remove it to register a client",
      options->client_metadata_url == nullptr
        ? "there is no \"oauth.clientMetadataUrl\""
        : "the authorization server does not support metadata documents");
  if (reusable != nullptr && g_str_equal (reusable->registered_redirect_uri, redirect_uri))
    {
      credentials->client_id = g_strdup (reusable->client_id);
      credentials->client_secret = g_strdup (reusable->client_secret);
      credentials->auth_method = g_strdup (options->auth_method ?: reusable->auth_method);
      credentials->registered_redirect_uri = g_strdup (redirect_uri);
      return true;
    }
  if (discovery->registration_endpoint == nullptr)
    return crib_set_error_failed (error, "%s has no dynamic registration. " CLIENT_REMEDY,
                                  discovery->issuer);
  return register_client (credentials, options, discovery, redirect_uri, error);
}

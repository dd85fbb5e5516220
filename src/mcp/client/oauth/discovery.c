#include "mcp/client/oauth/discovery.h"

#include "base/error.h"
#include "base/json-span.h"
#include "base/utf8.h"
#include "mcp/client/oauth/request.h"
#include "mcp/client/oauth/url.h"

#define RESOURCE_PATH "/.well-known/oauth-protected-resource"
#define OAUTH_PATH "/.well-known/oauth-authorization-server"
#define OPENID_PATH "/.well-known/openid-configuration"

typedef struct
{
  const CribOAuthOptions *options;
  GUri *server;
  bool allows_loopback; /* a remote server must not direct requests to this machine */
  CribOAuthDiscovery *result;
} Discoverer;

static bool
check_url (const Discoverer *self, const char *name, const char *url, GError **error)
{
  if (crib_url_is_secure (url, self->allows_loopback))
    return true;
  return crib_set_error_invalid (error, "the %s \"%s\" is refused: it is not an https URL", name,
                                 url);
}

static void
add_candidate (GPtrArray *urls, GUri *origin, const char *prefix, const char *suffix)
{
  g_autofree char *path = g_strconcat (prefix, suffix, nullptr);
  g_autofree char *url = crib_url_dup_with_path (origin, path);

  if (!g_ptr_array_find_with_equal_func (urls, url, g_str_equal, nullptr))
    g_ptr_array_add (urls, g_steal_pointer (&url));
}

/* Returns the first JSON object among @urls that has @required_member, and sets @found_url. Returns
 * nullptr without an error if there is none. Many sites answer any path with a page or a redirect.
 */
static GBytes *
fetch_first_document (GPtrArray *urls,
                      const char *required_member,
                      char **found_url,
                      GError **error)
{
  g_autoptr (GError) response_error = nullptr;

  for (guint i = 0; i < urls->len; i++)
    {
      const char *url = urls->pdata[i];
      CribHttpRequest request = crib_oauth_prepare_request (
        url, (const char *[]){ "Accept", "application/json", nullptr }, nullptr);
      guint status = 0;
      g_autoptr (GBytes) body =
        crib_http_fetch (&request, CRIB_OAUTH_MAX_RESPONSE_BYTES, &status, error);

      if (body == nullptr)
        {
          g_prefix_error (error, "could not read the metadata at %s: ", url);
          return nullptr;
        }

      CribSpan json = crib_utf8_skip_bom (crib_span_from_bytes (body));
      if (status < 300 && crib_json_span_is_valid (json)
          && crib_json_span_get_member (json, required_member).data != nullptr)
        {
          *found_url = g_strdup (url);
          return g_bytes_new (json.data, json.length);
        }
      if (response_error == nullptr && (status / 100 == 3 || status == 429 || status >= 500))
        {
          g_autofree char *description = crib_oauth_describe_response (status, json);

          crib_set_error_failed (&response_error, "the metadata at %s %s", url, description);
        }
    }
  if (response_error != nullptr)
    g_propagate_error (error, g_steal_pointer (&response_error));
  return nullptr;
}

/* A resource covers the URLs at and below its path. */
static bool
covers_server (const char *resource, GUri *server)
{
  g_autoptr (GUri) uri = crib_url_parse (resource);

  if (uri == nullptr || !crib_url_has_same_origin (uri, server))
    return false;

  g_autofree char *prefix = crib_url_dup_trimmed_path (uri);
  const char *path = g_uri_get_path (server);
  return g_str_has_prefix (path, prefix) && strchr ("/", path[strlen (prefix)]) != nullptr;
}

static GStrv
dup_strings (CribSpan object, const char *name)
{
  g_autoptr (GStrvBuilder) strings = g_strv_builder_new ();
  CribJsonSpanIter iter = crib_json_span_iterate (crib_json_span_get_member (object, name));

  for (CribSpan element; crib_json_span_next (&iter, nullptr, &element);)
    {
      g_autofree char *string = crib_json_span_dup_string (element);

      if (string != nullptr)
        g_strv_builder_add (strings, string);
    }
  return g_strv_builder_end (strings);
}

static bool
read_resource_metadata (Discoverer *self,
                        CribSpan json,
                        const char *preferred_issuer,
                        GError **error)
{
  CribOAuthDiscovery *result = self->result;
  g_auto (GStrv) scopes = dup_strings (json, "scopes_supported");
  g_auto (GStrv) issuers = dup_strings (json, "authorization_servers");
  bool has_preferred =
    preferred_issuer != nullptr && g_strv_contains ((const char **) issuers, preferred_issuer);

  result->resource = crib_oauth_dup_member (json, "resource");
  result->resource_scope = scopes[0] != nullptr ? g_strjoinv (" ", scopes) : nullptr;
  result->issuer = g_strdup (has_preferred ? preferred_issuer : issuers[0]);
  if (covers_server (result->resource, self->server)
      || (self->options->resource != nullptr && self->options->resource[0] != '\0'))
    return true;
  return crib_set_error_invalid (error,
                                 "the metadata at %s is for the resource \"%s\", not for this "
                                 "server. If that is intended, set it as \"oauth.resource\"",
                                 result->resource_metadata_url, result->resource ?: "");
}

static bool
discover_resource (Discoverer *self,
                   const char *metadata_url,
                   const char *preferred_issuer,
                   GError **error)
{
  g_autoptr (GPtrArray) urls = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GUri) metadata_uri = crib_url_parse (metadata_url);
  g_autofree char *path = crib_url_dup_trimmed_path (self->server);
  g_autoptr (GError) fetch_error = nullptr;
  bool is_own_url =
    metadata_uri != nullptr && crib_url_has_same_origin (metadata_uri, self->server);

  if (metadata_url != nullptr && !is_own_url
      && !check_url (self, "resource_metadata", metadata_url, error))
    return false;
  if (metadata_url != nullptr)
    g_ptr_array_add (urls, g_strdup (metadata_url));
  add_candidate (urls, self->server, RESOURCE_PATH, path);
  add_candidate (urls, self->server, RESOURCE_PATH, "");

  g_autoptr (GBytes) json =
    fetch_first_document (urls, "resource", &self->result->resource_metadata_url, &fetch_error);
  if (json != nullptr)
    return read_resource_metadata (self, crib_span_from_bytes (json), preferred_issuer, error);

  /* The query is omitted, because it may contain an API key. */
  self->result->resource = crib_url_dup_with_path (self->server, path);
  if (fetch_error == nullptr || self->options->metadata_url != nullptr)
    return true;
  g_propagate_error (error, g_steal_pointer (&fetch_error));
  return false;
}

/* "https://host" and "https://host/" are the same URL, and providers such as Google mix them. */
static bool
is_same_issuer (const char *a, const char *b)
{
  g_autoptr (GUri) uri = crib_url_parse (a);
  g_autofree char *bare = crib_url_dup_with_path (uri, "");
  g_autofree char *slashed = crib_url_dup_with_path (uri, "/");
  const char *origins[] = { bare, slashed, nullptr };

  return g_str_equal (a, b) || (g_strv_contains (origins, a) && g_strv_contains (origins, b));
}

static bool
list_metadata_urls (Discoverer *self, GPtrArray *urls, GError **error)
{
  CribOAuthDiscovery *result = self->result;

  if (self->options->metadata_url != nullptr)
    {
      g_ptr_array_add (urls, g_strdup (self->options->metadata_url));
      return true;
    }
  if (result->issuer == nullptr)
    result->issuer = crib_url_dup_with_path (self->server, "");
  if (!check_url (self, "authorization server", result->issuer, error))
    return false;

  g_autoptr (GUri) issuer = crib_url_parse (result->issuer);
  g_autofree char *path = crib_url_dup_trimmed_path (issuer);
  add_candidate (urls, issuer, OAUTH_PATH, path);
  add_candidate (urls, issuer, OPENID_PATH, path);
  add_candidate (urls, issuer, path, OPENID_PATH);
  return true;
}

static bool
discover_authorization_server (Discoverer *self, GError **error)
{
  CribOAuthDiscovery *result = self->result;
  g_autoptr (GPtrArray) urls = g_ptr_array_new_with_free_func (g_free);
  g_autofree char *url = nullptr;

  if (!list_metadata_urls (self, urls, error))
    return false;
  result->metadata = fetch_first_document (urls, "issuer", &url, error);
  if (*error != nullptr)
    return false;

  g_autofree char *expected_issuer = result->issuer;
  result->issuer = crib_oauth_dup_member (crib_span_from_bytes (result->metadata), "issuer");
  if (result->issuer == nullptr)
    return crib_set_error_failed (error,
                                  "there is no authorization server metadata at %s. If the server "
                                  "uses OAuth, set \"oauth.authServerMetadataUrl\"",
                                  (const char *) urls->pdata[0]);
  if (self->options->metadata_url != nullptr || is_same_issuer (expected_issuer, result->issuer))
    return true;
  return crib_set_error_invalid (error,
                                 "the metadata of the issuer \"%s\" names another issuer, \"%s\". "
                                 "If you trust it, set \"oauth.authServerMetadataUrl\" to %s",
                                 expected_issuer, result->issuer, url);
}

static bool
read_endpoint (Discoverer *self, const char *name, bool is_required, char **url, GError **error)
{
  *url = crib_oauth_dup_member (crib_span_from_bytes (self->result->metadata), name);
  if (*url != nullptr)
    return check_url (self, name, *url, error);
  return !is_required
         || crib_set_error_invalid (error, "the metadata of %s has no %s", self->result->issuer,
                                    name);
}

/* Entra and Cognito support PKCE without advertising it, and both require a configured client. */
static bool
check_pkce (const Discoverer *self, GError **error)
{
  static constexpr char name[] = "code_challenge_methods_supported";
  bool is_configured =
    self->options->client_id != nullptr || self->options->metadata_url != nullptr;

  if (crib_oauth_discovery_has_list (self->result, name)
        ? crib_oauth_discovery_lists_value (self->result, name, "S256")
        : is_configured)
    return true;
  return crib_set_error_invalid (error,
                                 "%s does not advertise PKCE with S256, which is required. If it "
                                 "only omits %s, set \"oauth.clientId\" or "
                                 "\"oauth.authServerMetadataUrl\"",
                                 self->result->issuer, name);
}

CribOAuthDiscovery *
crib_oauth_discovery_run (const CribOAuthOptions *options,
                          const char *resource_metadata_url,
                          const char *preferred_issuer,
                          GError **error)
{
  g_autoptr (CribOAuthDiscovery) result = g_new0 (CribOAuthDiscovery, 1);
  g_autoptr (GUri) server = crib_url_parse (options->server_url);
  g_autoptr (GUri) configured = crib_url_parse (options->metadata_url);

  g_assert (error != nullptr);
  if (server == nullptr)
    {
      crib_set_error_invalid (error, "its \"url\" must be percent-encoded, and have no fragment");
      return nullptr;
    }

  bool allows_loopback =
    crib_url_is_loopback (server) || (configured != nullptr && crib_url_is_loopback (configured));
  Discoverer self = { options, server, allows_loopback, result };
  if (!discover_resource (&self, resource_metadata_url, preferred_issuer, error)
      || !discover_authorization_server (&self, error)
      || !read_endpoint (&self, "authorization_endpoint", true, &result->authorization_endpoint,
                         error)
      || !read_endpoint (&self, "token_endpoint", true, &result->token_endpoint, error)
      || !read_endpoint (&self, "registration_endpoint", false, &result->registration_endpoint,
                         error)
      || !read_endpoint (&self, "revocation_endpoint", false, &result->revocation_endpoint, error)
      || !check_pkce (&self, error))
    return nullptr;
  if (options->resource != nullptr)
    {
      g_free (result->resource);
      result->resource = options->resource[0] != '\0' ? g_strdup (options->resource) : nullptr;
    }
  return g_steal_pointer (&result);
}

void
crib_oauth_discovery_free (CribOAuthDiscovery *discovery)
{
  g_free (discovery->resource);
  g_free (discovery->resource_metadata_url);
  g_free (discovery->resource_scope);
  g_free (discovery->issuer);
  g_free (discovery->authorization_endpoint);
  g_free (discovery->token_endpoint);
  g_free (discovery->registration_endpoint);
  g_free (discovery->revocation_endpoint);
  g_bytes_unref (discovery->metadata);
  g_free (discovery);
}

static CribSpan
get_member (const CribOAuthDiscovery *discovery, const char *name)
{
  return crib_json_span_get_member (crib_span_from_bytes (discovery->metadata), name);
}

bool
crib_oauth_discovery_has_flag (const CribOAuthDiscovery *discovery, const char *name)
{
  return crib_span_equals (get_member (discovery, name), "true");
}

bool
crib_oauth_discovery_has_list (const CribOAuthDiscovery *discovery, const char *name)
{
  return crib_json_span_get_type (get_member (discovery, name)) == CRIB_JSON_ARRAY;
}

bool
crib_oauth_discovery_lists_value (const CribOAuthDiscovery *discovery,
                                  const char *name,
                                  const char *value)
{
  g_auto (GStrv) values = dup_strings (crib_span_from_bytes (discovery->metadata), name);

  return g_strv_contains ((const char **) values, value);
}

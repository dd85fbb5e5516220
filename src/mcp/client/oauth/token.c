#include "mcp/client/oauth/token.h"

#include "base/error.h"
#include "base/json-span.h"
#include "mcp/client/oauth/url.h"

constexpr double MAX_LIFETIME_S = 1e9;

static char *
dup_basic_credentials (const char *client_id, const char *client_secret)
{
  g_autofree char *user = g_uri_escape_string (client_id, nullptr, false);
  g_autofree char *password = g_uri_escape_string (client_secret, nullptr, false);
  g_autofree char *pair = g_strjoin (":", user, password, nullptr);
  g_autofree char *encoded = g_base64_encode ((const guchar *) pair, strlen (pair));

  return g_strconcat ("Basic ", encoded, nullptr);
}

/* A configured secret is not stored, and belongs only to the configured id. */
static const char *
get_client_secret (const CribOAuthOptions *options, const CribCredentials *credentials)
{
  if (g_strcmp0 (credentials->auth_method, "none") == 0)
    return nullptr;
  return g_strcmp0 (options->client_id, credentials->client_id) == 0 ? options->client_secret
                                                                     : credentials->client_secret;
}

CribClientRequest
crib_client_request_new (const CribOAuthOptions *options,
                         const CribCredentials *credentials,
                         const char *url,
                         const char *params)
{
  const char *secret = get_client_secret (options, credentials);
  g_autoptr (GStrvBuilder) headers = g_strv_builder_new ();
  GString *form = g_string_new (params);

  g_strv_builder_add_many (headers, "Accept", "application/json", "Content-Type",
                           "application/x-www-form-urlencoded", nullptr);
  if (secret != nullptr && g_strcmp0 (credentials->auth_method, "client_secret_basic") == 0)
    {
      g_autofree char *value = dup_basic_credentials (credentials->client_id, secret);

      g_strv_builder_add_many (headers, "Authorization", value, nullptr);
    }
  else
    {
      crib_form_append (form, "client_id", credentials->client_id);
      crib_form_append (form, "client_secret", secret);
    }
  return (CribClientRequest){ crib_oauth_prepare_request (
    url, (const char *const *) g_strv_builder_end (headers), g_string_free_to_bytes (form)) };
}

void
crib_client_request_clear (CribClientRequest *request)
{
  g_strfreev ((GStrv) request->http.headers);
  g_bytes_unref (request->http.body);
}

/* Returns 0 if it is unknown. Some providers send `expires_in` as a string. */
static gint64
get_lifetime_ms (CribSpan response)
{
  CribSpan json = crib_json_span_get_member (response, "expires_in");
  g_autofree char *text = crib_json_span_dup_string (json) ?: crib_span_dup (json);
  double seconds = g_ascii_strtod (text ?: "", nullptr);

  return seconds > 0 ? (gint64) (MIN (seconds, MAX_LIFETIME_S) * 1000) : 0;
}

static void
replace_if_present (char **field, CribSpan response, const char *name)
{
  char *value = crib_oauth_dup_member (response, name);

  if (value == nullptr)
    return;
  g_free (*field);
  *field = value;
}

bool
crib_token_apply_response (CribCredentials *credentials,
                           guint status,
                           CribSpan body,
                           GError **error)
{
  g_autofree char *access_token = crib_oauth_dup_member (body, "access_token");
  g_autofree char *type = crib_oauth_dup_member (body, "token_type");
  g_autofree char *description = crib_oauth_describe_response (status, body);
  gint64 lifetime_ms = get_lifetime_ms (body);

  if (status >= 300 || access_token == nullptr)
    return crib_set_error_failed (error, "the token endpoint %s%s", description,
                                  status < 300 ? ", without an access token" : "");
  if (!crib_oauth_is_printable (access_token))
    return crib_set_error_failed (error, "the access token is not valid in an HTTP header");
  if (type != nullptr && g_ascii_strcasecmp (type, "DPoP") == 0)
    return crib_set_error_failed (error, "the access token has the unsupported type DPoP");

  replace_if_present (&credentials->access_token, body, "access_token");
  replace_if_present (&credentials->refresh_token, body, "refresh_token");
  credentials->issued_at_ms = g_get_real_time () / 1000;
  credentials->expires_at_ms = lifetime_ms > 0 ? credentials->issued_at_ms + lifetime_ms : 0;
  return true;
}

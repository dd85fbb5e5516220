#include "source/mcp/oauth-config.h"

#include "base/error.h"
#include "base/path.h"
#include "config/toml.h"
#include "config/variables.h"
#include "mcp/client/oauth/store.h"
#include "mcp/client/oauth/url.h"

typedef enum : guint8
{
  KEY_CLIENT_ID,
  KEY_CLIENT_SECRET,
  KEY_CLIENT_NAME,
  KEY_CLIENT_METADATA_URL,
  KEY_REGISTRATION,
  KEY_AUTH_METHOD,
  KEY_CALLBACK_URL,
  KEY_CALLBACK_PORT,
  KEY_METADATA_URL,
  KEY_SCOPE,
  KEY_RESOURCE,
  KEY_AUTHORIZATION_PARAMS,
  KEY_COUNT,
} Key;

static bool
is_string (json_object *value)
{
  return crib_toml_get_string (value) != nullptr;
}

static bool
is_https_url (json_object *value)
{
  return crib_url_is_secure (crib_toml_get_string (value), false);
}

static bool
is_secure_url (json_object *value)
{
  return crib_url_is_secure (crib_toml_get_string (value), true);
}

static bool
is_callback_url (json_object *value)
{
  g_autoptr (GUri) uri = crib_url_parse (crib_toml_get_string (value));

  return uri != nullptr && g_str_equal (g_uri_get_scheme (uri), "http")
         && crib_url_is_loopback (uri) && g_uri_get_userinfo (uri) == nullptr;
}

static bool
is_port (json_object *value)
{
  return json_object_is_type (value, json_type_int) && json_object_get_int64 (value) > 0
         && json_object_get_int64 (value) <= G_MAXUINT16;
}

static bool
is_registration_mode (json_object *value)
{
  return g_strv_contains ((const char *[]){ "auto", "dcr", "cimd", nullptr },
                          json_object_get_string (value));
}

static bool
is_auth_method (json_object *value)
{
  return g_strv_contains (
    (const char *[]){ "none", "client_secret_basic", "client_secret_post", nullptr },
    json_object_get_string (value));
}

/* Returns the space-separated scopes of a string or an array of strings, or nullptr. */
static char *
dup_scope (json_object *value)
{
  g_auto (GStrv) scopes = crib_toml_dup_strings (value);

  return scopes != nullptr ? g_strjoinv (" ", scopes) : g_strdup (crib_toml_get_string (value));
}

static bool
is_scope (json_object *value)
{
  g_autofree char *scope = dup_scope (value);

  return scope != nullptr;
}

static bool
is_false (json_object *value)
{
  return json_object_is_type (value, json_type_boolean) && !json_object_get_boolean (value);
}

static bool
is_resource (json_object *value)
{
  return is_string (value) || is_false (value);
}

static bool
is_parameter_map (json_object *value)
{
  static const char *const reserved[] = {
    "response_type", "client_id", "redirect_uri",          "state", "code_challenge",
    "scope",         "resource",  "code_challenge_method", nullptr
  };

  if (!json_object_is_type (value, json_type_object))
    return false;
  json_object_object_foreach (value, name, member)
    if (!is_string (member) || g_strv_contains (reserved, name))
      return false;
  return true;
}

/* clang-format off */
static const struct
{
  const char *names[4];
  bool (*is_valid) (json_object *value);
  const char *expected;
  const char *entry_name; /* Codex's key, which is beside `oauth` */
} keys[KEY_COUNT] = {
  [KEY_CLIENT_ID] = { { "clientId", "client_id", "CLIENT_ID" }, is_string, "a string" },
  [KEY_CLIENT_SECRET] = { { "clientSecret", "client_secret", "CLIENT_SECRET" }, is_string, "a string" },
  [KEY_CLIENT_NAME] = { { "clientName" }, is_string, "a string" },
  [KEY_CLIENT_METADATA_URL] = { { "clientMetadataUrl" }, is_https_url, "an https URL" },
  [KEY_REGISTRATION] = { { "clientRegistration" }, is_registration_mode, "\"auto\", \"dcr\" or \"cimd\"" },
  [KEY_AUTH_METHOD] = { { "tokenEndpointAuthMethod" }, is_auth_method,
                        "\"none\", \"client_secret_basic\" or \"client_secret_post\"" },
  [KEY_CALLBACK_URL] = { { "callbackUrl", "callback_url" }, is_callback_url,
                         "an http URL on localhost, 127.0.0.1 or [::1]" },
  [KEY_CALLBACK_PORT] = { { "callbackPort", "callback_port" }, is_port, "a number from 1 to 65535" },
  [KEY_METADATA_URL] = { { "authServerMetadataUrl" }, is_secure_url, "an https or loopback URL" },
  [KEY_SCOPE] = { { "scope", "scopes" }, is_scope, "a string or an array of strings", "scopes" },
  [KEY_RESOURCE] = { { "resource" }, is_resource, "a string, or false to omit it", "oauth_resource" },
  [KEY_AUTHORIZATION_PARAMS] = { { "authorizationParams" }, is_parameter_map,
                                 "an object of strings, without the parameters that toolcrib sets" },
};
/* clang-format on */

bool
crib_oauth_config_has_cursor_keys (json_object *entry)
{
  return crib_json_get_string (json_object_object_get (entry, "auth"), "CLIENT_ID") != nullptr;
}

static json_object *
get_settings (json_object *entry)
{
  return crib_json_get (entry, crib_oauth_config_has_cursor_keys (entry) ? "auth" : "oauth",
                        json_type_object);
}

/* Returns nullptr if the key is missing, null or an empty string. */
static json_object *
get_value (json_object *entry, Key key)
{
  json_object *value = nullptr;

  for (const char *const *name = keys[key].names; *name != nullptr && value == nullptr; name++)
    value = json_object_object_get (get_settings (entry), *name);
  if (value == nullptr && keys[key].entry_name != nullptr)
    value = json_object_object_get (entry, keys[key].entry_name);
  return g_strcmp0 (crib_toml_get_string (value), "") != 0 ? value : nullptr;
}

static const char *
get_string (json_object *entry, Key key)
{
  return crib_toml_get_string (get_value (entry, key));
}

static bool
is_known_key (const char *name)
{
  for (Key key = 0; key < KEY_COUNT; key++)
    if (g_strv_contains (keys[key].names, name))
      return true;
  return false;
}

bool
crib_oauth_config_validate (json_object *entry, GError **error)
{
  json_object *oauth = json_object_object_get (entry, "oauth");
  json_object *settings = get_settings (entry);

  if (oauth != nullptr && settings == nullptr && !json_object_is_type (oauth, json_type_boolean))
    return crib_set_error_invalid (error, "\"oauth\" must be an object, or false");
  if (settings != nullptr)
    {
      json_object_object_foreach (settings, name, value)
        if (value != nullptr && !is_known_key (name))
          return crib_set_error_invalid (
            error, "\"oauth\" has the unknown key \"%s\". docs/oauth.md lists the keys", name);
    }
  for (Key key = 0; key < KEY_COUNT; key++)
    if (get_value (entry, key) != nullptr && !keys[key].is_valid (get_value (entry, key)))
      return crib_set_error_invalid (error, "\"oauth.%s\" must be %s", keys[key].names[0],
                                     keys[key].expected);
  if (get_value (entry, KEY_CLIENT_SECRET) != nullptr
      && get_value (entry, KEY_CLIENT_ID) == nullptr)
    return crib_set_error_invalid (error, "\"oauth.clientSecret\" requires \"oauth.clientId\"");
  return true;
}

bool
crib_oauth_config_is_enabled (json_object *entry, json_object *headers)
{
  if (headers != nullptr)
    {
      json_object_object_foreach (headers, name, value)
        if (value != nullptr && g_ascii_strcasecmp (name, "Authorization") == 0)
          return false;
    }
  return !is_false (json_object_object_get (entry, "oauth"));
}

const char *
crib_oauth_config_get_secret_command (json_object *entry)
{
  const char *secret = get_string (entry, KEY_CLIENT_SECRET);

  return secret != nullptr && secret[0] == '!' ? secret + 1 : nullptr;
}

static void
append_shell_word (GString *command, const char *prefix, const char *word)
{
  g_autofree char *quoted = g_shell_quote (word);
  bool is_plain = word[strspn (word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-./")] == '\0';

  g_string_append_printf (command, " %s%s", prefix, is_plain ? word : quoted);
}

/* The command includes the options without which it would read another file or store. */
static char *
format_login_command (const char *name, const CribGatewayContext *context)
{
  g_autofree char *default_agent_dir = crib_path_dup_agent_dir (nullptr);
  g_autofree char *default_config = g_build_filename (context->agent_dir, "mcp.json", nullptr);
  GString *command = g_string_new ("toolcrib server login");

  append_shell_word (command, "", name);
  if (!g_str_equal (context->agent_dir, default_agent_dir))
    append_shell_word (command, "--agent-dir ", context->agent_dir);
  for (GStrv path = context->config_paths; *path != nullptr; path++)
    if (context->config_paths[1] != nullptr || !g_str_equal (*path, default_config))
      append_shell_word (command, "--mcp-config ", *path);
  return g_string_free (command, false);
}

static char *
encode_parameters (json_object *parameters)
{
  if (parameters == nullptr)
    return nullptr;

  GString *form = g_string_new (nullptr);
  json_object_object_foreach (parameters, name, value)
    crib_form_append (form, name, json_object_get_string (value));
  return g_string_free (form, false);
}

static const char *
copy_string (CribOAuthOptions *options, const char *text)
{
  return text != nullptr ? g_string_chunk_insert (options->strings, text) : nullptr;
}

/* Sets @field to the expanded value of @key, if @entry has one. */
static bool
expand_key (CribOAuthOptions *options,
            const char **field,
            json_object *entry,
            Key key,
            CribRedactor *redactor,
            GError **error)
{
  const char *text = get_string (entry, key);
  g_autofree char *value = text != nullptr ? crib_variables_expand_value (keys[key].names[0], text,
                                                                          nullptr, redactor, error)
                                           : nullptr;

  *field = copy_string (options, value);
  return text == nullptr || value != nullptr;
}

CribOAuthOptions *
crib_oauth_config_resolve (json_object *entry,
                           const char *name,
                           const char *url,
                           const char *secret_output,
                           const CribGatewayContext *context,
                           GError **error)
{
  g_autoptr (CribOAuthOptions) options = crib_oauth_options_new ();
  g_autofree char *store = crib_token_store_dup_path (context->agent_dir, name, url);
  g_autofree char *login_command = format_login_command (name, context);
  g_autofree char *scope = dup_scope (get_value (entry, KEY_SCOPE));
  g_autofree char *query = encode_parameters (get_value (entry, KEY_AUTHORIZATION_PARAMS));
  const char *registration = get_string (entry, KEY_REGISTRATION) ?: "auto";

  options->client_secret = copy_string (options, secret_output);
  if (!expand_key (options, &options->client_id, entry, KEY_CLIENT_ID, context->redactor, error)
      || (secret_output == nullptr
          && !expand_key (options, &options->client_secret, entry, KEY_CLIENT_SECRET,
                          context->redactor, error)))
    return nullptr;
  if (options->client_secret != nullptr)
    crib_redactor_add_secret (context->redactor, options->client_secret, CRIB_SECRET_LIKELY);

  options->server_url = copy_string (options, url);
  options->store = copy_string (options, store);
  options->login_command = copy_string (options, login_command);
  options->client_name = copy_string (options, get_string (entry, KEY_CLIENT_NAME));
  options->client_metadata_url = copy_string (options, get_string (entry, KEY_CLIENT_METADATA_URL));
  options->auth_method = copy_string (options, get_string (entry, KEY_AUTH_METHOD));
  options->registration = g_str_equal (registration, "dcr")    ? CRIB_REGISTRATION_DYNAMIC
                          : g_str_equal (registration, "cimd") ? CRIB_REGISTRATION_METADATA_DOCUMENT
                                                               : CRIB_REGISTRATION_AUTO;
  options->callback_url = copy_string (options, get_string (entry, KEY_CALLBACK_URL));
  options->callback_port = (guint16) json_object_get_int (get_value (entry, KEY_CALLBACK_PORT));
  options->metadata_url = copy_string (options, get_string (entry, KEY_METADATA_URL));
  options->scope = copy_string (options, scope);
  options->resource = is_false (get_value (entry, KEY_RESOURCE))
                        ? ""
                        : copy_string (options, get_string (entry, KEY_RESOURCE));
  options->authorization_query = copy_string (options, query);
  return g_steal_pointer (&options);
}

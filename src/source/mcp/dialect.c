#include "source/mcp/dialect.h"

#include "base/error.h"
#include "config/toml.h"

/* References that only an editor can resolve, but not a shell's `${input:-a}` or `${input:0:2}`. */
#define EDITOR_REFERENCE                                                                            \
  "(?<!\\$)\\$\\{(?:(?:input|config|command|workspaceFolder):(?![-=?+ $]|\\d+[:}])|user_config\\.)" \
  "[^}\"]*\\}"

typedef struct
{
  const char *foreign, *own;
} Alias;

static bool
rename_keys (json_object *entry, GError **error)
{
  static const Alias aliases[] = {
    { "httpUrl", "url" },          { "serverUrl", "url" },
    { "environment", "env" },      { "env_file", "envFile" },
    { "http_headers", "headers" }, { "http_headers_helper", "headersHelper" },
  };

  for (const Alias *alias = aliases; alias < aliases + G_N_ELEMENTS (aliases); alias++)
    {
      json_object *value = json_object_object_get (entry, alias->foreign);
      json_object *own_value = json_object_object_get (entry, alias->own);

      if (value == nullptr)
        continue;
      if (own_value != nullptr && !json_object_equal (value, own_value))
        return crib_set_error_invalid (error, "it has both \"%s\" and \"%s\". Keep only \"%s\"",
                                       alias->foreign, alias->own, alias->own);
      json_object_object_add (entry, alias->own, json_object_get (value));
      json_object_object_del (entry, alias->foreign);
    }
  return true;
}

static void
translate_type (json_object *entry)
{
  static const Alias aliases[] = {
    { "streamableHttp", "http" },
    { "streamable_http", "http" },
    { "remote", "http" },
    { "local", "stdio" },
  };

  for (const Alias *alias = aliases; alias < aliases + G_N_ELEMENTS (aliases); alias++)
    if (g_strcmp0 (crib_json_get_string (entry, "type"), alias->foreign) == 0)
      crib_json_set_string (entry, "type", alias->own);
}

/* opencode has the program and its arguments in one array. */
static void
split_command_array (json_object *entry)
{
  json_object *words = crib_json_get (entry, "command", json_type_array);

  if (crib_json_get_array_length (words) == 0 || json_object_object_get (entry, "args") != nullptr)
    return;
  json_object_object_add (entry, "args", json_object_get (words));
  json_object_object_add (entry, "command", json_object_get (json_object_array_get_idx (words, 0)));
  json_object_array_del_idx (words, 0, 1);
}

static void
stringify_scalars (json_object *object)
{
  if (object == nullptr)
    return;
  json_object_object_foreach (object, name, value)
    if (json_object_is_type (value, json_type_int) || json_object_is_type (value, json_type_double)
        || json_object_is_type (value, json_type_boolean))
      crib_json_set_string (object, name, json_object_get_string (value));
}

/* Generated files have null for a key that is not set. */
static void
remove_null_members (json_object *entry)
{
  json_object_object_foreach (entry, key, value)
    if (value == nullptr)
      json_object_object_del (entry, key);
}

/* In VS Code, a null in `env` removes the variable. */
static void
translate_null_variables (json_object *entry)
{
  json_object *env = crib_json_get (entry, "env", json_type_object);

  if (env == nullptr)
    return;
  json_object_object_foreach (env, name, value)
    {
      if (value != nullptr)
        continue;
      if (json_object_object_get (entry, "inheritEnv") == nullptr)
        json_object_object_add (entry, "inheritEnv",
                                crib_json_parse (crib_span ("[\"*\"]"), nullptr));

      json_object *globs = crib_json_get (entry, "inheritEnv", json_type_array);
      g_autofree char *exclusion = g_strconcat ("!", name, nullptr);
      if (globs != nullptr)
        json_object_array_add (globs, json_object_new_string (exclusion));
      json_object_object_del (env, name);
    }
}

/* Sets @header to @prefix and a reference to the variable that @key names in @variable. */
static bool
add_variable_header (json_object *entry,
                     const char *key,
                     const char *header,
                     const char *prefix,
                     json_object *variable,
                     GError **error)
{
  const char *name = crib_toml_get_string (variable) ?: "";
  g_autofree char *value = g_strdup_printf ("%s${%s}", prefix, name);

  if (!g_regex_match_simple ("^[A-Za-z_]\\w*\\z", name, G_REGEX_RAW, 0))
    return crib_set_error_invalid (error, "\"%s\" must name an environment variable", key);
  if (json_object_object_get (entry, "headers") == nullptr)
    json_object_object_add (entry, "headers", json_object_new_object ());

  json_object *headers = crib_json_get (entry, "headers", json_type_object);
  if (headers != nullptr)
    crib_json_set_string (headers, header, value);
  return true;
}

static bool
translate_variable_headers (json_object *entry, GError **error)
{
  json_object *token = json_object_object_get (entry, "bearer_token_env_var");
  json_object *headers = json_object_object_get (entry, "env_http_headers");

  if (token != nullptr
      && !add_variable_header (entry, "bearer_token_env_var", "Authorization", "Bearer ", token,
                               error))
    return false;
  if (headers == nullptr)
    return true;
  if (!json_object_is_type (headers, json_type_object))
    return crib_set_error_invalid (
      error, "\"env_http_headers\" must be an object of header names and variable names");
  json_object_object_foreach (headers, header, variable)
    if (!add_variable_header (entry, "env_http_headers", header, "", variable, error))
      return false;
  return true;
}

static void
set_seconds (json_object *entry, const char *key, json_object *milliseconds)
{
  if (milliseconds != nullptr)
    json_object_object_add (entry, key,
                            json_object_new_double (json_object_get_double (milliseconds) / 1000));
}

static void
translate_timeouts (json_object *entry, bool is_opencode)
{
  json_object *timeout = json_object_object_get (entry, "timeout");
  bool has_phases = json_object_is_type (timeout, json_type_object);

  set_seconds (entry, "startup_timeout_sec", json_object_object_get (entry, "startup_timeout_ms"));
  if (!is_opencode)
    return;
  set_seconds (entry, "startup_timeout_sec", json_object_object_get (timeout, "startup"));
  set_seconds (entry, "tool_timeout_sec",
               has_phases ? json_object_object_get (timeout, "execution") : timeout);
  json_object_object_del (entry, "timeout");
}

static bool
check_references (json_object *entry, bool is_opencode, GError **error)
{
  static const char *const keys[] = { "command", "args",    "cwd",   "env", "envFile",
                                      "url",     "headers", "oauth", "auth" };
  g_autoptr (GRegex) regex =
    g_regex_new (is_opencode ? "\\{file:[^}\"]*\\}" : EDITOR_REFERENCE, G_REGEX_RAW, 0, nullptr);

  for (gsize i = 0; i < G_N_ELEMENTS (keys); i++)
    {
      g_autoptr (GMatchInfo) match = nullptr;

      if (!g_regex_match (regex, crib_json_print (json_object_object_get (entry, keys[i])), 0,
                          &match))
        continue;

      g_autofree char *reference = g_match_info_fetch (match, 0);
      return crib_set_error_invalid (
        error,
        "\"%s\" has %s, which only the client that defines it can "
        "resolve. Write the value, or ${NAME} for an environment variable",
        keys[i], reference);
    }
  return true;
}

static bool
check_unsupported_keys (json_object *entry, GError **error)
{
  if (json_object_get_boolean (json_object_object_get (entry, "sandboxEnabled")))
    return crib_set_error_invalid (error, "it has \"sandboxEnabled\", but toolcrib does not "
                                          "sandbox servers. Remove the key to run it unconfined");
  if (json_object_object_get (entry, "bearer_token") != nullptr)
    return crib_set_error_invalid (
      error, "\"bearer_token\" is not supported. Give an Authorization header in \"headers\"");
  return true;
}

/* opencode writes a variable as `{env:NAME}`. */
static json_object *
copy_entry (json_object *entry, bool is_opencode, GError **error)
{
  g_autoptr (GString) text = g_string_new (crib_json_print (entry));

  if (is_opencode)
    {
      g_string_replace (text, "${env:", "{env:", 0);
      g_string_replace (text, "{env:", "${", 0);
    }
  return crib_json_parse (crib_span_from_gstring (text), error);
}

json_object *
crib_dialect_translate_entry (json_object *entry, GError **error)
{
  const char *type = crib_json_get_string (entry, "type") ?: "";
  bool is_opencode = g_str_equal (type, "local") || g_str_equal (type, "remote");
  g_autoptr (json_object) copy = copy_entry (entry, is_opencode, error);

  if (copy == nullptr)
    return nullptr;
  remove_null_members (copy);
  if (!check_unsupported_keys (copy, error) || !rename_keys (copy, error)
      || !translate_variable_headers (copy, error) || !check_references (copy, is_opencode, error))
    return nullptr;
  translate_type (copy);
  translate_timeouts (copy, is_opencode);
  split_command_array (copy);
  translate_null_variables (copy);
  stringify_scalars (crib_json_get (copy, "env", json_type_object));

  /* Copilot lists the enabled tools in `tools`, where Codex has an object of settings. */
  json_object *tools = crib_json_get (copy, "tools", json_type_array);
  if (tools != nullptr && json_object_object_get (copy, "includeTools") == nullptr)
    json_object_object_add (copy, "includeTools", json_object_get (tools));
  return g_steal_pointer (&copy);
}

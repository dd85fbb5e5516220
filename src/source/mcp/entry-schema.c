#include "source/mcp/entry-schema.h"

#include "base/error.h"
#include "config/toml.h"
#include "mcp/protocol/header.h"
#include "mcp/protocol/revision.h"

#define EXPOSURES "\"codemode\", \"deferred\", \"direct\" or \"hidden\""
#define APPROVAL_MODES "\"auto\", \"prompt\", \"writes\" or \"approve\""

static const char *const approval_modes[] = { "auto", "prompt", "writes", "approve", nullptr };

static bool
is_string (json_object *value)
{
  return crib_toml_get_string (value) != nullptr;
}

static bool
is_boolean (json_object *value)
{
  return json_object_is_type (value, json_type_boolean);
}

static bool
is_duration (json_object *value)
{
  return (json_object_is_type (value, json_type_int)
          || json_object_is_type (value, json_type_double))
         && json_object_get_double (value) > 0;
}

static bool
is_url (json_object *value)
{
  return g_regex_match_simple ("^(https?://[^/?#\\s]|\\$\\{)", crib_toml_get_string (value) ?: "",
                               G_REGEX_CASELESS, 0);
}

static bool
is_string_array (json_object *value)
{
  g_auto (GStrv) strings = crib_toml_dup_strings (value);

  return strings != nullptr;
}

static bool
is_variable_name (const char *name)
{
  return name[0] != '\0' && strchr (name, '=') == nullptr;
}

static bool
has_valid_approval_modes (json_object *tools)
{
  if (!json_object_is_type (tools, json_type_object))
    return true;
  json_object_object_foreach (tools, name, settings)
    {
      json_object *mode = json_object_object_get (settings, "approval_mode");

      if (name != nullptr && mode != nullptr
          && !g_strv_contains (approval_modes, json_object_get_string (mode)))
        return false;
    }
  return true;
}

typedef struct
{
  const char *name;
  bool (*is_valid) (json_object *value);
  const char *expected;
  const char *const *choices;             /* the permitted strings, or nullptr for any */
  bool is_map;                            /* the rule applies to each member of an object */
  bool (*is_valid_key) (const char *key); /* optional, for a map */
} KeyRule;

static bool
matches_rule (json_object *value, const KeyRule *rule)
{
  if (!rule->is_map)
    return rule->is_valid (value)
           && (rule->choices == nullptr
               || g_strv_contains (rule->choices, json_object_get_string (value)));
  if (!json_object_is_type (value, json_type_object))
    return false;
  json_object_object_foreach (value, key, member)
    if ((rule->is_valid_key != nullptr && !rule->is_valid_key (key))
        || !matches_rule (member,
                          &(KeyRule){ .is_valid = rule->is_valid, .choices = rule->choices }))
      return false;
  return true;
}

bool
crib_entry_schema_validate (json_object *json, GError **error)
{
  static const char *const types[] = { "stdio", "http", "streamable-http", "sse", nullptr };
  static const char *const protocols[] = { "auto", CRIB_MCP_REVISIONS, nullptr };
  static const char *const exposures[] = { "codemode", "codemode-deferred",
                                           "deferred", "direct",
                                           "hidden",   nullptr };
  static const KeyRule keys[] = {
    { "type", is_string, "\"stdio\", \"http\" or \"sse\"", types },
    { "command", is_string, "a string: one program, with its arguments in \"args\"" },
    { "args", is_string_array, "an array of strings" },
    { "env", is_string, "an object of variable names and strings", .is_map = true,
      is_variable_name },
    { "cwd", is_string, "a string" },
    { "url", is_url, "an http or https URL" },
    { "headers", is_string, "an object of header names and strings", .is_map = true,
      crib_mcp_header_is_name },
    { "envFile", is_string, "a path" },
    { "inheritEnv", is_string_array, "an array of variable names or globs" },
    { "headersHelper", is_string, "a shell command" },
    { "default_tools_approval_mode", is_string, APPROVAL_MODES, approval_modes },
    { "tools", has_valid_approval_modes,
      "an object whose \"approval_mode\" keys are " APPROVAL_MODES },
    { "tool_timeout_sec", is_duration, "a positive number of seconds" },
    { "startup_timeout_sec", is_duration, "a positive number of seconds" },
    { "enabled", is_boolean, "true or false" },
    { "disabled", is_boolean, "true or false" },
    { "timeout", is_duration, "a positive number of seconds" },
    { "idleTimeout", is_duration, "a positive number of seconds" },
    { "shared", is_boolean, "true or false" },
    { "protocol", is_string, "\"auto\", or a revision such as \"" CRIB_MCP_MODERN "\"", protocols },
    { "exposure", is_string, EXPOSURES, exposures },
    { "toolExposure", is_string, "an object that maps tool names to " EXPOSURES, exposures,
      .is_map = true },
  };
  json_object *value;

  for (gsize i = 0; i < G_N_ELEMENTS (keys); i++)
    if (json_object_object_get_ex (json, keys[i].name, &value) && !matches_rule (value, &keys[i]))
      return crib_set_error_invalid (error, "\"%s\" must be %s", keys[i].name, keys[i].expected);
  return true;
}

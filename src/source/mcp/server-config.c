#include "source/mcp/server-config.h"

#include "base/error.h"
#include "base/glob.h"
#include "base/json-comments.h"
#include "base/json-span.h"
#include "base/utf8.h"
#include "config/toml.h"
#include "source/mcp/dialect.h"
#include "source/mcp/entry-schema.h"
#include "source/mcp/oauth-config.h"

constexpr guint DEFAULT_TIMEOUT_MS = 60'000;

/* A `timeout` in whole thousands from here on was copied from a client that counts milliseconds. */
constexpr gint64 MIN_MILLISECOND_TIMEOUT = 5000;

struct CribServerConfig
{
  char *name, *group, *path;
  GStrv conflicting_prefixes; /* the tool name prefixes of other entries that start with `group` */
  bool is_disabled;
  char *error_message, *warning;
  json_object *json;
  CribServerEndpoint endpoint; /* points into `json` */
};

/* The keys with which other clients filter tools. */
static const struct
{
  const char *key;
  bool hides_listed; /* false if it hides the unlisted tools */
} filters[] = {
  { "disabledTools", true },  { "disabled_tools", true }, { "excludeTools", true },
  { "enabled_tools", false }, { "includeTools", false },
};

static bool
validate_filters (json_object *json, GError **error)
{
  for (gsize i = 0; i < G_N_ELEMENTS (filters); i++)
    {
      json_object *value;
      bool is_present = json_object_object_get_ex (json, filters[i].key, &value);
      g_auto (GStrv) names = is_present ? crib_toml_dup_strings (value) : nullptr;

      if (is_present && names == nullptr)
        return crib_set_error_invalid (error, "\"%s\" must be an array of tool names",
                                       filters[i].key);
    }
  return true;
}

static bool
is_hidden (json_object *exposure)
{
  return g_strcmp0 (json_object_get_string (exposure), "hidden") == 0;
}

static bool
is_disabled (json_object *json)
{
  json_object *overrides = crib_json_get (json, "toolExposure", json_type_object);

  if (!crib_json_get_boolean (json, "enabled", true)
      || crib_json_get_boolean (json, "disabled", false))
    return true;
  if (overrides != nullptr)
    {
      json_object_object_foreach (overrides, pattern, exposure)
        if (pattern != nullptr && !is_hidden (exposure))
          return false;
    }
  return is_hidden (json_object_object_get (json, "exposure"));
}

static int
get_timeout (json_object *json)
{
  return json_object_get_int (json_object_object_get (json, "timeout"));
}

static bool
has_millisecond_timeout (json_object *json)
{
  return get_timeout (json) >= MIN_MILLISECOND_TIMEOUT && get_timeout (json) % 1000 == 0;
}

/* Returns the duration @key, whose unit is @unit_ms, in milliseconds. */
static guint
get_duration_ms (json_object *json, const char *key, double unit_ms, guint fallback)
{
  json_object *value = json_object_object_get (json, key);

  return value != nullptr ? (guint) CLAMP (json_object_get_double (value) * unit_ms, 1, G_MAXINT)
                          : fallback;
}

static bool
parse_endpoint (json_object *json, CribServerEndpoint *endpoint, GError **error)
{
  const char *type = crib_json_get_string (json, "type");
  const char *protocol = crib_json_get_string (json, "protocol");

  if (!json_object_is_type (json, json_type_object))
    return crib_set_error_invalid (error, "it must be an object");
  if (!crib_entry_schema_validate (json, error) || !validate_filters (json, error))
    return false;

  if (g_strcmp0 (type, "stdio") != 0)
    endpoint->url = crib_json_get_string (json, "url");
  if (endpoint->url == nullptr && (type == nullptr || g_str_equal (type, "stdio")))
    endpoint->command = crib_json_get_string (json, "command");
  if (endpoint->url == nullptr && endpoint->command == nullptr)
    return crib_set_error_invalid (
      error, "it needs either \"command\" (stdio) or \"url\" (streamable HTTP)");
  if (endpoint->url != nullptr && json_object_object_get (json, "auth") != nullptr
      && !crib_oauth_config_has_cursor_keys (json))
    return crib_set_error_invalid (
      error, "only Pi can use \"auth\". Give an Authorization header in \"headers\"");

  endpoint->is_sse = g_strcmp0 (type, "sse") == 0;
  endpoint->cwd = crib_json_get_string (json, "cwd");
  endpoint->args = json_object_object_get (json, "args");
  endpoint->values = json_object_object_get (json, endpoint->url != nullptr ? "headers" : "env");
  endpoint->revision = g_strcmp0 (protocol, "auto") != 0 ? protocol : nullptr;
  endpoint->inherited_variables = json_object_object_get (json, "inheritEnv");
  endpoint->env_file = crib_json_get_string (json, "envFile");
  endpoint->headers_helper =
    endpoint->url != nullptr ? crib_json_get_string (json, "headersHelper") : nullptr;
  if (endpoint->url != nullptr && endpoint->env_file != nullptr)
    return crib_set_error_invalid (
      error, "\"envFile\" applies only to a \"command\". Export the variables, and remove the key");

  guint timeout_ms = get_duration_ms (json, "timeout", has_millisecond_timeout (json) ? 1 : 1000,
                                      DEFAULT_TIMEOUT_MS);
  endpoint->timeout_ms = get_duration_ms (json, "tool_timeout_sec", 1000, timeout_ms);
  endpoint->startup_timeout_ms = get_duration_ms (json, "startup_timeout_sec", 1000, timeout_ms);
  endpoint->idle_timeout_ms = get_duration_ms (json, "idleTimeout", 1000, 0);
  endpoint->is_shared = crib_json_get_boolean (json, "shared", false);
  if (endpoint->is_shared && endpoint->url != nullptr)
    return crib_set_error_invalid (
      error, "\"shared\" applies only to a server with a \"command\". Remove it");
  if (endpoint->url != nullptr && crib_oauth_config_is_enabled (json, endpoint->values))
    endpoint->oauth_entry = json;
  return endpoint->oauth_entry == nullptr || crib_oauth_config_validate (json, error);
}

static void
reject_entry (CribServerConfig *config, const char *reason)
{
  config->error_message =
    g_strdup_printf ("%s: MCP server \"%s\" is skipped: %s.", config->path, config->name, reason);
}

static CribServerConfig *
parse_entry (const char *name, json_object *json, const char *path)
{
  CribServerConfig *config = g_rc_box_new0 (CribServerConfig);
  g_autoptr (GString) printable_name = g_string_new (nullptr);
  g_autoptr (GError) error = nullptr;

  crib_utf8_append_preview (printable_name, crib_span (name), 200);
  config->name = g_strdup (printable_name->str);
  config->group =
    g_strcanon (g_strconcat ("mcp__", name, nullptr), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
  config->path = g_strdup (path);
  if (json_object_is_type (json, json_type_object))
    config->json = crib_dialect_translate_entry (json, &error);
  if (config->json == nullptr)
    config->json = json_object_get (json);
  config->endpoint.json = crib_json_print (config->json);
  config->is_disabled = is_disabled (config->json);
  if (config->is_disabled)
    return config;

  if (error != nullptr || !parse_endpoint (config->json, &config->endpoint, &error))
    reject_entry (config, error->message);
  else if (has_millisecond_timeout (config->json))
    config->warning = g_strdup_printf (
      "%s: the \"timeout\" of MCP server \"%s\" is read as milliseconds. Its unit is seconds: write "
      "%d, or use \"tool_timeout_sec\" for a timeout of hours.",
      path, config->name, get_timeout (config->json) / 1000);
  else if (get_timeout (config->json) >= MIN_MILLISECOND_TIMEOUT)
    config->warning = g_strdup_printf (
      "%s: the \"timeout\" of MCP server \"%s\" is in seconds, and so %.1f hours. If that is "
      "intended, write it as \"tool_timeout_sec\".",
      path, config->name, get_timeout (config->json) / 3600.0);
  return config;
}

static void
find_conflicting_prefixes (CribServerConfig *config, GHashTable *groups)
{
  g_autoptr (GStrvBuilder) conflicting_prefixes = g_strv_builder_new ();
  g_autofree char *prefix = g_strconcat (config->group, "_", nullptr);
  GHashTableIter iter;

  g_hash_table_iter_init (&iter, groups);
  for (gpointer group; g_hash_table_iter_next (&iter, &group, nullptr);)
    if (g_str_has_prefix (group, prefix))
      {
        g_autofree char *other_prefix = g_strconcat (group, "__", nullptr);

        g_strv_builder_add (conflicting_prefixes, other_prefix);
      }
  g_strfreev (config->conflicting_prefixes);
  config->conflicting_prefixes = g_strv_builder_end (conflicting_prefixes);
}

static void
resolve_name_conflicts (GPtrArray *configs)
{
  g_autoptr (GHashTable) groups = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < configs->len; i++)
    {
      CribServerConfig *config = configs->pdata[i];
      const char *duplicate_name = g_hash_table_lookup (groups, config->group);

      if (crib_server_config_get_endpoint (config) == nullptr)
        continue;
      if (duplicate_name == nullptr)
        g_hash_table_insert (groups, config->group, config->name);
      else
        {
          g_autofree char *reason = g_strdup_printf (
            "its tools would have the same names as those of \"%s\". Rename it", duplicate_name);

          reject_entry (config, reason);
        }
    }
  g_ptr_array_foreach (configs, (GFunc) find_conflicting_prefixes, groups);
}

static bool
validate_file (json_object *file, GError **error)
{
  json_object *servers = nullptr;
  int other_key_count = 0;

  if (!json_object_is_type (file, json_type_object)
      || (json_object_object_get_ex (file, "mcpServers", &servers)
          && !json_object_is_type (servers, json_type_object)))
    return crib_set_error_invalid (error, "expected an object with an \"mcpServers\" object");
  json_object_object_foreach (file, key, value)
    other_key_count +=
      value != nullptr
      && !g_strv_contains ((const char *[]){ "$schema", "autoEnableCodemode", "inputs", nullptr },
                           key);
  return servers != nullptr || crib_json_get (file, "servers", json_type_object) != nullptr
         || other_key_count == 0
         || crib_set_error_invalid (error,
                                    "it has no \"mcpServers\" object. Move the servers into one");
}

static void
parse_entries (GPtrArray *configs, json_object *servers, const char *path)
{
  if (servers == nullptr)
    return;
  json_object_object_foreach (servers, name, json)
    g_ptr_array_add (configs, parse_entry (name, json, path));
}

GPtrArray *
crib_server_configs_parse (CribSpan text, const char *path, GError **error)
{
  if (memchr (text.data, '\0', text.length) != nullptr)
    {
      crib_set_error_invalid (error, "%s: it is UTF-16 or binary. Save it as UTF-8", path);
      return nullptr;
    }

  g_autoptr (GString) json = g_string_new_len (text.data, (gssize) text.length);
  crib_json_blank_comments (json);

  g_autoptr (json_object) file = crib_json_parse (crib_span_from_gstring (json), error);
  if (file == nullptr || !validate_file (file, error))
    {
      g_prefix_error (error, "%s: ", path);
      return nullptr;
    }

  GPtrArray *configs = g_ptr_array_new_with_free_func ((GDestroyNotify) crib_server_config_unref);
  parse_entries (configs, crib_json_get (file, "mcpServers", json_type_object), path);
  parse_entries (configs, crib_json_get (file, "servers", json_type_object), path);
  resolve_name_conflicts (configs);
  return configs;
}

static gboolean
has_same_name (gconstpointer a, gconstpointer b)
{
  return g_str_equal (crib_server_config_get_name (a), crib_server_config_get_name (b));
}

void
crib_server_configs_merge (GPtrArray *configs, GPtrArray *later)
{
  for (guint i = configs->len; i-- > 0;)
    if (g_ptr_array_find_with_equal_func (later, configs->pdata[i], has_same_name, nullptr))
      g_ptr_array_remove_index (configs, i);
  g_ptr_array_extend_and_steal (configs, later);
  resolve_name_conflicts (configs);
}

CribServerConfig *
crib_server_config_ref (CribServerConfig *config)
{
  return g_rc_box_acquire (config);
}

static void
clear_config (gpointer data)
{
  CribServerConfig *config = data;

  g_free (config->name);
  g_free (config->group);
  g_free (config->path);
  g_free (config->warning);
  g_strfreev (config->conflicting_prefixes);
  g_free (config->error_message);
  json_object_put (config->json);
}

void
crib_server_config_unref (CribServerConfig *config)
{
  g_rc_box_release_full (config, clear_config);
}

bool
crib_server_config_equals (const CribServerConfig *a, const CribServerConfig *b)
{
  /* Compare the JSON as text, because the order of patterns is significant. */
  return g_str_equal (a->name, b->name) && g_str_equal (a->path, b->path)
         && g_strcmp0 (a->error_message, b->error_message) == 0
         && g_strv_equal ((const char *const *) a->conflicting_prefixes,
                          (const char *const *) b->conflicting_prefixes)
         && g_str_equal (a->endpoint.json, b->endpoint.json);
}

/* As in Pi, `*` is the only wildcard. */
static bool
match_pattern (const char *pattern, const char *name)
{
  g_autofree char *glob = crib_glob_from_star_pattern (pattern);

  return crib_glob_match (glob, name);
}

/* Returns nullptr if the entry sets none for the tool. */
static json_object *
find_exposure (const CribServerConfig *config, const char *original_name)
{
  json_object *overrides = json_object_object_get (config->json, "toolExposure");
  json_object *exact = json_object_object_get (overrides, original_name);

  if (exact != nullptr)
    return exact;
  if (overrides != nullptr)
    {
      json_object_object_foreach (overrides, pattern, exposure)
        if (match_pattern (pattern, original_name))
          return exposure;
    }
  return json_object_object_get (config->json, "exposure");
}

bool
crib_server_config_hides_tool (const CribServerConfig *config, const char *original_name)
{
  for (gsize i = 0; i < G_N_ELEMENTS (filters); i++)
    {
      json_object *names = json_object_object_get (config->json, filters[i].key);
      bool is_listed = false;

      for (gsize j = 0; names != nullptr && j < json_object_array_length (names); j++)
        is_listed |= match_pattern (json_object_get_string (json_object_array_get_idx (names, j)),
                                    original_name);
      if (names != nullptr && is_listed == filters[i].hides_listed)
        return true;
    }
  return is_hidden (find_exposure (config, original_name));
}

bool
crib_server_config_defers_tool (const CribServerConfig *config, const char *original_name)
{
  const char *exposure = json_object_get_string (find_exposure (config, original_name));

  return exposure != nullptr && !g_str_equal (exposure, "direct");
}

static bool
has_hint (CribSpan annotations, const char *name, const char *value)
{
  return crib_span_equals (crib_json_span_get_member (annotations, name), value);
}

bool
crib_server_config_requires_approval (const CribServerConfig *config,
                                      const char *original_name,
                                      CribSpan annotations)
{
  json_object *settings =
    json_object_object_get (json_object_object_get (config->json, "tools"), original_name);
  const char *mode = crib_json_get_string (settings, "approval_mode")
                       ?: crib_json_get_string (config->json, "default_tools_approval_mode");
  bool is_read_only = has_hint (annotations, "readOnlyHint", "true");

  if (g_strcmp0 (mode, "writes") == 0)
    return !is_read_only;
  if (g_strcmp0 (mode, "auto") == 0)
    return has_hint (annotations, "destructiveHint", "true")
           || !(is_read_only
                || (has_hint (annotations, "destructiveHint", "false")
                    && has_hint (annotations, "openWorldHint", "false")));
  return g_strcmp0 (mode, "prompt") == 0;
}

const char *
crib_server_config_get_url (const CribServerConfig *config)
{
  return crib_json_get_string (config->json, "url");
}

const char *
crib_server_config_get_path (const CribServerConfig *config)
{
  return config->path;
}

const char *
crib_server_config_get_warning (const CribServerConfig *config)
{
  return config->warning;
}

bool
crib_server_config_is_ambiguous (const CribServerConfig *config, const char *tool_name)
{
  for (char **prefix = config->conflicting_prefixes; *prefix != nullptr; prefix++)
    if (g_str_has_prefix (tool_name, *prefix))
      return true;
  return false;
}

const char *
crib_server_config_get_name (const CribServerConfig *config)
{
  return config->name;
}

const char *
crib_server_config_get_group (const CribServerConfig *config)
{
  return config->group;
}

const char *
crib_server_config_get_description (const CribServerConfig *config)
{
  return crib_json_get_string (config->json, "description");
}

const CribServerEndpoint *
crib_server_config_get_endpoint (const CribServerConfig *config)
{
  return config->is_disabled || config->error_message != nullptr ? nullptr : &config->endpoint;
}

const char *
crib_server_config_get_error (const CribServerConfig *config)
{
  return config->error_message;
}

bool
crib_server_config_is_disabled (const CribServerConfig *config)
{
  return config->is_disabled;
}

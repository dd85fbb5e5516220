#include "config/settings.h"

#include "base/error.h"
#include "base/path.h"
#include "base/utf8.h"
#include "config/cached-file.h"
#include "config/toml.h"

#include <fcntl.h>

constexpr gint64 DEFAULT_CLIENT_MEMORY_MB = 256;

typedef struct
{
  CribSettings public;
  CribCachedFile toolcrib_file, xsettings_file;
} Settings;

typedef struct
{
  const char *key;
  glong offset; /* in CribSettings */
  gint64 default_value, min, max;
} IntegerSetting;

#define LIMIT(name, default_value, max)                                                            \
  { #name, G_STRUCT_OFFSET (CribSettings, limits.name), default_value, 1, max }

static const IntegerSetting limits[] = {
  LIMIT (cell_memory_mb, 1024, 1 << 20),
  LIMIT (cell_cpu_seconds, 300, G_MAXINT32),
  LIMIT (cell_output_mb, 16, 2047),
  LIMIT (tool_result_mb, 64, 2047),
  LIMIT (source_mb, 8, 2047),
  LIMIT (live_cells, 64, 1 << 20),
  LIMIT (running_commands, 64, 1 << 20),
  LIMIT (store_mb, 64, 2047),
  LIMIT (journal_mb, 64, 1 << 20),
  LIMIT (client_memory_mb, 0, 1 << 20), /* read_toolcrib_file() computes the default */
  LIMIT (max_output_tokens, 100000, G_MAXINT32),
};

static const IntegerSetting code_mode_integers[] = {
  { "defaultOutputTokens", G_STRUCT_OFFSET (CribSettings, output_tokens), 10000, 1, G_MAXINT32 },
  { "defaultExecYieldMs", G_STRUCT_OFFSET (CribSettings, exec_yield_ms), 10000, 0, G_MAXINT32 },
  { "defaultWaitYieldMs", G_STRUCT_OFFSET (CribSettings, wait_yield_ms), 10000, 0, G_MAXINT32 },
};

static const char *const default_placed_tools[] = {
  "skill", "web__run", "exec_command", "write_stdin", "apply_patch", "view_image", nullptr,
};

/* Reading continues after an error, so that every setting gets a value. The first error is kept. */
typedef struct
{
  CribSettings *settings;
  const char *path;
  GError *error;
} Reader;

static GError **
get_error_slot (Reader *reader)
{
  return reader->error == nullptr ? &reader->error : nullptr;
}

/* The functions below treat a nullptr @table as empty. */
static json_object *
read_root (Reader *reader, const CribCachedFile *file)
{
  if (file->error_message != nullptr)
    crib_set_error_failed (get_error_slot (reader), "%s", file->error_message);
  if (file->text == nullptr)
    return nullptr;
  return crib_toml_parse (crib_span_from_bytes (file->text), file->path, get_error_slot (reader));
}

static json_object *
read_typed_value (Reader *reader,
                  json_object *table,
                  const char *key,
                  json_type type,
                  const char *expected)
{
  json_object *value = json_object_object_get (table, key);

  if (value == nullptr || json_object_is_type (value, type))
    return value;
  crib_toml_set_error (get_error_slot (reader), reader->path, value, "%s must be %s", key,
                       expected);
  return nullptr;
}

static json_object *
read_table (Reader *reader, json_object *table, const char *key)
{
  return read_typed_value (reader, table, key, json_type_object, "a table");
}

static void
read_integer (Reader *reader, json_object *table, const IntegerSetting *setting)
{
  gint64 *field = G_STRUCT_MEMBER_P (reader->settings, setting->offset);
  json_object *value = json_object_object_get (table, setting->key);

  *field = setting->default_value;
  if (value != nullptr && !crib_toml_get_integer (value, setting->min, setting->max, field))
    crib_toml_set_error (get_error_slot (reader), reader->path, value,
                         "%s must be a whole number from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT
                         ", without quotes",
                         setting->key, setting->min, setting->max);
}

static void
read_names (Reader *reader, json_object *table, const char *key, GStrv *names, GStrv default_value)
{
  json_object *value = json_object_object_get (table, key);

  g_strfreev (*names);
  *names = crib_toml_dup_strings (value);
  if (value != nullptr && *names == nullptr)
    crib_toml_set_error (get_error_slot (reader), reader->path, value,
                         "%s must be an array of strings, as in %s = [\"name\"]", key, key);
  if (*names == nullptr)
    *names = default_value != nullptr ? g_strdupv (default_value) : g_new0 (char *, 1);
  for (GStrv name = *names; *name != nullptr; name++)
    g_strstrip (*name);
}

/* Moves the reader's error, if any, to @message, between @prefix and @suffix. */
static void
store_error (Reader *reader, char **message, const char *prefix, const char *suffix)
{
  g_autoptr (GError) error = g_steal_pointer (&reader->error);
  g_autofree char *text =
    error != nullptr ? g_strconcat (prefix, error->message, suffix, nullptr) : nullptr;

  g_free (*message);
  *message = text != nullptr ? g_utf8_make_valid (text, -1) : nullptr;
}

static void
read_policy (Reader *reader, json_object *root, CribPolicy *policy)
{
  json_object *table = read_table (reader, root, "policy");

  read_names (reader, table, "deny", &policy->deny, nullptr);
  read_names (reader, table, "ask", &policy->ask, nullptr);
  read_names (reader, table, "allow", &policy->allow, nullptr);
  read_names (reader, table, "allow_read_only", &policy->allow_read_only, nullptr);
  crib_toml_check_keys (table,
                        (const char *[]){ "deny", "ask", "allow", "allow_read_only", nullptr },
                        "[policy] key", reader->path, get_error_slot (reader));
}

void
crib_settings_clear_policy (CribPolicy *policy)
{
  g_strfreev (policy->deny);
  g_strfreev (policy->ask);
  g_strfreev (policy->allow);
  g_strfreev (policy->allow_read_only);
}

static void
read_toolcrib_file (CribSettings *settings, const CribCachedFile *file)
{
  Reader reader = { settings, file->path };
  g_autoptr (json_object) root = read_root (&reader, file);
  json_object *limit_table = read_table (&reader, root, "limits");
  json_object *stats = read_table (&reader, root, "stats");
  json_object *stats_enabled =
    read_typed_value (&reader, stats, "enabled", json_type_boolean, "true or false");
  const char *limit_keys[G_N_ELEMENTS (limits) + 1] = { nullptr };

  for (gsize i = 0; i < G_N_ELEMENTS (limits); i++)
    {
      limit_keys[i] = limits[i].key;
      read_integer (&reader, limit_table, &limits[i]);
    }
  if (settings->limits.client_memory_mb == 0)
    settings->limits.client_memory_mb =
      MAX (DEFAULT_CLIENT_MEMORY_MB, settings->limits.store_mb + settings->limits.journal_mb);
  read_policy (&reader, root, &settings->policy);

  /* A file that does not parse may be one that turns recording off. */
  settings->stats_enabled =
    stats_enabled != nullptr ? json_object_get_boolean (stats_enabled) : reader.error == nullptr;

  crib_toml_check_keys (root, (const char *[]){ "limits", "policy", "stats", nullptr }, "table",
                        file->path, get_error_slot (&reader));
  crib_toml_check_keys (limit_table, limit_keys, "[limits] key", file->path,
                        get_error_slot (&reader));
  crib_toml_check_keys (stats, (const char *[]){ "enabled", nullptr }, "[stats] key", file->path,
                        get_error_slot (&reader));
  store_error (&reader, &settings->error, "", ". No tool runs until this file is fixed.");
}

/* Returns the table [tools.@name]. Other packages share this file, so unknown keys are allowed. It
 * is an error if @name is outside [tools], or is quoted together with the dot after it.
 */
static json_object *
read_namespace (Reader *reader, json_object *root, const char *name)
{
  json_object *tools = read_table (reader, root, "tools");
  json_object *misplaced = json_object_object_get (root, name);

  if (tools != nullptr)
    {
      json_object_object_foreach (tools, key, value)
        if (g_str_has_prefix (key, name) && key[strlen (name)] == '.')
          misplaced = value;
    }
  if (misplaced != nullptr)
    crib_toml_set_error (get_error_slot (reader), reader->path, misplaced,
                         "write %s.KEY = VALUE, with no quotes around the key, under [tools]",
                         name);
  return read_table (reader, tools, name);
}

/* A newer package can have more keys, so only a probable misspelling is an error. */
static void
check_spelling (Reader *reader, json_object *table, const char *const *known)
{
  if (table == nullptr)
    return;
  json_object_object_foreach (table, key, value)
    {
      g_autofree char *suggestion =
        g_strv_contains (known, key) ? nullptr : crib_suggest_names (key, known, 1);

      if (suggestion != nullptr && json_object_object_get (table, suggestion) == nullptr)
        crib_toml_set_error (get_error_slot (reader), reader->path, value,
                             "unknown key %s (did you mean %s?)", key, suggestion);
    }
}

static void
read_xsettings_file (CribSettings *settings, const CribCachedFile *file)
{
  Reader reader = { settings, file->path };
  g_autoptr (json_object) root = read_root (&reader, file);
  json_object *code_mode = read_namespace (&reader, root, "pi-code-mode");
  json_object *tool_search = read_namespace (&reader, root, "pi-tool-search");
  json_object *enabled = read_typed_value (&reader, code_mode, "enabled", json_type_boolean,
                                           "true or false, without quotes");
  const char *code_mode_keys[G_N_ELEMENTS (code_mode_integers) + 3] = { "enabled", "tools" };

  settings->code_mode_enabled = enabled == nullptr || json_object_get_boolean (enabled);
  for (gsize i = 0; i < G_N_ELEMENTS (code_mode_integers); i++)
    {
      code_mode_keys[i + 2] = code_mode_integers[i].key;
      read_integer (&reader, code_mode, &code_mode_integers[i]);
    }
  read_names (&reader, code_mode, "tools", &settings->placed_tools, (GStrv) default_placed_tools);
  read_names (&reader, tool_search, "tools", &settings->deferred_tools, nullptr);
  check_spelling (&reader, code_mode, code_mode_keys);
  check_spelling (&reader, tool_search, (const char *[]){ "tools", nullptr });
  store_error (&reader, &settings->xsettings_error, "Could not load xsettings.toml: ",
               root != nullptr ? ". That setting keeps its default." : ". The defaults apply.");
}

bool
crib_settings_refresh (CribSettings *settings)
{
  Settings *self = (Settings *) settings;
  bool toolcrib_changed = crib_cached_file_refresh (&self->toolcrib_file, AT_FDCWD);
  bool xsettings_changed = crib_cached_file_refresh (&self->xsettings_file, AT_FDCWD);
  bool rules_changed = settings->imported_rules != nullptr
                       && settings->imported_rules->refresh (settings->imported_rules);

  if (toolcrib_changed)
    read_toolcrib_file (settings, &self->toolcrib_file);
  if (xsettings_changed)
    read_xsettings_file (settings, &self->xsettings_file);
  return toolcrib_changed || xsettings_changed || rules_changed;
}

CribSettings *
crib_settings_new (const char *agent_dir)
{
  Settings *self = g_new0 (Settings, 1);

  self->public.agent_dir = crib_path_dup_agent_dir (agent_dir);
  self->toolcrib_file.path = g_build_filename (self->public.agent_dir, "toolcrib.toml", nullptr);
  self->xsettings_file.path = g_build_filename (self->public.agent_dir, "xsettings.toml", nullptr);
  crib_cached_file_refresh (&self->toolcrib_file, AT_FDCWD);
  crib_cached_file_refresh (&self->xsettings_file, AT_FDCWD);
  read_toolcrib_file (&self->public, &self->toolcrib_file);
  read_xsettings_file (&self->public, &self->xsettings_file);
  return &self->public;
}

void
crib_settings_set_imported_rules (CribSettings *settings, CribImportedRules *rules)
{
  settings->imported_rules = rules;
}

const CribServerRules *
crib_settings_find_server_rules (const CribSettings *settings, const char *group)
{
  return settings->imported_rules != nullptr && group != nullptr
           ? g_hash_table_lookup (settings->imported_rules->servers, group)
           : nullptr;
}

void
crib_settings_free (CribSettings *settings)
{
  Settings *self = (Settings *) settings;

  crib_cached_file_clear (&self->toolcrib_file);
  crib_cached_file_clear (&self->xsettings_file);
  g_free (settings->agent_dir);
  g_free (settings->model_provider);
  g_free (settings->model_id);
  g_free (settings->error);
  crib_settings_clear_policy (&settings->policy);
  g_free (settings->xsettings_error);
  g_strfreev (settings->placed_tools);
  g_strfreev (settings->deferred_tools);
  g_free (self);
}

void
crib_settings_set_model (CribSettings *settings, const char *provider, const char *id)
{
  g_assert ((provider == nullptr) == (id == nullptr));
  g_free (settings->model_provider);
  g_free (settings->model_id);
  settings->model_provider = g_strdup (provider);
  settings->model_id = g_strdup (id);
}

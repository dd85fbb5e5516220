#include "frontend/cli/environment.h"

#include "base/glob.h"
#include "base/json.h"
#include "base/name-matching.h"
#include "frontend/cli/cli.h"
#include "source/command/program.h"
#include "source/mcp/gateway.h"

#include <fcntl.h>

#define NAME "[A-Za-z_]\\w*"
#define UPPERCASE_NAME "[A-Z][A-Z0-9_]+\\b"

/* Globs for the variables that toolcrib and its bundled tools read, and that programs commonly
 * need. */
static const char *const common_variables[] = {
  "TOOLCRIB_MODEL_DIR",
  "TOOLCRIB_LOG*",
  "TOOLCRIB_SITES_URL",
  "PI_CODING_AGENT_DIR",
  "PI_AUTH_FILE",
  "HERDR_*",
  "XDG_*_HOME",
  "XDG_RUNTIME_DIR",
  "TZDIR",
  "*_proxy",
  "*_PROXY",
  "SSL_CERT_*",
  "*_CA_BUNDLE",
  "NODE_EXTRA_CA_CERTS",
  "SSH_AUTH_SOCK",
  "DBUS_SESSION_BUS_ADDRESS",
  "DISPLAY",
  "WAYLAND_DISPLAY",
  "KUBECONFIG",
};

/* Variables that a shell or toolcrib sets for each process, and the token that no child may
 * inherit. */
static const char *const excluded_variables[] = {
  "PWD", "OLDPWD", "SHLVL", "IFS", "TOOLCRIB_TOOL_DIR", "TOOLCRIB_TOKEN", nullptr,
};

typedef struct
{
  GHashTable *names;
  GStrv exported; /* the names in this process's environment */

  /* In both, the whole match is the name. */
  GRegex *reference; /* a match is added even if the variable is unset */
  GRegex *mention;   /* a match is added only if it is set, since it may be any word or part of a
                        password */
} Collector;

static void
add_name (Collector *collector, const char *name)
{
  if (g_utf8_validate (name, -1, nullptr) && !g_strv_contains (excluded_variables, name))
    g_hash_table_add (collector->names, g_strdup (name));
}

static void
add_exported_names (Collector *collector, const char *glob)
{
  for (GStrv name = collector->exported; *name != nullptr; name++)
    if (crib_glob_match (glob, *name))
      add_name (collector, *name);
}

static void
add_matches (Collector *collector, const GRegex *regex, CribSpan text)
{
  g_autoptr (GMatchInfo) match = nullptr;

  for (g_regex_match_full (regex, text.data, (gssize) text.length, 0, 0, &match, nullptr);
       g_match_info_matches (match); g_match_info_next (match, nullptr))
    {
      g_autofree char *name = g_match_info_fetch (match, 0);

      if (regex == collector->reference || g_getenv (name) != nullptr)
        add_name (collector, name);
    }
}

static void
scan_text (Collector *collector, CribSpan text)
{
  if (text.length == 0)
    return;
  add_matches (collector, collector->reference, text);
  add_matches (collector, collector->mention, text);
}

/* Skips @path unless it is a regular text file within the size limit of config/cached-file.h. */
static void
scan_file (Collector *collector, const char *path)
{
  if (!g_path_is_absolute (path) || !g_file_test (path, G_FILE_TEST_IS_REGULAR))
    return;

  g_auto (CribCachedFile) file = { g_strdup (path) };
  crib_cached_file_refresh (&file, AT_FDCWD);

  CribSpan text = crib_span_from_bytes (file.text);
  if (text.length > 0 && memchr (text.data, '\0', text.length) == nullptr)
    scan_text (collector, text);
}

/* By convention, `gh` reads GH_* and `aws` reads AWS_*. */
static void
add_program_variables (Collector *collector, const char *program)
{
  g_autofree char *basename = g_path_get_basename (program);
  g_autofree char *prefix = g_ascii_strup (basename, -1);
  g_autofree char *glob =
    g_strconcat (g_strcanon (prefix, G_CSET_A_2_Z G_CSET_DIGITS, '_'), "_*", nullptr);

  add_exported_names (collector, glob);
}

static void
scan_definition (Collector *collector, const CribDefinition *definition)
{
  scan_file (collector, definition->path);
  if (definition->error != nullptr)
    return;

  g_autoptr (GStrvBuilder) builder = crib_program_start_argv (definition, nullptr);
  g_auto (GStrv) argv = g_strv_builder_end (builder);
  g_autofree char *program_path = g_find_program_in_path (argv[0]);

  add_program_variables (collector, argv[0]);
  if (program_path != nullptr)
    scan_file (collector, program_path);
  for (GStrv argument = argv + 1; *argument != nullptr; argument++)
    scan_file (collector, *argument);
}

/* Skips an exclusion, and a glob without a prefix, which could match any secret. */
static void
scan_inherited_variables (Collector *collector, json_object *globs)
{
  for (gsize i = 0; i < crib_json_get_array_length (globs); i++)
    {
      const char *glob = json_object_get_string (json_object_array_get_idx (globs, i));

      if (g_ascii_isalpha (glob[0]))
        add_exported_names (collector, glob);
    }
}

static void
scan_entry (Collector *collector, const CribServerConfig *config)
{
  const CribServerEndpoint *entry = crib_server_config_get_endpoint (config);

  if (entry == nullptr)
    return;
  scan_text (collector, crib_span (entry->url));
  scan_text (collector, crib_span (entry->command));
  scan_text (collector, crib_span (entry->cwd));
  if (entry->command != nullptr)
    add_program_variables (collector, entry->command);
  for (gsize i = 0; entry->args != nullptr && i < json_object_array_length (entry->args); i++)
    scan_text (collector,
               crib_span (json_object_get_string (json_object_array_get_idx (entry->args, i))));
  scan_inherited_variables (collector, entry->inherited_variables);
  if (entry->values == nullptr)
    return;
  json_object_object_foreach (entry->values, key, value)
    if (key != nullptr)
      scan_text (collector, crib_span (json_object_get_string (value)));
}

GStrv
crib_environment_list_required (CribRuntimeOptions options)
{
  options.without_mcp = true;
  options.commands.trust = CRIB_PROJECT_EXCLUDED;

  g_autoptr (CribRuntime) runtime = crib_cli_create_quiet_runtime (options);
  g_autoptr (GHashTable) names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr);
  g_auto (GStrv) exported = g_listenv ();
  g_autoptr (GRegex) reference = g_regex_new (
    "\\$\\{(?:env:)?\\K" NAME "(?=\\}|:-)"
    "|(?<![^\\s\"'=])\\$\\K" UPPERCASE_NAME
    "|(?:\\benv\\.|\\b(?:env|environ|ENV)\\[[\"']|\\b(?:getenv|environ\\.get)\\([\"'])\\K" UPPERCASE_NAME,
    G_REGEX_RAW, 0, nullptr);
  g_autoptr (GRegex) mention =
    g_regex_new ("\\$\\K" NAME "|\\b" UPPERCASE_NAME, G_REGEX_RAW, 0, nullptr);
  Collector collector = { names, exported, reference, mention };

  for (gsize i = 0; i < G_N_ELEMENTS (common_variables); i++)
    add_exported_names (&collector, common_variables[i]);

  CribCatalog *catalog = crib_runtime_get_catalog (runtime);
  for (guint i = 0; i < crib_catalog_get_size (catalog); i++)
    scan_definition (&collector, crib_catalog_get_tool (catalog, i)->data);

  g_autoptr (GPtrArray) entries =
    crib_gateway_load_entries (options.mcp_configs, crib_runtime_get_settings (runtime));
  for (guint i = 0; i < entries->len; i++)
    scan_entry (&collector, entries->pdata[i]);

  guint name_count;
  g_autofree gpointer *sorted = g_hash_table_get_keys_as_array (names, &name_count);
  qsort (sorted, name_count, sizeof *sorted, crib_name_compare);
  return g_strdupv ((GStrv) sorted);
}

#include "source/mcp/gateway.h"

#include "base/error.h"
#include "base/name-matching.h"
#include "config/cached-file.h"
#include "config/secrets.h"
#include "mcp/client/oauth/store.h"
#include "source/mcp/tool-import.h"
#include "source/mcp/workspace-variable.h"

#include <fcntl.h>
#include <stdlib.h>

constexpr gsize GATEWAY_ID_LENGTH = 16;
constexpr guint SWEEP_INTERVAL_MS = 100;
constexpr gsize MAX_ERROR_BYTES = 2000; /* beyond this, only a failed server's name is reported */

typedef struct
{
  CribSource base;
  const CribSettings *settings;
  CribGatewayContext context;
  GArray *files;       /* of CribCachedFile */
  bool is_required;    /* the path was given explicitly */
  bool is_nested;      /* an ancestor process is a gateway for the same file */
  char *error_message; /* of the file, not of an entry */

  GPtrArray *upstreams;
  GPtrArray *retired; /* removed or changed; each is freed when its last call ends */
  guint sweep_timer;

  char *token_directory;
  CribStatSnapshot token_snapshot;
} Gateway;

static GStrv
dup_config_paths (const char *const *config_paths, const CribSettings *settings)
{
  g_autofree char *default_path = g_build_filename (settings->agent_dir, "mcp.json", nullptr);
  g_autoptr (GStrvBuilder) paths = g_strv_builder_new ();

  if (config_paths == nullptr)
    g_strv_builder_add (paths, default_path);
  for (; config_paths != nullptr && *config_paths != nullptr; config_paths++)
    {
      g_autofree char *path = g_canonicalize_filename (*config_paths, nullptr);

      g_strv_builder_add (paths, path);
    }
  return g_strv_builder_end (paths);
}

char *
crib_gateway_dup_id (const char *const *config_paths, const CribSettings *settings)
{
  g_auto (GStrv) paths = dup_config_paths (config_paths, settings);
  g_autoptr (GString) location = g_string_new (g_get_host_name ());

  for (GStrv path = paths; *path != nullptr; path++)
    {
      g_autofree char *real = realpath (*path, nullptr);

      g_string_append_printf (location, ":%s", real != nullptr ? real : *path);
    }

  g_autofree char *hash = g_compute_checksum_for_string (G_CHECKSUM_SHA256, location->str, -1);
  return g_strndup (hash, GATEWAY_ID_LENGTH);
}

static GArray *
create_files (GStrv paths)
{
  GArray *files = g_array_new (false, false, sizeof (CribCachedFile));

  g_array_set_clear_func (files, (GDestroyNotify) crib_cached_file_clear);
  for (; *paths != nullptr; paths++)
    g_array_append_vals (files, &(CribCachedFile){ g_strdup (*paths) }, 1);
  return files;
}

/* Returns whether any of @files has changed. */
static bool
refresh_files (GArray *files)
{
  bool has_changed = false;

  for (guint i = 0; i < files->len; i++)
    has_changed |= crib_cached_file_refresh (&g_array_index (files, CribCachedFile, i), AT_FDCWD);
  return has_changed;
}

static GPtrArray *
parse_file (const CribCachedFile *file, bool is_required, GError **error)
{
  CribSpan text = crib_span_from_bytes (file->text);

  if (file->error_message != nullptr)
    crib_set_error_invalid (error, "%s", file->error_message);
  else if (file->text == nullptr && is_required)
    crib_set_error_invalid (error, "%s: no such file", file->path);
  else
    return crib_server_configs_parse (text.length > 0 ? text : crib_span ("{}"), file->path, error);
  return nullptr;
}

/* One invalid file gives no entries at all, because the invalid part could be meant to hide tools.
 */
static GPtrArray *
parse_files (GArray *files, bool is_required, GError **error)
{
  GPtrArray *configs = g_ptr_array_new_with_free_func ((GDestroyNotify) crib_server_config_unref);

  for (guint i = 0; i < files->len; i++)
    {
      GPtrArray *later = parse_file (&g_array_index (files, CribCachedFile, i), is_required, error);

      if (later == nullptr)
        {
          g_ptr_array_set_size (configs, 0);
          break;
        }
      crib_server_configs_merge (configs, later);
    }
  return configs;
}

GPtrArray *
crib_gateway_load_entries (const char *const *config_paths, const CribSettings *settings)
{
  g_auto (GStrv) paths = dup_config_paths (config_paths, settings);
  g_autoptr (GArray) files = create_files (paths);

  refresh_files (files);
  return parse_files (files, config_paths != nullptr, nullptr);
}

static GPtrArray *
read_server_configs (Gateway *self)
{
  g_autoptr (GError) error = nullptr;
  GPtrArray *configs = parse_files (self->files, self->is_required, &error);

  for (guint i = 0; i < self->files->len; i++)
    crib_secrets_scan_servers (
      self->base.redactor,
      crib_span_from_bytes (g_array_index (self->files, CribCachedFile, i).text));
  g_clear_pointer (&self->error_message, g_free);
  if (error != nullptr)
    {
      self->error_message =
        g_strdup_printf ("%s. No MCP server is used until this is fixed.", error->message);
      self->base.on_warning (self->error_message, self->base.data);
    }
  for (guint i = 0; i < configs->len; i++)
    if (crib_server_config_get_warning (configs->pdata[i]) != nullptr)
      self->base.on_warning (crib_server_config_get_warning (configs->pdata[i]), self->base.data);
  return configs;
}

static gboolean
free_idle_retired (gpointer data)
{
  Gateway *self = data;

  for (guint i = self->retired->len; i-- > 0;)
    if (crib_upstream_is_idle (self->retired->pdata[i]))
      g_ptr_array_remove_index_fast (self->retired, i);
  if (self->retired->len == 0)
    self->sweep_timer = 0;
  return self->sweep_timer != 0;
}

static void
schedule_sweep (Gateway *self)
{
  if (self->retired->len > 0 && self->sweep_timer == 0)
    self->sweep_timer = g_timeout_add (SWEEP_INTERVAL_MS, free_idle_retired, self);
}

static gboolean
has_config (gconstpointer upstream, gconstpointer config)
{
  return crib_server_config_equals (crib_upstream_get_config ((CribUpstream *) upstream), config);
}

static void
refresh_gateway (CribSource *source)
{
  Gateway *self = (Gateway *) source;
  gsize limit = CRIB_MB (self->settings->limits.tool_result_mb);
  bool has_same_limit = limit == self->context.max_message_bytes;

  if (crib_stat_snapshot_refresh (&self->token_snapshot, AT_FDCWD, self->token_directory))
    crib_token_stores_add_secrets (self->token_directory, source->redactor);
  if (self->is_nested || (!refresh_files (self->files) && has_same_limit))
    return;
  self->context.max_message_bytes = limit;
  self->context.redactor = source->redactor;

  g_autoptr (GPtrArray) configs = read_server_configs (self);
  GPtrArray *upstreams = g_ptr_array_new_with_free_func ((GDestroyNotify) crib_upstream_free);
  for (guint i = 0, old_index; i < configs->len; i++)
    if (has_same_limit
        && g_ptr_array_find_with_equal_func (self->upstreams, configs->pdata[i], has_config,
                                             &old_index))
      g_ptr_array_add (upstreams, g_ptr_array_steal_index (self->upstreams, old_index));
    else
      g_ptr_array_add (upstreams, crib_upstream_new (configs->pdata[i], &self->context));

  g_ptr_array_extend_and_steal (self->retired, self->upstreams);
  self->upstreams = upstreams;
  schedule_sweep (self);
  source->on_changed (source->data);
}

/* Returns the rules that block the imported server @upstream, or nullptr. It is then not started.
 */
static const CribServerRules *
find_block (const Gateway *self, CribUpstream *upstream)
{
  const CribServerRules *rules = crib_settings_find_server_rules (
    self->settings, crib_server_config_get_group (crib_upstream_get_config (upstream)));

  return rules != nullptr && rules->block_message != nullptr ? rules : nullptr;
}

static void
list_tools (CribSource *source, GPtrArray *tools)
{
  Gateway *self = (Gateway *) source;
  GHashTableIter iter;

  for (guint i = 0; i < self->upstreams->len; i++)
    {
      g_hash_table_iter_init (&iter, crib_upstream_get_tools (self->upstreams->pdata[i]));
      for (gpointer tool; g_hash_table_iter_next (&iter, nullptr, &tool);)
        g_ptr_array_add (tools, crib_tool_ref (tool));
    }
}

static void
list_servers (CribSource *source, GPtrArray *servers)
{
  Gateway *self = (Gateway *) source;

  for (guint i = 0; i < self->upstreams->len; i++)
    {
      const CribServer *server = crib_upstream_get_server (self->upstreams->pdata[i]);

      if (server != nullptr && find_block (self, self->upstreams->pdata[i]) == nullptr)
        g_ptr_array_add (servers, (gpointer) server);
    }
}

static void
refresh_list (CribSource *source, CribMcpListKind kind)
{
  Gateway *self = (Gateway *) source;

  for (guint i = 0; i < self->upstreams->len; i++)
    if (find_block (self, self->upstreams->pdata[i]) == nullptr)
      crib_upstream_refresh_list (self->upstreams->pdata[i], kind);
}

/* A server whose `${workspaceFolder}` has changed is replaced, as for a changed entry. */
static void
set_roots (CribSource *source, CribSpan roots)
{
  Gateway *self = (Gateway *) source;
  CribGatewayContext previous = self->context;
  g_autofree char *previous_roots = previous.roots;
  guint retired_count = self->retired->len;

  self->context.roots = crib_span_dup (roots);
  if (g_strcmp0 (previous_roots, self->context.roots) == 0)
    return;
  for (guint i = 0; i < self->upstreams->len; i++)
    {
      CribUpstream *upstream = self->upstreams->pdata[i];
      CribServerConfig *config = (CribServerConfig *) crib_upstream_get_config (upstream);
      g_autofree char *previous_workspace = crib_workspace_variable_dup (config, &previous);
      g_autofree char *workspace = crib_workspace_variable_dup (config, &self->context);

      if (g_strcmp0 (previous_workspace, workspace) == 0)
        crib_upstream_notify_roots_changed (upstream);
      else
        {
          g_ptr_array_add (self->retired, upstream);
          self->upstreams->pdata[i] = crib_upstream_new (config, &self->context);
        }
    }
  schedule_sweep (self);
  if (self->retired->len > retired_count)
    source->on_changed (source->data);
}

/* Whether @name may be the server's namespace or one of its tools, in any spelling. */
static bool
may_provide_name (const CribServerConfig *config, const char *name)
{
  return crib_mcp_tools_may_include (config, name)
         || crib_name_is_in_namespace (name, crib_server_config_get_group (config));
}

/* A @name that is not in the cache may be a new tool, so it requires a live list. */
static void
list_pending (CribSource *source, const char *name, GPtrArray *groups)
{
  Gateway *self = (Gateway *) source;

  for (guint i = 0; name != nullptr && i < self->upstreams->len; i++)
    if (g_hash_table_contains (crib_upstream_get_tools (self->upstreams->pdata[i]), name))
      return;
  for (guint i = 0; i < self->upstreams->len; i++)
    {
      const CribServerConfig *config = crib_upstream_get_config (self->upstreams->pdata[i]);

      if ((name == nullptr || may_provide_name (config, name))
          && find_block (self, self->upstreams->pdata[i]) == nullptr
          && crib_upstream_discover_tools (self->upstreams->pdata[i], name != nullptr))
        g_ptr_array_add (groups, (char *) crib_server_config_get_group (config));
    }
}

static char *
explain_missing (CribSource *source, const char *name)
{
  Gateway *self = (Gateway *) source;

  for (guint i = 0; i < self->upstreams->len; i++)
    {
      const CribServerConfig *config = crib_upstream_get_config (self->upstreams->pdata[i]);
      const char *error_message = crib_upstream_get_error (self->upstreams->pdata[i]);
      const CribServerRules *block = find_block (self, self->upstreams->pdata[i]);

      if (!may_provide_name (config, name))
        continue;
      if (block != nullptr)
        return g_strdup (block->block_message);
      if (error_message != nullptr)
        return g_strdup (error_message);
      if (crib_server_config_is_disabled (config))
        return g_strdup_printf ("MCP server \"%s\" is disabled or hidden in %s.",
                                crib_server_config_get_name (config),
                                crib_server_config_get_path (config));
    }
  return g_str_has_prefix (name, "mcp__") ? g_strdup (self->error_message) : nullptr;
}

/* Uses the current configuration, so a cell's catalog snapshot cannot call a tool hidden since. */
static CribUpstream *
find_tool_upstream (const Gateway *self, const CribTool *tool)
{
  for (guint i = 0; i < self->upstreams->len; i++)
    {
      const CribServerConfig *config = crib_upstream_get_config (self->upstreams->pdata[i]);

      if (g_str_equal (crib_server_config_get_group (config), tool->group)
          && crib_server_config_get_endpoint (config) != nullptr)
        return self->upstreams->pdata[i];
    }
  return nullptr;
}

static bool
refresh_tool (CribSource *source, CribCall *call)
{
  CribUpstream *upstream = find_tool_upstream ((Gateway *) source, crib_call_get_tool (call));

  return upstream != nullptr && crib_upstream_refresh_tool (upstream, call);
}

static void
call_tool (CribSource *source, CribCall *call)
{
  const CribTool *tool = crib_call_get_tool (call);
  CribUpstream *upstream = find_tool_upstream ((Gateway *) source, tool);

  if (upstream != nullptr)
    {
      crib_upstream_call_tool (upstream, call);
      return;
    }

  g_autofree char *reason = explain_missing (source, tool->name);
  crib_call_reject (call, "%s is no longer available. %s", tool->name,
                    reason != nullptr ? reason : "Its MCP server is no longer configured.");
}

static void
free_gateway (CribSource *source)
{
  Gateway *self = (Gateway *) source;

  g_clear_handle_id (&self->sweep_timer, g_source_remove);
  g_ptr_array_unref (self->upstreams);
  g_ptr_array_unref (self->retired);
  g_array_unref (self->files);
  g_strfreev (self->context.config_paths);
  g_free (self->context.gateway_id);
  g_free (self->context.cwd);
  g_free (self->context.roots);
  g_free (self->error_message);
  g_free (self->token_directory);
  g_free (self);
}

static void
append_errors (CribSource *source, GString *out)
{
  Gateway *self = (Gateway *) source;
  gsize start = out->len;

  if (self->error_message != nullptr)
    g_string_append_printf (out, "\n\n%s", self->error_message);
  for (guint i = 0; i < self->upstreams->len; i++)
    {
      CribUpstream *upstream = self->upstreams->pdata[i];
      const CribServerRules *block = find_block (self, upstream);
      const char *error_message =
        block != nullptr ? block->block_message : crib_upstream_get_error (upstream);

      if (block != nullptr ? !block->is_error
                           : error_message == nullptr
                               || g_hash_table_size (crib_upstream_get_tools (upstream)) > 0)
        continue;
      if (out->len - start < MAX_ERROR_BYTES)
        g_string_append_printf (out, "\n\nLeft out: %s", error_message);
      else
        g_string_append_printf (out, "\n\nLeft out: MCP server \"%s\" also failed.",
                                crib_server_config_get_name (crib_upstream_get_config (upstream)));
    }
}

CribSource *
crib_gateway_new (const char *const *config_paths, const char *cwd, const CribSettings *settings)
{
  static const CribSourceClass class = {
    .name = "mcp",
    .refresh = refresh_gateway,
    .list = list_tools,
    .list_pending = list_pending,
    .explain_missing = explain_missing,
    .append_errors = append_errors,
    .list_servers = list_servers,
    .refresh_list = refresh_list,
    .set_roots = set_roots,
    .refresh_tool = refresh_tool,
    .call = call_tool,
    .free = free_gateway,
  };
  const char *chain = g_getenv (CRIB_GATEWAY_CHAIN_VARIABLE);
  GStrv paths = dup_config_paths (config_paths, settings);
  char *gateway_id = crib_gateway_dup_id (config_paths, settings);
  Gateway *self = g_new (Gateway, 1);

  *self = (Gateway){
    .base = { &class },
    .settings = settings,
    .context = { &self->base, nullptr, paths, gateway_id,
                 g_canonicalize_filename (cwd != nullptr ? cwd : ".", nullptr),
                 .agent_dir = settings->agent_dir },
    .files = create_files (paths),
    .token_directory = crib_token_stores_dup_directory (settings->agent_dir),
    .is_required = config_paths != nullptr,
    .is_nested = chain != nullptr && strstr (chain, gateway_id) != nullptr,
    .upstreams = g_ptr_array_new_with_free_func ((GDestroyNotify) crib_upstream_free),
    .retired = g_ptr_array_new_with_free_func ((GDestroyNotify) crib_upstream_free),
  };
  return &self->base;
}

static void
ignore_change (gpointer data)
{
}

static void
ignore_warning (const char *message, gpointer data)
{
}

CribSource *
crib_gateway_new_standalone (const char *const *config_paths,
                             const char *cwd,
                             const CribSettings *settings,
                             CribRedactor *redactor)
{
  CribSource *source = crib_gateway_new (config_paths, cwd, settings);

  crib_secrets_scan_environment (redactor);
  source->redactor = redactor;
  source->on_changed = ignore_change;
  source->on_warning = ignore_warning;
  refresh_gateway (source);
  return source;
}

CribUpstream *
crib_gateway_find_upstream (CribSource *source, const char *name, GError **error)
{
  Gateway *self = (Gateway *) source;
  g_autoptr (GString) names = g_string_new (nullptr);

  for (guint i = 0; i < self->upstreams->len; i++)
    {
      const CribServerConfig *config = crib_upstream_get_config (self->upstreams->pdata[i]);

      if (g_str_equal (crib_server_config_get_name (config), name))
        return self->upstreams->pdata[i];
      g_string_append_printf (names, "%s%s",
                              i > 0 ? ", " : " It has: ", crib_server_config_get_name (config));
    }

  g_autofree char *paths = g_strjoinv (" + ", self->context.config_paths);
  if (self->error_message != nullptr)
    crib_set_error_invalid (error, "%s", self->error_message);
  else
    crib_set_error_invalid (error, "%s has no MCP server \"%s\".%s", paths, name, names->str);
  return nullptr;
}

void
crib_gateway_check (const char *const *config_paths,
                    const char *cwd,
                    const CribSettings *settings,
                    CribServerFunc func,
                    gpointer data)
{
  g_autoptr (CribRedactor) redactor = crib_redactor_new ();
  CribSource *source = crib_gateway_new_standalone (config_paths, cwd, settings, redactor);
  Gateway *self = (Gateway *) source;

  if (self->error_message != nullptr)
    func (nullptr, 0, self->error_message, data);
  for (guint i = 0; i < self->upstreams->len; i++)
    crib_upstream_discover_tools (self->upstreams->pdata[i], true);
  for (guint i = 0; i < self->upstreams->len; i++)
    {
      CribUpstream *upstream = self->upstreams->pdata[i];
      const CribServerConfig *config = crib_upstream_get_config (upstream);

      while (crib_upstream_get_error (upstream) == nullptr
             && (crib_upstream_discover_tools (upstream, true)
                 || crib_upstream_discover_tools (upstream, false)))
        g_main_context_iteration (nullptr, true);
      if (!crib_server_config_is_disabled (config))
        func (crib_server_config_get_name (config),
              g_hash_table_size (crib_upstream_get_tools (upstream)),
              crib_upstream_get_error (upstream), data);
    }
  free_gateway (source);
}

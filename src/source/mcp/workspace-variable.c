#include "source/mcp/workspace-variable.h"

#include "base/json-span.h"

#include <stdlib.h>

bool
crib_workspace_variable_is_used (const CribServerConfig *config)
{
  const CribServerEndpoint *endpoint = crib_server_config_get_endpoint (config);

  return endpoint != nullptr
         && (strstr (endpoint->json, "${workspaceFolder") != nullptr
             || strstr (endpoint->json, "${workspaceRoot") != nullptr);
}

static bool
is_project_directory (const char *directory)
{
  g_autofree char *real = realpath (directory, nullptr);
  g_autofree char *home = realpath (g_get_home_dir (), nullptr);

  return g_strcmp0 (real, home) != 0 && g_strcmp0 (real, "/") != 0;
}

static char *
dup_config_project (const CribServerConfig *config)
{
  g_autofree char *directory = g_path_get_dirname (crib_server_config_get_path (config));
  g_autofree char *project = g_path_get_dirname (directory);

  if (!g_str_has_suffix (directory, "/.vscode") && !g_str_has_suffix (directory, "/.cursor"))
    return nullptr;
  return is_project_directory (project) ? g_steal_pointer (&project) : nullptr;
}

/* Of a workspace with several directories, the one in which toolcrib runs is preferred. */
static char *
dup_root (const CribGatewayContext *context)
{
  CribJsonSpanIter iter = crib_json_span_iterate (crib_span (context->roots));
  g_autofree char *first = nullptr;

  for (CribSpan root; crib_json_span_next (&iter, nullptr, &root);)
    {
      g_autofree char *uri = crib_json_span_dup_string (crib_json_span_get_member (root, "uri"));
      g_autofree char *path = g_filename_from_uri (uri ?: "", nullptr, nullptr);

      if (g_strcmp0 (path, context->cwd) == 0)
        return g_steal_pointer (&path);
      if (first == nullptr)
        first = g_steal_pointer (&path);
    }
  return g_steal_pointer (&first);
}

char *
crib_workspace_variable_dup (const CribServerConfig *config, const CribGatewayContext *context)
{
  if (!crib_workspace_variable_is_used (config))
    return nullptr;

  char *directory = g_strdup (g_getenv ("workspaceFolder"))
                      ?: dup_config_project (config) ?: dup_root (context);
  if (directory == nullptr && is_project_directory (context->cwd))
    directory = g_strdup (context->cwd);
  return directory;
}

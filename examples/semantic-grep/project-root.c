#include "project-root.h"

#include "base/path.h"
#include "common/result.h"
#include "common/tool.h"

#include <stdlib.h>

static const char *
get_string_item (json_object *array, gsize index)
{
  const char *text = json_object_get_string (json_object_array_get_idx (array, index));

  return text != nullptr ? text : "null";
}

static bool
has_marker (const Config *config, const char *directory)
{
  for (gsize i = 0; i < result_get_length (config->markers); i++)
    {
      g_autofree char *path =
        g_build_filename (directory, get_string_item (config->markers, i), nullptr);

      if (g_file_test (path, G_FILE_TEST_EXISTS))
        return true;
    }
  return false;
}

static char *
find_marked_ancestor (const Config *config, const char *directory)
{
  if (has_marker (config, directory))
    return g_strdup (directory);

  g_autofree char *parent = g_path_get_dirname (directory);
  return g_str_equal (parent, directory) ? nullptr : find_marked_ancestor (config, parent);
}

static bool
check_root_allowed (const Config *config, const char *root, GError **reason)
{
  g_autofree char *name = g_path_get_basename (root);

  for (gsize i = 0; i < result_get_length (config->denied_paths); i++)
    {
      g_autofree char *denied =
        crib_path_resolve (get_string_item (config->denied_paths, i), nullptr);
      g_autofree char *real_path = realpath (denied, nullptr);

      if (g_strcmp0 (root, real_path) == 0)
        return crib_set_error_failed (reason, "%s is in safety.denyRootPaths", root);
    }
  for (gsize i = 0; i < result_get_length (config->denied_names); i++)
    if (g_str_equal (name, get_string_item (config->denied_names, i)))
      return crib_set_error_failed (reason, "%s is in safety.denyRootBasenames", name);
  return true;
}

char *
find_project_root (const Config *config, GError **reason)
{
  g_autofree char *cwd = g_get_current_dir ();
  g_autofree char *root = find_marked_ancestor (config, cwd);

  if (root == nullptr && config->requires_marker)
    {
      crib_set_error_failed (reason, "no project marker found");
      return nullptr;
    }
  if (root == nullptr)
    root = g_steal_pointer (&cwd);
  return check_root_allowed (config, root, reason) ? g_steal_pointer (&root) : nullptr;
}

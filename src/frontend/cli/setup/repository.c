#include "frontend/cli/setup/repository.h"

#include "frontend/cli/setup/document.h"

/* Returns the root of the work tree that contains @directory, or nullptr. */
static char *
find_work_tree (const char *directory)
{
  g_autofree char *path = g_build_filename (directory, ".git", nullptr);
  g_autofree char *parent = g_path_get_dirname (directory);

  if (g_file_test (path, G_FILE_TEST_EXISTS))
    return g_strdup (directory);
  return g_str_equal (parent, directory) ? nullptr : find_work_tree (parent);
}

GStrv
crib_repository_list_ancestors (const char *directory, CribSearchExtent extent)
{
  g_autoptr (GStrvBuilder) ancestors = g_strv_builder_new ();
  g_autofree char *current = g_canonicalize_filename (directory, "/");
  g_autofree char *root =
    extent != CRIB_SEARCH_WORKING_DIRECTORY ? find_work_tree (current) : nullptr;
  bool has_ancestors = root != nullptr || extent == CRIB_SEARCH_REPOSITORY_OR_ROOT;

  for (;;)
    {
      g_autofree char *parent = g_path_get_dirname (current);

      g_strv_builder_add (ancestors, current);
      if (!has_ancestors || g_strcmp0 (current, root) == 0 || g_str_equal (parent, current))
        return g_strv_builder_end (ancestors);
      g_free (current);
      current = g_steal_pointer (&parent);
    }
}

/* Returns the path that follows @prefix in the file @name of @directory, or nullptr. */
static char *
read_git_link (const char *directory, const char *name, const char *prefix)
{
  g_autofree char *path = g_build_filename (directory, name, nullptr);
  g_autoptr (GBytes) bytes = crib_document_read (path, nullptr);
  g_autofree char *text = crib_span_dup (crib_span_from_bytes (bytes));

  return text != nullptr && g_str_has_prefix (text, prefix)
           ? g_canonicalize_filename (g_strstrip (text + strlen (prefix)), directory)
           : nullptr;
}

char *
crib_repository_dup_main_root (const char *directory)
{
  g_autofree char *root = find_work_tree (directory) ?: g_strdup (directory);
  g_autofree char *git_directory = read_git_link (root, ".git", "gitdir:");
  g_autofree char *common_directory =
    git_directory != nullptr ? read_git_link (git_directory, "commondir", "") : nullptr;

  if (common_directory == nullptr)
    return g_steal_pointer (&root);
  return g_str_has_suffix (common_directory, "/.git") ? g_path_get_dirname (common_directory)
                                                      : g_steal_pointer (&common_directory);
}

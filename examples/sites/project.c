#include "project.h"

#include "base/path.h"
#include "common/subprocess.h"
#include "common/tool.h"
#include "error.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

static char *
find_root (const char *directory, GError **error)
{
  g_autofree char *requested_path =
    crib_path_resolve (directory != nullptr ? directory : ".", nullptr);
  g_autofree char *real_path = realpath (requested_path, nullptr);

  if (real_path == nullptr || !g_file_test (real_path, G_FILE_TEST_IS_DIR))
    {
      sites_error_set (error, SITES_ERROR_INVALID_PARAMS, "project_dir is not a directory: %s",
                       requested_path);
      return nullptr;
    }

  g_autofree char *git_root = run_git (real_path, nullptr, "rev-parse", "--show-toplevel", nullptr);
  if (git_root != nullptr && directory != nullptr && !g_str_equal (git_root, real_path))
    {
      sites_error_set (error, SITES_ERROR_INVALID_PARAMS,
                       "project_dir must be the root of its repository: %s", git_root);
      return nullptr;
    }
  return g_strdup (git_root != nullptr ? git_root : real_path);
}

/* The kernel releases a flock() when the process exits, so the lock cannot become stale. */
static bool
lock_project (Project *project, GError **error)
{
  project->lock_fd = open (project->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  return (project->lock_fd >= 0 && flock (project->lock_fd, LOCK_EX) == 0)
         || tool_fail_errno (error, project->root);
}

static bool
read_manifest (Project *project, GError **error)
{
  const char *path = project->manifest_path;
  g_autofree char *directory = g_path_get_dirname (path);

  /* Following a symbolic link would let project_bind() copy an outside file into the project. */
  if (g_file_test (directory, G_FILE_TEST_IS_SYMLINK) || g_file_test (path, G_FILE_TEST_IS_SYMLINK))
    return crib_set_error_failed (
      error, "%s is reached through a symbolic link; make it a regular file", path);

  project->manifest = g_file_test (path, G_FILE_TEST_EXISTS) ? crib_json_load (path, error)
                                                             : json_object_new_object ();
  return project->manifest != nullptr
         && (json_object_is_type (project->manifest, json_type_object)
             || crib_set_error_failed (error, "%s must contain a JSON object", path));
}

Project *
project_open (const char *directory, bool exclusive, GError **error)
{
  g_autoptr (Project) project = g_new (Project, 1);

  *project = (Project){ .root = find_root (directory, error), .lock_fd = -1 };
  if (project->root == nullptr || (exclusive && !lock_project (project, error)))
    return nullptr;
  project->manifest_path = g_build_filename (project->root, PROJECT_MANIFEST, nullptr);
  return read_manifest (project, error) ? g_steal_pointer (&project) : nullptr;
}

void
project_free (Project *project)
{
  if (project->lock_fd >= 0)
    close (project->lock_fd);
  json_object_put (project->manifest);
  g_free (project->manifest_path);
  g_free (project->root);
  g_free (project);
}

const char *
project_get_id (const Project *project)
{
  const char *id = crib_json_get_string (project->manifest, "project_id");

  return id != nullptr && *id != '\0' ? id : nullptr;
}

bool
project_bind (Project *project, const char *id, GError **error)
{
  g_autofree char *directory = g_path_get_dirname (project->manifest_path);

  crib_json_set_string (project->manifest, "project_id", id);
  if (g_mkdir_with_parents (directory, 0777) != 0)
    return tool_fail_errno (error, directory);

  g_autofree char *text = g_strconcat (crib_json_print_pretty (project->manifest), "\n", nullptr);
  return g_file_set_contents_full (project->manifest_path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT,
                                   0600, error);
}

bool
project_check_commit (const char *root, const char *commit, const char *project_id, GError **error)
{
  g_autofree char *object = g_strconcat (commit, ":" PROJECT_MANIFEST, nullptr);
  g_autofree char *text = run_git (root, nullptr, "cat-file", "blob", object, nullptr);
  g_autoptr (json_object) manifest = crib_json_parse (crib_span (text), nullptr);

  return g_strcmp0 (crib_json_get_string (manifest, "project_id"), project_id) == 0
         || crib_set_error_failed (
           error, "%s has no " PROJECT_MANIFEST " with project_id %s; commit it first", commit,
           project_id);
}

char *
project_dup_clean_commit (const Project *project, GError **error)
{
  g_autofree char *changes =
    run_git (project->root, error, "status", "--porcelain", "--untracked-files=normal", nullptr);

  if (changes == nullptr
      || !project_check_commit (project->root, "HEAD", project_get_id (project), error))
    return nullptr;
  if (*changes == '\0')
    return run_git (project->root, error, "rev-parse", "HEAD", nullptr);
  crib_set_error_failed (
    error, "a version requires a clean working tree; commit or remove the changes first");
  return nullptr;
}

char *
project_resolve_new_directory (const char *directory, GError **error)
{
  g_autofree char *path = crib_path_resolve (directory, nullptr);
  g_autofree char *parent = g_path_get_dirname (path);

  if (g_file_test (path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK))
    crib_set_error_invalid (error, "project_dir already exists: %s; pass a new directory", path);
  else if (!g_file_test (parent, G_FILE_TEST_IS_DIR))
    crib_set_error_invalid (error, "the parent of project_dir is not a directory: %s", parent);
  else
    return g_steal_pointer (&path);
  return nullptr;
}

/* project.h: a site's local directory, which .openai/hosting.json binds to a project_id. */
#pragma once

#include "base/json.h"

#define PROJECT_MANIFEST ".openai/hosting.json"

typedef struct
{
  char *root;
  char *manifest_path;
  json_object *manifest; /* an empty object if the file is missing */
  int lock_fd;           /* -1 if not locked */
} Project;

/* @directory must be a repository's root or outside any repository. nullptr selects the root of the
 * working directory's repository, or else the working directory. With @exclusive, blocks until it
 * acquires an exclusive lock on the root.
 */
[[nodiscard]] Project *project_open (const char *directory, bool exclusive, GError **error);
void project_free (Project *project);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Project, project_free)

/* Returns nullptr if @project is not bound to a site. */
const char *project_get_id (const Project *project);

/* Atomically writes @id to the manifest, preserving its other members. */
[[nodiscard]] bool project_bind (Project *project, const char *id, GError **error);

/* Returns the id of HEAD. Fails unless the working tree is clean and HEAD contains the manifest. */
[[nodiscard]] char *project_dup_clean_commit (const Project *project, GError **error);

/* Fails unless the manifest in @commit, in the repository at @root, has @project_id. */
[[nodiscard]] bool project_check_commit (const char *root,
                                         const char *commit,
                                         const char *project_id,
                                         GError **error);

/* Returns the absolute path of @directory, which must not exist and must have an existing parent.
 */
[[nodiscard]] char *project_resolve_new_directory (const char *directory, GError **error);

/* repository.h: the Git repository of a working directory, which bounds an agent's project. */
#pragma once

#include <glib.h>

/* How far above its working directory an agent looks for a project's files. */
typedef enum : guint8
{
  CRIB_SEARCH_REPOSITORY,         /* up to the root of the work tree, if there is one */
  CRIB_SEARCH_REPOSITORY_OR_ROOT, /* without one, up to the root of the file system */
  CRIB_SEARCH_WORKING_DIRECTORY,
} CribSearchExtent;

/* Returns the absolute path @directory, and then its ancestors within @extent. */
[[nodiscard]] GStrv crib_repository_list_ancestors (const char *directory, CribSearchExtent extent);

/* Returns the root of the main work tree, also from a linked one; or @directory if it is in none.
 */
[[nodiscard]] char *crib_repository_dup_main_root (const char *directory);

/* identity.h: distinguishes a project directory from a later one at the same path.
 *
 * An identity consists of birth times. The content of a cloned or unpacked project cannot set them,
 * and edits, commits, renames and reboots do not change them.
 */
#pragma once

#include <glib.h>

/* Nanoseconds since the epoch; 0 for a file that is missing, or whose file system records none. */
typedef struct
{
  gint64 directory_birth_ns;
  gint64 repository_birth_ns; /* of its `.git` */
} CribIdentity;

CribIdentity crib_identity_read (const char *directory);

/* Whether the `.git` of @directory is newer than another of its entries. That holds after
 * `git init` in a project, and not after `git clone`, which needs an empty directory.
 */
[[nodiscard]] bool crib_identity_is_initialized_in_place (const char *directory);

#include "config/identity.h"

#include <fcntl.h>
#include <sys/stat.h>

static gint64
read_birth_time (const char *directory, const char *name)
{
  g_autofree char *path = g_build_filename (directory, name, nullptr);
  struct statx status;

  if (statx (AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status) != 0
      || (status.stx_mask & STATX_BTIME) == 0)
    return 0;
  return status.stx_btime.tv_sec * 1'000'000'000 + status.stx_btime.tv_nsec;
}

CribIdentity
crib_identity_read (const char *directory)
{
  return (CribIdentity){ read_birth_time (directory, "."), read_birth_time (directory, ".git") };
}

bool
crib_identity_is_initialized_in_place (const char *directory)
{
  gint64 repository_birth_ns = read_birth_time (directory, ".git");
  g_autoptr (GDir) entries = g_dir_open (directory, 0, nullptr);

  for (const char *name; entries != nullptr && (name = g_dir_read_name (entries)) != nullptr;)
    {
      gint64 birth_ns = read_birth_time (directory, name);

      if (birth_ns != 0 && birth_ns < repository_birth_ns)
        return true;
    }
  return false;
}

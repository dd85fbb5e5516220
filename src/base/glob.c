#include "base/glob.h"

#include <fnmatch.h>
#include <glib.h>

bool
crib_glob_match (const char *glob, const char *name)
{
  g_assert (glob != nullptr && name != nullptr);

  return g_str_equal (glob, name) || fnmatch (glob, name, FNM_NOESCAPE) == 0;
}

char *
crib_glob_from_star_pattern (const char *pattern)
{
  GString *glob = g_string_new (pattern);

  g_string_replace (glob, "[", "[[]", 0);
  g_string_replace (glob, "?", "[?]", 0);
  return g_string_free (glob, false);
}

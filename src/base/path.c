#include "base/path.h"

char *
crib_path_expand_home (const char *text)
{
  if (g_str_equal (text, "~") || g_str_has_prefix (text, "~/"))
    return g_strconcat (g_get_home_dir (), text + 1, nullptr);
  return g_strdup (text);
}

char *
crib_path_resolve (const char *path, const char *base)
{
  g_autofree char *expanded = crib_path_expand_home (path);

  return g_canonicalize_filename (expanded, base);
}

char *
crib_path_dup_agent_dir (const char *configured)
{
  const char *path = configured != nullptr ? configured : g_getenv ("PI_CODING_AGENT_DIR");

  return crib_path_resolve (path != nullptr && *path != '\0' ? path : "~/.pi/agent", nullptr);
}

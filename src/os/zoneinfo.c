#include "os/zoneinfo.h"

#include "base/zone-offset.h"

#include <stdlib.h>

#define ZONEINFO "/zoneinfo/"

/* Beyond the range of a JavaScript Date, yet an exact Number when given in milliseconds. */
static constexpr gint64 MAX_SECONDS = 9'000'000'000'000;

static char *
dup_zone_directory (void)
{
  return g_canonicalize_filename (g_getenv ("TZDIR") ?: "/usr/share" ZONEINFO, "/");
}

/* Returns nullptr unless @name is a TZif file in @directory. */
static GTimeZone *
load_zone_file (const char *directory, const char *name)
{
  g_autofree char *path = g_build_filename (directory, name, nullptr);
  g_autofree char *contents = nullptr;

  /* GLib treats any other file as a programming error. */
  if (!g_file_get_contents (path, &contents, nullptr, nullptr)
      || !g_str_has_prefix (contents, "TZif"))
    return nullptr;
  return g_time_zone_new_identifier (path);
}

/* Debian 13 installs no file for an alias such as Asia/Calcutta, but tzdata.zi has the line
 * "L TARGET ALIAS". Returns the target, or nullptr.
 */
static char *
resolve_alias (const char *directory, const char *alias)
{
  g_autofree char *path = g_build_filename (directory, "tzdata.zi", nullptr);
  g_autofree char *pattern = g_strdup_printf ("^L (\\S+) \\Q%s\\E$", alias);
  g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, nullptr);
  g_autofree char *contents = nullptr;
  g_autoptr (GMatchInfo) match = nullptr;

  if (regex == nullptr || !g_file_get_contents (path, &contents, nullptr, nullptr)
      || !g_regex_match (regex, contents, 0, &match))
    return nullptr;
  return g_match_info_fetch (match, 1);
}

/* Returns nullptr unless @name is a zone or an alias in the zone directory. */
static GTimeZone *
load_zone (const char *name)
{
  /* Without a dot, @name cannot leave the directory. Lowercase entries there are not zones. */
  if (!g_ascii_isupper (name[0])
      || name[strspn (name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "/_+-")] != '\0')
    return nullptr;

  g_autofree char *directory = dup_zone_directory ();
  GTimeZone *zone = load_zone_file (directory, name);

  if (zone != nullptr)
    return zone;

  g_autofree char *target = resolve_alias (directory, name);
  return target != nullptr ? load_zone_file (directory, target) : nullptr;
}

/* GLib does not expose transition times, so this bisects for the first second of @interval. */
static gint64
find_interval_start (GTimeZone *zone, int interval)
{
  gint64 low = -MAX_SECONDS, high = MAX_SECONDS;

  while (low < high)
    {
      gint64 middle = low + (high - low) / 2;

      if (g_time_zone_find_interval (zone, G_TIME_TYPE_UNIVERSAL, middle) < interval)
        low = middle + 1;
      else
        high = middle;
    }
  return low;
}

bool
crib_zoneinfo_find_interval (const char *name, gint64 time, CribZoneInterval *interval)
{
  g_autoptr (GTimeZone) zone = load_zone (name);

  if (zone == nullptr)
    return false;

  int index = g_time_zone_find_interval (zone, G_TIME_TYPE_UNIVERSAL, time);
  *interval =
    (CribZoneInterval){ find_interval_start (zone, index), find_interval_start (zone, index + 1),
                        crib_timezone_get_offset (zone, index) };
  return true;
}

GTimeZone *
crib_zoneinfo_load_local (char **name, bool *is_file)
{
  const char *variable = g_getenv ("TZ") ?: "";
  const char *setting = variable + (variable[0] == ':');
  g_autofree char *directory = dup_zone_directory ();
  g_autofree char *path = g_canonicalize_filename (setting, directory);
  g_autofree char *real_path = realpath (path, nullptr);
  const char *suffix = real_path != nullptr ? strstr (real_path, ZONEINFO) : nullptr;
  GTimeZone *zone = g_time_zone_new_identifier (suffix != nullptr ? real_path : setting);

  /* By convention an empty $TZ, or a system without /etc/localtime, means UTC. */
  if (zone == nullptr && (setting[0] == '\0' || g_str_equal (setting, "/etc/localtime")))
    {
      zone = g_time_zone_new_utc ();
      setting = "UTC";
    }
  *is_file = suffix != nullptr;
  *name = g_strdup (*is_file && setting[0] == '/' ? suffix + strlen (ZONEINFO) : setting);
  return zone;
}

/* zone-offset.h: g_time_zone_get_offset() without its error for Europe/Dublin. */
#pragma once

#include <glib.h>

/* Returns the offset from UTC in @interval, in seconds.
 *
 * In a rule such as IST-1GMT0, GLib takes a daylight offset of 0 for a missing one, and substitutes
 * the standard offset plus an hour.
 */
static inline gint32
crib_timezone_get_offset (GTimeZone *zone, int interval)
{
  if (g_time_zone_is_dst (zone, interval)
      && g_str_equal (g_time_zone_get_abbreviation (zone, interval), "GMT"))
    return 0;
  return g_time_zone_get_offset (zone, interval);
}

/* zoneinfo.h: the system's time zone database. */
#pragma once

#include <glib.h>

/* A period in which a zone's offset from UTC is constant, in seconds. `end` is exclusive. */
typedef struct
{
  gint64 start, end, offset;
} CribZoneInterval;

/* Finds the interval of the IANA zone @name that contains the Unix time @time. @name need not be
 * trusted. Returns false if there is no such zone.
 */
bool crib_zoneinfo_find_interval (const char *name, gint64 time, CribZoneInterval *interval);

/* Loads the zone that $TZ specifies as a name, a path or a rule. Returns nullptr if it is none of
 * these. Sets @name to the zone's IANA name if @is_file, and otherwise to the value of $TZ.
 */
[[nodiscard]] GTimeZone *crib_zoneinfo_load_local (char **name, bool *is_file);

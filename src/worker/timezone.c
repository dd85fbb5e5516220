#include "worker/timezone.h"

#include "base/zone-offset.h"
#include "os/zoneinfo.h"

#include <unicode/ucal.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC (UCalendar, ucal_close)

static constexpr gint64 HALF_YEAR_SECONDS = 183 * 24 * 60 * 60;
static constexpr gint64 COMPARISON_END = 4'102'444'800; /* 2100-01-01 */

static GTimeZone *local_zone;
static char *unresolved_name; /* $TZ, if it is neither a zone file nor a rule */
static bool engine_has_name;  /* otherwise the engine runs in UTC */
static bool engine_is_correct;

static int
find_interval (gint64 time)
{
  return g_time_zone_find_interval (local_zone, G_TIME_TYPE_UNIVERSAL, time);
}

static gint32
get_offset_seconds (gint64 time)
{
  return crib_timezone_get_offset (local_zone, find_interval (time));
}

/* Whether ICU, from which the engine takes its data, has the system's offsets for the zone in $TZ
 * from 1970 to COMPARISON_END. Builds of the data differ by design before 1970.
 */
static bool
icu_matches_system (void)
{
  g_autofree gunichar2 *name = g_utf8_to_utf16 (g_getenv ("TZ"), -1, nullptr, nullptr, nullptr);
  UErrorCode status = U_ZERO_ERROR;
  g_autoptr (UCalendar) calendar = ucal_open (name, -1, "en", UCAL_GREGORIAN, &status);

  for (gint64 start = 0, end; start < COMPARISON_END; start = end)
    {
      UDate transition_ms;

      ucal_setMillis (calendar, 1000.0 * (double) start, &status);
      int offset_ms = ucal_get (calendar, UCAL_ZONE_OFFSET, &status)
                      + ucal_get (calendar, UCAL_DST_OFFSET, &status);
      end =
        ucal_getTimeZoneTransitionDate (calendar, UCAL_TZ_TRANSITION_NEXT, &transition_ms, &status)
          ? (gint64) transition_ms / 1000
          : COMPARISON_END;
      for (int i = find_interval (start), last = find_interval (end - 1); i <= last; i++)
        if (crib_timezone_get_offset (local_zone, i) * 1000 != offset_ms)
          return false;
    }
  return U_SUCCESS (status);
}

/* @name alone is not enough: a container may have another zone mounted over that file. */
static bool
is_utc (const char *name)
{
  gint64 now = g_get_real_time () / G_USEC_PER_SEC;

  return g_str_has_suffix (name, "UTC") && get_offset_seconds (now) == 0
         && get_offset_seconds (now + HALF_YEAR_SECONDS) == 0;
}

void
crib_timezone_init (void)
{
  g_autofree char *name = nullptr;
  bool is_file;

  local_zone = crib_zoneinfo_load_local (&name, &is_file);
  if (local_zone == nullptr)
    {
      unresolved_name = g_strdup (name);
      local_zone = g_time_zone_new_utc ();
    }
  engine_is_correct = unresolved_name == nullptr && is_utc (name);
  engine_has_name = is_file || unresolved_name != nullptr;
  g_setenv ("TZ", engine_has_name ? name : "UTC", true);
}

/* (time in ms) -> the offset of local time from UTC at that time, in ms */
CRIB_NATIVE (get_local_offset)
{
  double time = JSValueToNumber (context, CRIB_ARGUMENT (0), nullptr);

  if (!(ABS (time) < 1e17))
    return JSValueMakeNumber (context, 0);

  gint64 ms = (gint64) time;
  return JSValueMakeNumber (context, 1000.0 * get_offset_seconds (ms / 1000 - (ms % 1000 < 0)));
}

/* (samples_match?) -> whether the engine's local time needs no correction. The argument is whether
 * the engine has adopted the zone in $TZ. A true result is kept for later cells.
 */
CRIB_NATIVE (is_engine_zone_correct)
{
  if (!engine_is_correct && engine_has_name && JSValueToBoolean (context, CRIB_ARGUMENT (0)))
    engine_is_correct = unresolved_name != nullptr || icu_matches_system ();
  return JSValueMakeBoolean (context, engine_is_correct);
}

/* () -> $TZ if the system cannot resolve it, else undefined */
CRIB_NATIVE (get_unresolved_zone_name)
{
  if (unresolved_name == nullptr)
    return JSValueMakeUndefined (context);

  g_autofree char *name = g_utf8_make_valid (unresolved_name, -1);
  return crib_engine_make_string (context, crib_span (name));
}

const CribNative crib_natives_timezone[] = {
  { "getLocalOffset", get_local_offset },
  { "isEngineZoneCorrect", is_engine_zone_correct },
  { "getUnresolvedZoneName", get_unresolved_zone_name },
  { nullptr },
};

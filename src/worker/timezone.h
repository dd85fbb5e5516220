/* timezone.h: the system's local time zone, for an engine that reads no zone file.
 *
 * The engine accepts only an IANA name in $TZ, and looks it up in its own data, which may be years
 * older than the system's. If the offsets differ, prelude/timezone.js uses the system's.
 */
#pragma once

#include "worker/engine.h"

/* Loads the zone that $TZ gives as a name, a path or a rule, and sets $TZ to its name for the
 * engine. Call before entering the sandbox and before any thread starts.
 */
void crib_timezone_init (void);

extern const CribNative crib_natives_timezone[];

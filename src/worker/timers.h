/* timers.h: a script's pending setTimeout() calls, by id. Equal deadlines fire in order of id. */
#pragma once

#include <glib.h>

typedef struct CribTimers CribTimers;

[[nodiscard]] CribTimers *crib_timers_new (void);
void crib_timers_free (CribTimers *timers);

/* Returns the timer's id, counting from 1. */
guint crib_timers_add (CribTimers *timers, double delay_ms);
void crib_timers_remove (CribTimers *timers, guint id);

/* Returns the earliest deadline in monotonic time, or -1 if there is none. */
gint64 crib_timers_get_deadline (CribTimers *timers);

/* Removes the earliest timer and returns its id if it is due. Otherwise returns 0. */
guint crib_timers_take_due (CribTimers *timers);

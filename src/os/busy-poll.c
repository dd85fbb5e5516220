#include "os/busy-poll.h"

#include <sched.h>

static constexpr gint64 POLL_DURATION_US = 250;
static constexpr guint MIN_SHORT_INTERVALS = 16;

/* A longer yield means that another process uses this CPU, and sleeping is then faster. */
static constexpr gint64 MAX_YIELD_US = 1000;
static constexpr gint64 BACKOFF_FACTOR = 4;

void
crib_busy_poll_record_input (CribBusyPoll *state)
{
  gint64 now = g_get_monotonic_time ();

  state->short_interval_count = now - state->last_input_time < POLL_DURATION_US
                                  ? MIN (state->short_interval_count + 1, 2 * MIN_SHORT_INTERVALS)
                                  : state->short_interval_count / 2;
  state->last_input_time = now;
}

bool
crib_busy_poll_continue (CribBusyPoll *state)
{
  if (state->short_interval_count < MIN_SHORT_INTERVALS)
    return false;

  gint64 start_time = g_get_monotonic_time ();
  if (start_time - state->last_input_time > POLL_DURATION_US || start_time < state->resume_time)
    return false;
  sched_yield ();

  gint64 yield_us = g_get_monotonic_time () - start_time;
  if (yield_us > MAX_YIELD_US)
    state->resume_time = start_time + (1 + BACKOFF_FACTOR) * yield_us;
  return true;
}

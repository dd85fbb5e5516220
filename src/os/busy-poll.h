/* busy-poll.h: decides when to poll a descriptor instead of sleeping on it.
 *
 * Waking an idle CPU costs more than the rest of a tool call, and a call would do it four times.
 * So after a series of closely spaced inputs, the reader polls briefly for the next one.
 */
#pragma once

#include <glib.h>

/* The state for one descriptor. Initialize it to zero. */
typedef struct
{
  guint short_interval_count;
  gint64 last_input_time, resume_time;
} CribBusyPoll;

void crib_busy_poll_record_input (CribBusyPoll *state);

/* Returns false if the caller should sleep. Otherwise yields the CPU and returns true: the caller
 * then polls with a zero timeout, and calls this again if no input has arrived.
 */
bool crib_busy_poll_continue (CribBusyPoll *state);

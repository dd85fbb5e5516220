/* idle-timer.h: decides when an unused server is stopped.
 *
 * A program that has received no call is stopped soon after its listing. A server that has may hold
 * state, so only the entry's `idleTimeout` stops it.
 */
#pragma once

#include "source/mcp/server-config.h"

typedef struct CribIdleTimer CribIdleTimer;

typedef struct
{
  bool (*is_busy) (gpointer data);

  /* Returns the monotonic time at which a call last ended, or 0. */
  gint64 (*get_last_call_time) (gpointer data);

  /* May free the timer. */
  void (*on_idle) (gpointer data);
} CribIdleTimerHandler;

/* Creates the stopped timer of one connection. Borrows @endpoint and @handler. */
[[nodiscard]] CribIdleTimer *crib_idle_timer_new (const CribServerEndpoint *endpoint,
                                                  const CribIdleTimerHandler *handler,
                                                  gpointer data);
void crib_idle_timer_free (CribIdleTimer *timer);

/* Has no effect on a running timer. */
void crib_idle_timer_start (CribIdleTimer *timer);
void crib_idle_timer_record_call (CribIdleTimer *timer);

#include "source/mcp/idle-timer.h"

/* How long after its start a program that has received no call is stopped. */
constexpr guint UNCALLED_LIFETIME_MS = 20'000;
constexpr guint BUSY_RECHECK_DELAY_MS = 1000;

struct CribIdleTimer
{
  const CribServerEndpoint *endpoint;
  const CribIdleTimerHandler *handler;
  gpointer data;
  bool has_been_called;
  guint source_id;
};

/* Returns 0 if the server is not to be stopped. */
static guint
get_timeout_ms (const CribIdleTimer *timer)
{
  if (timer->has_been_called || timer->endpoint->command == nullptr)
    return timer->endpoint->idle_timeout_ms;
  return MIN (timer->endpoint->idle_timeout_ms ?: G_MAXUINT, UNCALLED_LIFETIME_MS);
}

static void check_idleness (gpointer data);

/* A @delay_ms of 0 only cancels the check. */
static void
schedule_check (CribIdleTimer *timer, guint delay_ms)
{
  g_clear_handle_id (&timer->source_id, g_source_remove);
  if (delay_ms != 0)
    timer->source_id = g_timeout_add_once (delay_ms, check_idleness, timer);
}

static void
check_idleness (gpointer data)
{
  CribIdleTimer *timer = data;
  guint timeout_ms = get_timeout_ms (timer);
  gint64 last_call_time = timer->handler->get_last_call_time (timer->data);
  gint64 idle_ms = (g_get_monotonic_time () - last_call_time) / G_TIME_SPAN_MILLISECOND;

  timer->source_id = 0;
  if (timer->handler->is_busy (timer->data))
    schedule_check (timer, MIN (timeout_ms, BUSY_RECHECK_DELAY_MS));
  else if (last_call_time != 0 && idle_ms < timeout_ms)
    schedule_check (timer, timeout_ms - (guint) idle_ms);
  else
    timer->handler->on_idle (timer->data);
}

CribIdleTimer *
crib_idle_timer_new (const CribServerEndpoint *endpoint,
                     const CribIdleTimerHandler *handler,
                     gpointer data)
{
  return g_memdup2 (&(CribIdleTimer){ endpoint, handler, data }, sizeof (CribIdleTimer));
}

void
crib_idle_timer_free (CribIdleTimer *timer)
{
  schedule_check (timer, 0);
  g_free (timer);
}

void
crib_idle_timer_start (CribIdleTimer *timer)
{
  if (timer->source_id == 0)
    schedule_check (timer, get_timeout_ms (timer));
}

void
crib_idle_timer_record_call (CribIdleTimer *timer)
{
  if (timer->has_been_called)
    return;
  timer->has_been_called = true;
  schedule_check (timer, get_timeout_ms (timer));
}

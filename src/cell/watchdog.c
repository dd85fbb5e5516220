#include "cell/watchdog.h"

#include "os/resource-usage.h"

static constexpr guint MIN_INTERVAL_MS = 10;
static constexpr guint MAX_INTERVAL_MS = 5000;

struct CribWatchdog
{
  CribWorker *worker;
  CribLimits limits;
  const CribWatchdogHandler *handler;
  gpointer data;
  gint64 initial_cpu_us, cpu_us;
  guint interval_ms, timer;
};

/* Returns the message for the first limit that is exceeded, or nullptr. */
static char *
check_limits (CribWatchdog *watchdog)
{
  gsize memory = crib_resource_usage_get_memory (crib_worker_get_pid (watchdog->worker))
                 + watchdog->handler->get_buffered_bytes (watchdog->data);

  if (memory > CRIB_MB (watchdog->limits.cell_memory_mb))
    return g_strdup_printf ("The cell used more than %" G_GINT64_FORMAT " MB of memory (limit "
                            "cell_memory_mb) and was stopped. Work on less data at a time.",
                            watchdog->limits.cell_memory_mb);
  if ((watchdog->cpu_us - watchdog->initial_cpu_us) / G_USEC_PER_SEC
      >= watchdog->limits.cell_cpu_seconds)
    return g_strdup_printf ("The cell computed for more than %" G_GINT64_FORMAT " s (limit "
                            "cell_cpu_seconds) and was stopped. Look for an endless loop.",
                            watchdog->limits.cell_cpu_seconds);
  return nullptr;
}

static void sample_usage (gpointer data);

static void
schedule_sample (CribWatchdog *watchdog, guint interval_ms)
{
  g_clear_handle_id (&watchdog->timer, g_source_remove);
  watchdog->interval_ms = interval_ms;
  watchdog->timer = g_timeout_add_once (interval_ms, sample_usage, watchdog);
}

static void
sample_usage (gpointer data)
{
  CribWatchdog *watchdog = data;
  gint64 previous_cpu_us = watchdog->cpu_us;

  watchdog->timer = 0;
  watchdog->cpu_us = crib_resource_usage_get_cpu (crib_worker_get_pid (watchdog->worker));

  g_autofree char *message = check_limits (watchdog);
  if (message != nullptr)
    watchdog->handler->on_exceeded (message, watchdog->data);
  else
    schedule_sample (watchdog, watchdog->cpu_us != previous_cpu_us
                                 ? MIN_INTERVAL_MS
                                 : MIN (2 * watchdog->interval_ms, MAX_INTERVAL_MS));
}

CribWatchdog *
crib_watchdog_new (CribWorker *worker,
                   const CribLimits *limits,
                   const CribWatchdogHandler *handler,
                   gpointer data)
{
  CribWatchdog *watchdog = g_new (CribWatchdog, 1);
  gint64 cpu_us = crib_resource_usage_get_cpu (crib_worker_get_pid (worker));

  *watchdog = (CribWatchdog){ worker, *limits, handler, data, cpu_us, cpu_us };
  schedule_sample (watchdog, MIN_INTERVAL_MS);
  return watchdog;
}

void
crib_watchdog_free (CribWatchdog *watchdog)
{
  g_clear_handle_id (&watchdog->timer, g_source_remove);
  g_free (watchdog);
}

void
crib_watchdog_reset_interval (CribWatchdog *watchdog)
{
  if (watchdog->interval_ms > MIN_INTERVAL_MS)
    schedule_sample (watchdog, MIN_INTERVAL_MS);
}

/* watchdog.h: enforces the memory and CPU limits of a running worker.
 *
 * The sampling interval doubles for as long as the worker uses no CPU time.
 */
#pragma once

#include "cell/worker.h"
#include "config/settings.h"

typedef struct CribWatchdog CribWatchdog;

typedef struct
{
  /* Returns the bytes that the host buffers for the cell. They count toward its memory limit. */
  gsize (*get_buffered_bytes) (gpointer data);

  /* Runs from the loop, and must free the watchdog. @message names the limit. */
  void (*on_exceeded) (const char *message, gpointer data);
} CribWatchdogHandler;

/* Copies @limits. CPU time counts from now. */
[[nodiscard]] CribWatchdog *crib_watchdog_new (CribWorker *worker,
                                               const CribLimits *limits,
                                               const CribWatchdogHandler *handler,
                                               gpointer data);
void crib_watchdog_free (CribWatchdog *watchdog);

/* Call when the worker has resumed, or is about to. */
void crib_watchdog_reset_interval (CribWatchdog *watchdog);

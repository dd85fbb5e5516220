/* call-dispatch.h: the only path from a caller to a tool. It checks each call's policy and
 * arguments, and limits, traces and samples each result.
 */
#pragma once

#include "config/settings.h"
#include "runtime/result-schemas.h"
#include "runtime/trace.h"
#include "runtime/usage-log.h"

typedef struct CribDispatcher CribDispatcher;

/* The dispatcher borrows every pointer in its options. */
typedef struct
{
  const CribSettings *settings;
  const CribRedactor *redactor;
  CribResultSchemas *result_schemas;
  CribTrace *trace;
  CribUsageLog *usage_log;
  GDestroyNotify refresh_settings; /* called with `data` before a check, at a limited rate */
  gpointer data;
  bool is_dry_run; /* an allowed call finishes with no value, and its tool does not run */
} CribDispatcherOptions;

[[nodiscard]] CribDispatcher *crib_dispatcher_new (const CribDispatcherOptions *options);
void crib_dispatcher_free (CribDispatcher *dispatcher);

/* Fails @call, prompts the user, or passes it to its tool's source. It may end synchronously. */
void crib_dispatcher_start_call (CribDispatcher *dispatcher, CribCall *call);

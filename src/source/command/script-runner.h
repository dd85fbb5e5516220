/* script-runner.h: runs calls of saved scripts, with bounds on their depth and their number.
 *
 * Each depth of nesting has its own queue, with half the slots of the one before. A script waits
 * only for deeper ones, and the deepest can call none, so full queues cannot deadlock.
 */
#pragma once

#include "config/settings.h"
#include "source/call.h"

typedef struct CribScriptRunner CribScriptRunner;

/* Borrows @settings. */
[[nodiscard]] CribScriptRunner *crib_script_runner_new (const CribSettings *settings);

/* Every call must have ended. */
void crib_script_runner_free (CribScriptRunner *runner);

/* @call must come from a cell. */
void crib_script_runner_call (CribScriptRunner *runner, CribCall *call);

/* runner.h: runs calls of command tools: at most `running_commands` at once, in FIFO order. */
#pragma once

#include "config/settings.h"
#include "source/source.h"

typedef struct CribRunner CribRunner;

/* Borrows its arguments. @source provides the redactor. @node may be nullptr. */
[[nodiscard]] CribRunner *crib_runner_new (const CribSource *source,
                                           const char *cwd,
                                           const char *node,
                                           const CribSettings *settings);

/* Every call must have ended. */
void crib_runner_free (CribRunner *runner);

void crib_runner_call (CribRunner *runner, CribCall *call);

/* indexer.h: the background process that completes a project's index and then exits. */
#pragma once

#include <glib.h>

/* The program's option that runs the indexer. Its argument is the project root. */
#define INDEXER_OPTION "--background-indexer"

/* Starts an indexer for @root, unless one is running. Returns false if it cannot start, or if the
 * previous one failed; a new one is started in that case too.
 */
bool indexer_start (const char *root, GError **error);

/* The body of that process. */
[[nodiscard]] bool indexer_run (const char *root, GError **error);

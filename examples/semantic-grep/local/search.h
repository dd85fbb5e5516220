/* search.h: answers a query from the built-in index, which is kept in the user's cache directory.
 */
#pragma once

#include "../report.h"

/* Updates the index of @root for a bounded time, and leaves the remaining work to a background
 * process. Adds up to @limit matches to @report, with a note if the index is incomplete.
 */
[[nodiscard]] bool local_search_project (const char *root,
                                         const char *query,
                                         guint limit,
                                         Report *report,
                                         GError **error);

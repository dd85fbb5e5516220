/* external-index.h: searches an SQLite index that pi-semantic-grep wrote, read-only. */
#pragma once

#include "config.h"
#include "report.h"

/* Embeds @query at the endpoint of @config, and adds up to @limit matches from @path to @report. */
[[nodiscard]] bool external_index_search (const char *path,
                                          const Config *config,
                                          const char *query,
                                          guint limit,
                                          Report *report,
                                          GError **error);

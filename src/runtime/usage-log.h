/* usage-log.h: the record that `toolcrib stats` reads: a file of usage-counts.h lines for each day.
 *
 * A process sums its counts in memory, and appends a line every few seconds and at exit, under
 * flock(). A large file is summed into one line, and files older than 90 days are deleted.
 */
#pragma once

#include "base/redactor.h"
#include "config/settings.h"
#include "runtime/usage-counts.h"
#include "source/call.h"

#define CRIB_USAGE_LOG_SUFFIX ".jsonl"

typedef struct CribUsageLog CribUsageLog;

/* Borrows @settings and @redactor. The log records nothing while @settings disable it. */
[[nodiscard]] CribUsageLog *crib_usage_log_new (const CribSettings *settings,
                                                const CribRedactor *redactor);
void crib_usage_log_free (CribUsageLog *log);

void crib_usage_log_add_cell (CribUsageLog *log, bool has_failed);
void crib_usage_log_add_reply (CribUsageLog *log, gsize byte_count);

/* @result is nullptr for a cancelled call. */
void crib_usage_log_add_call (CribUsageLog *log, CribCall *call, const CribValue *result);

/* Returns the directory of the files, each of which is named YYYY-MM-DD and the suffix. */
[[nodiscard]] char *crib_usage_log_dup_directory (void);

/* Returns the local date @day_count days before today, as YYYY-MM-DD. */
[[nodiscard]] char *crib_usage_log_format_date (int day_count);

/* Returns the content of @path, read under a shared lock. */
[[nodiscard]] GBytes *crib_usage_log_read_file (const char *path, GError **error);

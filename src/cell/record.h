/* record.h: one cell's status, output and calls: the source of its replies and of recall(). */
#pragma once

#include "base/tool-value.h"
#include "cell/output.h"

typedef enum : guint8
{
  CRIB_STATUS_RUNNING,
  CRIB_STATUS_COMPLETED,
  CRIB_STATUS_FAILED,
  CRIB_STATUS_TERMINATED,
} CribStatus;

/* "running", "completed", "failed" or "terminated". */
const char *crib_status_get_name (CribStatus status);

/* One tool call. */
typedef struct
{
  const char *tool; /* one of the record's `tools` */
  CribValue input;
  CribValue result;            /* once `status` is completed or failed */
  CribStatus status;           /* terminated means cancelled */
  bool is_evicted;             /* from `calls` */
  bool is_truncated;           /* its input or result was too large to keep, and is NONE */
  guint64 index;               /* the number of calls that began before it */
  guint64 end_rank;            /* 1 for the call that ended first; 0 while it runs */
  gint64 start_time, end_time; /* monotonic */
} CribCallEntry;

typedef struct
{
  char *id;
  CribStatus status;
  char *error;                   /* of a failed cell */
  char *warnings;                /* why a search or tool list may be incomplete, or nullptr */
  GPtrArray *call_warnings;      /* the first distinct ones about its calls' results */
  bool dropped_timers;           /* it ended while timers were pending */
  bool discards_result;          /* its last statement neither prints nor stores */
  bool has_seen_failure;         /* one of its calls failed, or it recalled such a cell */
  bool has_tool_calls_in_source; /* its source contains a tool call */

  CribOutput *output;         /* nullptr after crib_record_evict_data() */
  CribOutputCounts delivered; /* the output that replies have included */
  bool is_reported;           /* a reply has included its final status */

  GPtrArray *tools;     /* the names called, each once, then nullptr */
  GHashTable *tool_set; /* the same names; created by the first call */
  GQueue calls;         /* the newest CribCallEntry that fit in `calls_limit` bytes, oldest first */
  guint64 n_calls, n_ended, n_cancelled, n_rejected;
  gsize calls_size, calls_limit;
} CribRecord;

[[nodiscard]] CribRecord *crib_record_new (const char *id, gsize calls_limit);
void crib_record_free (CribRecord *record);

/* End each call exactly once, which releases @entry. A nullptr @result means cancelled. */
CribCallEntry *crib_record_begin_call (CribRecord *record,
                                       const char *tool,
                                       const CribValue *input);
void crib_record_end_call (CribRecord *record, CribCallEntry *entry, const CribValue *result);

/* Keeps @warning, which may be nullptr, for the last reply, even if its call is evicted. */
void crib_record_add_call_warning (CribRecord *record, const char *warning);

/* The approximate size in bytes of its output, error and calls. */
gsize crib_record_get_size (const CribRecord *record);

/* Evicts the oldest calls until @bytes are freed, and returns the bytes freed. */
gsize crib_record_evict_calls (CribRecord *record, gsize bytes);

/* Frees the output and calls, and truncates the error. */
void crib_record_evict_data (CribRecord *record);

/* Writes the result of recall(). */
void crib_record_write_json (GString *out, const CribRecord *record);

/* cell.h: one script that runs in a worker, within its limits.
 *
 * A cell has no access to tools: every request goes to on_request(), so none bypasses the policy.
 * on_end() runs exactly once, and the cell is freed when it returns.
 */
#pragma once

#include "cell/pool.h"
#include "cell/record.h"
#include "cell/store.h"
#include "config/settings.h"
#include "ipc/cell-protocol.h"

typedef struct CribCell CribCell;

typedef struct
{
  CribStatus status;
  const char *error;   /* the message, if `status` is CRIB_STATUS_FAILED */
  const GError *cause; /* the error of on_lost() in worker.h, if the worker was lost */

  /* Whether the script returned, threw or called exit(). Only then are the other fields set. */
  bool by_script;
  const char *stack; /* of the thrown error */
  guint line;        /* of a syntax error */
  CribScriptErrorCode error_code;
  bool is_unhandled_rejection;
  bool dropped_timers;
} CribCellResult;

/* All arguments are borrowed. Any callback except on_end() may terminate the cell. */
typedef struct
{
  /* Call crib_cell_send_response() once for @id, now or later. @type is CALL or a later type. */
  void (*on_request) (guint32 id,
                      CribWorkerFrame type,
                      const char *name,
                      const CribValue *input,
                      gpointer data);
  void (*on_item) (const CribItem *item, gpointer data);
  void (*on_yield) (gpointer data);
  void (*on_end) (const CribCellResult *result, gpointer data);
  void (*on_store_write) (gpointer data); /* optional */
} CribCellHandler;

typedef struct
{
  GBytes *code;
  CribSpan run_head; /* the head of the RUN frame: see ipc/cell-protocol.h */
  bool guard_regex;
  const CribLimits *limits;
  CribStoreView *store; /* borrowed until on_end() */
  gconstpointer client; /* an identity: see crib_pool_take_worker() */
} CribCellOptions;

/* No callback runs before this returns. Fails as crib_worker_new() does. */
[[nodiscard]] CribCell *crib_cell_start (CribPool *pool,
                                         const CribCellOptions *options,
                                         const CribCellHandler *handler,
                                         gpointer data,
                                         GError **error);

void crib_cell_send_response (CribCell *cell, guint32 id, const CribValue *response);

/* Kills the worker. on_end() runs before this returns. */
void crib_cell_terminate (CribCell *cell);

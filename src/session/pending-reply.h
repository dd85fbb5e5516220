/* pending-reply.h: the exec or wait request that observes a cell, and the timing of its reply. */
#pragma once

#include "cell/cell.h"
#include "session/reply.h"

typedef struct CribPendingReply CribPendingReply;

typedef struct
{
  /* Called exactly once. A rejected request gets a failed reply. */
  CribReplyFunc on_reply;

  /* Optional: each notify(), immediately. The reply repeats it. */
  void (*on_notify) (const char *cell_id, CribSpan text, gpointer data);

  /* Optional: each item, untruncated, as it is printed. If set, the cell never yields, and the
   * reply has no output and no budget.
   */
  void (*on_output) (const CribItem *item, gpointer data);

  /* The upper bound on any yield time that the script or the model requests; 0 for none. */
  gint64 max_yield_ms;
} CribObserver;

/* For the frontend, until on_reply() is called. */

/* Replies now. An exec's cell is terminated. A wait's continues, and keeps its output. */
void crib_pending_reply_cancel (CribPendingReply *pending);

/* Replies now, as if the yield time had elapsed. */
void crib_pending_reply_yield (CribPendingReply *pending);

/* Stops the yield timer, max_yield_ms included, during a user prompt. Resuming restarts it. */
void crib_pending_reply_set_paused (CribPendingReply *pending, bool is_paused);

const char *crib_pending_reply_get_cell_id (CribPendingReply *pending);
bool crib_pending_reply_get_wake (CribPendingReply *pending);

/* For the session. Each execution has one CribPendingReply, to which requests attach in turn. */

typedef struct
{
  const CribObserver *observer; /* borrowed until the reply */
  gpointer data;
  gint64 yield_ms;
  CribBudget budget;
  bool is_wait;
} CribReplyOptions;

/* Borrows all. */
[[nodiscard]] CribPendingReply *crib_pending_reply_new (CribCell *cell,
                                                        CribRecord *record,
                                                        const CribRedactor *redactor,
                                                        bool wake);
void crib_pending_reply_free (CribPendingReply *pending);

/* Counts the dialogs on which the cell is blocked. While there is one, the yield timer of any
 * request is stopped; it then continues with its remaining time. Calls must be balanced.
 */
void crib_pending_reply_set_blocked (CribPendingReply *pending, bool is_blocked);

/* Returns false if another request is attached. */
bool crib_pending_reply_attach (CribPendingReply *pending, CribReplyOptions options);

/* Reports the @item that was just added to the record, if a request is attached. */
void crib_pending_reply_report_item (CribPendingReply *pending, const CribItem *item);

/* Sends the reply for the record's current state. Returns false if no request is attached. */
bool crib_pending_reply_send (CribPendingReply *pending);

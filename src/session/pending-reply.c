#include "session/pending-reply.h"

#include "session/redacted-output.h"

/* Each empty wait costs a model turn, so consecutive ones are extended, with exponential backoff.
 */
constexpr gint64 MIN_BACKOFF_MS = 1000;
constexpr gint64 MAX_BACKOFF_MS = 30000;

/* A script often ends right after it prints. This delay saves another wait for its status. */
constexpr gint64 OUTPUT_GRACE_MS = 100;

struct CribPendingReply
{
  CribCell *cell;
  CribRecord *record;
  const CribRedactor *redactor;
  bool wake;
  guint empty_wait_count;   /* consecutive */
  CribReplyOptions request; /* its observer is nullptr if none is attached */
  guint timer;
  gint64 deadline; /* of the timer, in monotonic time; 0 if it is not set */
  guint dialog_count;
  gint64 blocked_at;   /* when the timer was stopped, if dialog_count > 0 */
  bool is_backing_off; /* the yield time has elapsed without output */
};

CribPendingReply *
crib_pending_reply_new (CribCell *cell, CribRecord *record, const CribRedactor *redactor, bool wake)
{
  return g_memdup2 (&(CribPendingReply){ cell, record, redactor, wake }, sizeof (CribPendingReply));
}

void
crib_pending_reply_free (CribPendingReply *pending)
{
  g_assert (pending->request.observer == nullptr);
  g_free (pending);
}

static gsize
count_undelivered_items (const CribRecord *record)
{
  return record->output != nullptr
           ? crib_output_get_counts (record->output).item_count - record->delivered.item_count
           : 0;
}

static void
clear_timer (CribPendingReply *pending)
{
  g_clear_handle_id (&pending->timer, g_source_remove);
  pending->deadline = 0;
}

static CribReplyOptions
detach_request (CribPendingReply *pending)
{
  CribReplyOptions request = pending->request;

  pending->request.observer = nullptr;
  clear_timer (pending);
  return request;
}

bool
crib_pending_reply_send (CribPendingReply *pending)
{
  CribReplyOptions request = detach_request (pending);

  if (request.observer == nullptr)
    return false;
  pending->empty_wait_count =
    count_undelivered_items (pending->record) > 0 ? 0 : pending->empty_wait_count + request.is_wait;
  crib_reply_deliver (pending->record, pending->redactor, request.budget,
                      request.observer->on_reply, request.data);
  return true;
}

static gint64
clamp_delay (CribPendingReply *pending, gint64 delay_ms)
{
  gint64 max_ms = pending->request.observer->max_yield_ms;

  return MIN (delay_ms, max_ms > 0 ? max_ms : G_MAXINT32);
}

static gint64
get_backoff_ms (CribPendingReply *pending)
{
  guint count = pending->empty_wait_count;

  if (!pending->request.is_wait || count == 0)
    return 0;
  return clamp_delay (pending, MIN (MIN_BACKOFF_MS << MIN (count - 1, 8), MAX_BACKOFF_MS));
}

static void on_timeout (gpointer data);

static void
set_timer (CribPendingReply *pending, gint64 delay_ms)
{
  gint64 now = g_get_monotonic_time ();

  clear_timer (pending);
  pending->deadline = now + delay_ms * G_TIME_SPAN_MILLISECOND;
  if (pending->dialog_count > 0)
    pending->blocked_at = now;
  else
    pending->timer = g_timeout_add_once ((guint) delay_ms, on_timeout, pending);
}

static void
on_timeout (gpointer data)
{
  CribPendingReply *pending = data;
  gint64 extension_ms = get_backoff_ms (pending) - clamp_delay (pending, pending->request.yield_ms);

  pending->timer = 0;
  pending->is_backing_off =
    !pending->is_backing_off && extension_ms > 0 && count_undelivered_items (pending->record) == 0;
  if (pending->is_backing_off)
    set_timer (pending, extension_ms);
  else
    crib_pending_reply_send (pending);
}

void
crib_pending_reply_set_blocked (CribPendingReply *pending, bool is_blocked)
{
  g_return_if_fail (is_blocked || pending->dialog_count > 0);

  gint64 now = g_get_monotonic_time ();

  if (is_blocked && pending->dialog_count++ == 0)
    {
      g_clear_handle_id (&pending->timer, g_source_remove);
      pending->blocked_at = now;
    }
  else if (!is_blocked && --pending->dialog_count == 0 && pending->deadline != 0)
    {
      pending->deadline += now - pending->blocked_at;
      pending->timer = g_timeout_add_once (
        (guint) (MAX (pending->deadline - now, 0) / G_TIME_SPAN_MILLISECOND), on_timeout, pending);
    }
}

void
crib_pending_reply_set_paused (CribPendingReply *pending, bool is_paused)
{
  pending->is_backing_off = false;
  if (is_paused || pending->request.observer->on_output != nullptr)
    clear_timer (pending);
  else
    set_timer (pending, clamp_delay (pending, pending->request.yield_ms));
}

bool
crib_pending_reply_attach (CribPendingReply *pending, CribReplyOptions options)
{
  if (pending->request.observer != nullptr)
    return false;
  pending->request = options;
  crib_pending_reply_set_paused (pending, false);
  return true;
}

void
crib_pending_reply_report_item (CribPendingReply *pending, const CribItem *item)
{
  const CribObserver *observer = pending->request.observer;
  CribRecord *record = pending->record;

  if (observer == nullptr)
    return;
  if (pending->is_backing_off && count_undelivered_items (record) == 1)
    set_timer (pending, OUTPUT_GRACE_MS);
  if (observer->on_output == nullptr
      && (observer->on_notify == nullptr || item->kind != CRIB_ITEM_NOTIFICATION))
    return;

  gsize count = crib_output_get_counts (record->output).item_count;
  g_autoptr (CribOutput) redacted = crib_redacted_output_new (record, count - 1, pending->redactor);
  if (redacted != nullptr)
    item = crib_output_get_items (redacted, &count);
  if (observer->on_output != nullptr)
    {
      record->delivered = crib_output_get_counts (record->output);
      observer->on_output (item, pending->request.data);
    }
  else
    observer->on_notify (record->id, item->content, pending->request.data);
}

void
crib_pending_reply_yield (CribPendingReply *pending)
{
  if (pending->request.observer != nullptr && pending->request.observer->on_output == nullptr)
    crib_pending_reply_send (pending);
}

void
crib_pending_reply_cancel (CribPendingReply *pending)
{
  g_assert (pending->request.observer != nullptr);

  if (!pending->request.is_wait)
    {
      crib_cell_terminate (pending->cell);
      return;
    }

  CribReplyOptions request = detach_request (pending);
  crib_reply_compose_empty (pending->record->id, nullptr, pending->redactor,
                            request.observer->on_reply, request.data);
}

const char *
crib_pending_reply_get_cell_id (CribPendingReply *pending)
{
  return pending->record->id;
}

bool
crib_pending_reply_get_wake (CribPendingReply *pending)
{
  return pending->wake;
}

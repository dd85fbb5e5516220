#include "worker/timers.h"

static constexpr double MAX_DELAY_MS = 1e12; /* thirty years */

typedef struct
{
  gint64 deadline;
  guint id;
} Timer;

struct CribTimers
{
  GTree *by_deadline; /* owns each Timer, as a key */
  GHashTable *by_id;
  guint last_id;
};

static int
compare_timers (gconstpointer first, gconstpointer second, gpointer data)
{
  const Timer *a = first, *b = second;

  if (a->deadline != b->deadline)
    return a->deadline < b->deadline ? -1 : 1;
  return (a->id > b->id) - (a->id < b->id);
}

CribTimers *
crib_timers_new (void)
{
  CribTimers *timers = g_new0 (CribTimers, 1);

  timers->by_deadline = g_tree_new_full (compare_timers, nullptr, g_free, nullptr);
  timers->by_id = g_hash_table_new (nullptr, nullptr);
  return timers;
}

void
crib_timers_free (CribTimers *timers)
{
  g_hash_table_unref (timers->by_id);
  g_tree_unref (timers->by_deadline);
  g_free (timers);
}

guint
crib_timers_add (CribTimers *timers, double delay_ms)
{
  Timer *timer = g_new (Timer, 1);

  timer->id = ++timers->last_id;
  timer->deadline = g_get_monotonic_time ();
  if (delay_ms > 0)
    timer->deadline += (gint64) (MIN (delay_ms, MAX_DELAY_MS) * G_TIME_SPAN_MILLISECOND);
  g_tree_insert (timers->by_deadline, timer, nullptr);
  g_hash_table_insert (timers->by_id, GUINT_TO_POINTER (timer->id), timer);
  return timer->id;
}

void
crib_timers_remove (CribTimers *timers, guint id)
{
  gpointer timer;

  if (g_hash_table_steal_extended (timers->by_id, GUINT_TO_POINTER (id), nullptr, &timer))
    g_tree_remove (timers->by_deadline, timer);
}

static const Timer *
get_earliest_timer (CribTimers *timers)
{
  GTreeNode *node = g_tree_node_first (timers->by_deadline);

  return node != nullptr ? g_tree_node_key (node) : nullptr;
}

gint64
crib_timers_get_deadline (CribTimers *timers)
{
  const Timer *first = get_earliest_timer (timers);

  return first != nullptr ? first->deadline : -1;
}

guint
crib_timers_take_due (CribTimers *timers)
{
  const Timer *first = get_earliest_timer (timers);

  if (first == nullptr || first->deadline > g_get_monotonic_time ())
    return 0;

  guint id = first->id;
  crib_timers_remove (timers, id);
  return id;
}

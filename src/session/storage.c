#include "session/storage.h"

#include "base/error.h"

#include <malloc.h>

/* From this many evicted bytes on, the heap's free pages are returned to the kernel. */
constexpr gsize MIN_TRIM_BYTES = 4 << 20;

/* The statuses of ended cells may take the limit divided by this. */
constexpr gsize STATUS_LIMIT_DIVISOR = 4;

struct CribStorage
{
  const CribSettings *settings;
  CribStore *store;
  CribJournal *journal;
  GQueue live_cells;      /* oldest first */
  GQueue *group;          /* least recently used first */
  GQueue default_group;   /* of which it is the only member */
  bool store_was_evicted; /* and no exec has reported it */
};

typedef struct
{
  gsize ended_bytes;    /* stores and the records of ended cells */
  gsize status_bytes;   /* the part of `ended_bytes` that remains of evicted records */
  gsize live_bytes;     /* running cells, and their snapshots of the stores */
  gsize max_cell_bytes; /* the largest running cell's part of `live_bytes` */
} Usage;

CribStorage *
crib_storage_new (const CribSettings *settings)
{
  CribStorage *storage = g_new (CribStorage, 1);

  *storage = (CribStorage){ settings, crib_store_new (), crib_journal_new (),
                            .group = &storage->default_group };
  g_queue_push_tail (storage->group, storage);
  return storage;
}

void
crib_storage_free (CribStorage *storage)
{
  g_assert (g_queue_is_empty (&storage->live_cells));

  g_queue_remove (storage->group, storage);
  crib_journal_free (storage->journal);
  crib_store_free (storage->store);
  g_free (storage);
}

void
crib_storage_join_group (CribStorage *storage, GQueue *group)
{
  g_queue_remove (storage->group, storage);
  g_queue_push_tail (storage->group = group, storage);
}

CribStore *
crib_storage_get_store (CribStorage *storage)
{
  return storage->store;
}

gconstpointer
crib_storage_get_client (CribStorage *storage)
{
  return storage->group;
}

bool
crib_storage_group_has_pending_cells (const GQueue *group)
{
  for (GList *member = group->head; member != nullptr; member = member->next)
    {
      CribStorage *storage = member->data;

      if (storage->live_cells.length > 0 || crib_journal_has_unreported (storage->journal))
        return true;
    }
  return false;
}

CribJournal *
crib_storage_get_journal (CribStorage *storage)
{
  return storage->journal;
}

void
crib_storage_add_live_cell (CribStorage *storage, CribLiveCell *cell)
{
  g_queue_push_tail (&storage->live_cells, cell);
}

void
crib_storage_end_live_cell (CribStorage *storage, CribLiveCell *cell)
{
  g_queue_remove (&storage->live_cells, cell);
  crib_journal_add (storage->journal, cell->record, CRIB_MB (storage->settings->limits.journal_mb));
  crib_storage_enforce_limit (storage);
}

guint
crib_storage_append_live_cells (GString *out, CribStorage *storage)
{
  guint count = 0;

  for (GList *member = storage->group->head; member != nullptr; member = member->next)
    for (GList *link = ((CribStorage *) member->data)->live_cells.head; link != nullptr;
         link = link->next)
      {
        const CribLiveCell *cell = link->data;

        g_string_append_printf (out, "%s%s (running for %" G_GINT64_FORMAT " s)",
                                count++ > 0 ? ", " : "", cell->record->id,
                                (g_get_monotonic_time () - cell->start_time) / G_USEC_PER_SEC);
      }
  if (count == 0)
    g_string_append (out, "none");
  return count;
}

static const CribRecord *
find_record (const GQueue *group, const char *id)
{
  const CribRecord *record = nullptr;

  for (GList *member = group->tail; member != nullptr && record == nullptr; member = member->prev)
    {
      CribStorage *storage = member->data;

      for (GList *link = storage->live_cells.head; link != nullptr; link = link->next)
        if (g_str_equal (((CribLiveCell *) link->data)->record->id, id))
          return ((CribLiveCell *) link->data)->record;
      record = crib_journal_lookup (storage->journal, id);
    }
  return record;
}

const CribRecord *
crib_storage_recall_record (CribStorage *storage, const char *id, GError **error)
{
  const CribRecord *record =
    id[0] == '\0' ? crib_journal_get_last (storage->journal) : find_record (storage->group, id);

  if (record != nullptr && record->output != nullptr)
    return record;
  if (record != nullptr)
    crib_set_error_failed (error,
                           "Cell %s was dropped from the journal to make room for newer cells "
                           "(limit journal_mb or client_memory_mb)",
                           record->id);
  else if (id[0] != '\0')
    crib_set_error_failed (error,
                           "This session has no cell \"%.64s\". recall() without an id returns "
                           "the last cell that ended.",
                           id);
  else if (storage->group->length > 1)
    crib_set_error_failed (error,
                           "There is nothing to recall: no cell has ended in this context. Pass "
                           "the `context` of the earlier reply to exec, or a cell id to recall().");
  else
    crib_set_error_failed (error, "There is nothing to recall: no cell has ended in this session");
  return nullptr;
}

bool
crib_storage_check_store (CribStorage *storage, GError **error)
{
  if (!storage->store_was_evicted)
    return true;
  storage->store_was_evicted = false;
  return crib_set_error_failed (
    error,
    "The script did not run: the values that store() saved were evicted while this "
    "session was idle, to keep the client within %" G_GINT64_FORMAT " MB (limit "
    "client_memory_mb). The store is now empty. Store again what the script loads; "
    "the next exec runs normally.",
    storage->settings->limits.client_memory_mb);
}

gsize
crib_live_cell_get_pinned_size (const CribLiveCell *cell)
{
  return cell->source_size + crib_output_get_size (cell->record->output)
         + crib_store_view_get_write_size (cell->store);
}

bool
crib_storage_check_capacity (CribStorage *storage, const CribLiveCell *cell, GError **error)
{
  gint64 limit_mb = storage->settings->limits.client_memory_mb;
  gsize size = 0;

  for (GList *member = storage->group->head; member != nullptr; member = member->next)
    {
      const CribStorage *other = member->data;

      size += crib_store_get_snapshot_size (other->store);
      if (other != storage && other->live_cells.length > 0)
        size += crib_store_get_size (other->store);
      for (GList *link = other->live_cells.head; link != nullptr; link = link->next)
        size += link->data != cell ? crib_live_cell_get_pinned_size (link->data) : 0;
    }
  if (size <= CRIB_MB (limit_mb))
    return true;

  g_autoptr (GString) cells = g_string_new (nullptr);
  crib_storage_append_live_cells (cells, storage);
  return crib_set_error_failed (
    error,
    "other running cells hold more than %" G_GINT64_FORMAT
    " MB of source, output and stored values "
    "(limit client_memory_mb). Wait for one, or end one by wait with terminate: true. Live cells: %s.",
    limit_mb, cells->str);
}

static Usage
measure_usage (const GList *members)
{
  Usage usage = {};

  for (; members != nullptr; members = members->next)
    {
      const CribStorage *storage = members->data;
      gsize status_bytes = crib_journal_get_status_size (storage->journal);

      usage.status_bytes += status_bytes;
      usage.ended_bytes += status_bytes + crib_journal_get_size (storage->journal)
                           + crib_store_get_size (storage->store);
      usage.live_bytes += crib_store_get_snapshot_size (storage->store);
      for (const GList *link = storage->live_cells.head; link != nullptr; link = link->next)
        {
          const CribLiveCell *cell = link->data;
          gsize size = crib_live_cell_get_pinned_size (cell) + cell->record->calls_size;

          usage.live_bytes += size;
          usage.max_cell_bytes = MAX (usage.max_cell_bytes, size);
        }
    }
  return usage;
}

static gsize
get_total_bytes (Usage usage)
{
  return usage.ended_bytes + usage.live_bytes;
}

static gsize
subtract_saturating (gsize minuend, gsize subtrahend)
{
  return minuend - MIN (minuend, subtrahend);
}

/* Each evict function frees at least @excess bytes if it can, and returns the remaining excess. */
static gsize
evict_records (const GList *members, const CribStorage *active, CribEviction kind, gsize excess)
{
  for (; members != nullptr && excess > 0; members = members->next)
    {
      const CribStorage *storage = members->data;
      const CribRecord *exempt =
        storage == active ? crib_journal_get_last (storage->journal) : nullptr;

      excess =
        subtract_saturating (excess, crib_journal_evict (storage->journal, kind, excess, exempt));
    }
  return excess;
}

static gsize
evict_live_calls (const GList *members, const CribStorage *active, gsize excess)
{
  for (; members != nullptr; members = members->next)
    for (const GList *link = ((CribStorage *) members->data)->live_cells.head;
         link != nullptr && excess > 0; link = link->next)
      if (link != active->live_cells.tail)
        excess = subtract_saturating (
          excess, crib_record_evict_calls (((CribLiveCell *) link->data)->record, excess));
  return excess;
}

static void
evict_stores (const GList *members, const CribStorage *active, gsize excess)
{
  for (; members != nullptr && excess > 0; members = members->next)
    {
      CribStorage *storage = members->data;
      gsize size = crib_store_get_size (storage->store);

      if (storage == active || size == 0 || storage->live_cells.length > 0)
        continue;
      crib_store_restore (storage->store, crib_span ("{}"));
      storage->store_was_evicted = true;
      excess = subtract_saturating (excess, size);
    }
}

/* Evicts the least valuable data first, and at each step from the least recently used storage. A
 * running cell's output and its session's store are never evicted: crib_storage_check_capacity()
 * bounds them.
 */
void
crib_storage_enforce_limit (CribStorage *active)
{
  gsize limit = CRIB_MB (active->settings->limits.client_memory_mb);

  if (g_queue_peek_tail (active->group) != active)
    crib_storage_join_group (active, active->group);

  const GList *members = active->group->head;
  Usage usage = measure_usage (members);
  gsize initial_bytes = get_total_bytes (usage);
  if (initial_bytes <= limit)
    return;

  evict_records (members, active, CRIB_EVICT_STATUSES,
                 subtract_saturating (usage.status_bytes, limit / STATUS_LIMIT_DIVISOR));

  gsize excess = subtract_saturating (get_total_bytes (measure_usage (members)), limit);
  excess = evict_records (members, active, CRIB_EVICT_REPORTED, excess);
  excess = evict_live_calls (members, active, excess);
  evict_records (members, active, CRIB_EVICT_ANY, excess);

  /* No store is evicted for a single running cell, whose data becomes evictable when it ends. */
  usage = measure_usage (members);
  evict_stores (members, active,
                subtract_saturating (get_total_bytes (usage), limit + usage.max_cell_bytes));
  if (initial_bytes - get_total_bytes (measure_usage (members)) >= MIN_TRIM_BYTES)
    malloc_trim (0);
}

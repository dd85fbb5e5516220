#include "cell/journal.h"

static constexpr guint MAX_RECORDS = 2048;

/* An upper estimate of a record without its output and calls. */
static constexpr gsize STATUS_SIZE = 1024;

struct CribJournal
{
  GHashTable *by_id;        /* owns the records */
  GQueue records;           /* oldest first */
  GQueue records_with_data; /* those that still have their output and calls, oldest first */
  gsize size;
};

CribJournal *
crib_journal_new (void)
{
  CribJournal *journal = g_new0 (CribJournal, 1);

  journal->by_id =
    g_hash_table_new_full (g_str_hash, g_str_equal, nullptr, (GDestroyNotify) crib_record_free);
  return journal;
}

void
crib_journal_free (CribJournal *journal)
{
  g_queue_clear (&journal->records);
  g_queue_clear (&journal->records_with_data);
  g_hash_table_unref (journal->by_id);
  g_free (journal);
}

static void
evict_data (CribJournal *journal, GList *link)
{
  journal->size -= crib_record_get_size (link->data);
  crib_record_evict_data (link->data);
  g_queue_delete_link (&journal->records_with_data, link);
}

/* Evicts the data of records other than @exempt until at most @size bytes remain. */
static void
evict_data_until (CribJournal *journal,
                  gsize size,
                  bool include_unreported,
                  const CribRecord *exempt)
{
  for (GList *link = journal->records_with_data.head, *next;
       link != nullptr && journal->size > size; link = next)
    {
      const CribRecord *record = link->data;

      next = link->next;
      if (record != exempt && (include_unreported || record->is_reported))
        evict_data (journal, link);
    }
}

/* Removes the oldest reported record, or else the oldest. Returns false if only @exempt is left. */
static bool
remove_oldest_record (CribJournal *journal, const CribRecord *exempt)
{
  GList *link = journal->records.head;

  while (link != nullptr && (link->data == exempt || !((CribRecord *) link->data)->is_reported))
    link = link->next;
  if (link == nullptr)
    link = journal->records.head;
  if (link == nullptr || link->data == exempt)
    return false;

  CribRecord *record = link->data;
  if (record->output != nullptr)
    evict_data (journal, g_queue_find (&journal->records_with_data, record));
  g_queue_delete_link (&journal->records, link);
  g_hash_table_remove (journal->by_id, record->id);
  return true;
}

gsize
crib_journal_evict (CribJournal *journal, CribEviction kind, gsize bytes, const CribRecord *exempt)
{
  gsize initial_size = journal->size, freed = 0;

  if (kind == CRIB_EVICT_STATUSES)
    {
      while (freed < bytes && remove_oldest_record (journal, exempt))
        freed += STATUS_SIZE;
      return freed;
    }
  evict_data_until (journal, initial_size - MIN (bytes, initial_size), kind == CRIB_EVICT_ANY,
                    exempt);
  return initial_size - journal->size;
}

void
crib_journal_add (CribJournal *journal, CribRecord *record, gsize limit)
{
  if (journal->records.length == MAX_RECORDS)
    remove_oldest_record (journal, nullptr);

  journal->size += crib_record_get_size (record);
  evict_data_until (journal, limit, false, nullptr);
  evict_data_until (journal, limit, true, nullptr);
  g_hash_table_insert (journal->by_id, record->id, record);
  g_queue_push_tail (&journal->records, record);
  g_queue_push_tail (&journal->records_with_data, record);
}

CribRecord *
crib_journal_lookup (CribJournal *journal, const char *id)
{
  return g_hash_table_lookup (journal->by_id, id);
}

CribRecord *
crib_journal_get_last (CribJournal *journal)
{
  return g_queue_peek_tail (&journal->records);
}

gsize
crib_journal_get_size (CribJournal *journal)
{
  return journal->size;
}

gsize
crib_journal_get_status_size (CribJournal *journal)
{
  return journal->records.length * STATUS_SIZE;
}

bool
crib_journal_has_unreported (CribJournal *journal)
{
  for (GList *link = journal->records.tail; link != nullptr; link = link->prev)
    if (!((CribRecord *) link->data)->is_reported)
      return true;
  return false;
}

/* journal.h: the records of a session's ended cells. */
#pragma once

#include "cell/record.h"

typedef struct CribJournal CribJournal;

[[nodiscard]] CribJournal *crib_journal_new (void);
void crib_journal_free (CribJournal *journal);

/* Takes @record. To stay within @limit bytes, the output and calls of the oldest other records are
 * evicted, unreported ones last. The number of records is limited too.
 */
void crib_journal_add (CribJournal *journal, CribRecord *record, gsize limit);

typedef enum : guint8
{
  CRIB_EVICT_REPORTED, /* the output and calls of records that a reply has reported */
  CRIB_EVICT_ANY,      /* the output and calls of any record */
  CRIB_EVICT_STATUSES, /* whole records; only the size of their statuses is counted */
} CribEviction;

/* Evicts from the oldest records until @bytes are freed, and returns the bytes freed. @exempt, the
 * last record or nullptr, is kept.
 */
gsize crib_journal_evict (CribJournal *journal,
                          CribEviction kind,
                          gsize bytes,
                          const CribRecord *exempt);

/* Borrowed until the next addition or eviction; nullptr if there is none. */
CribRecord *crib_journal_lookup (CribJournal *journal, const char *id);
CribRecord *crib_journal_get_last (CribJournal *journal);

/* The approximate bytes of its records' output and calls, and of their other fields. */
gsize crib_journal_get_size (CribJournal *journal);
gsize crib_journal_get_status_size (CribJournal *journal);

/* Whether a cell has ended whose final status no reply has included. */
bool crib_journal_has_unreported (CribJournal *journal);

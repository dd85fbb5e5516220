/* storage.h: a session's store and the records of its cells, within client_memory_mb.
 *
 * The storages of one client form a group. They share that limit, and recall() searches them all.
 */
#pragma once

#include "cell/journal.h"
#include "cell/store.h"
#include "config/settings.h"

typedef struct CribStorage CribStorage;

typedef struct
{
  CribRecord *record;
  gint64 start_time; /* monotonic */
  CribStoreView *store;
  gsize source_size; /* of its code and inputs */
} CribLiveCell;

/* The bytes of @cell that cannot be evicted while it runs: its source, output and store writes. */
gsize crib_live_cell_get_pinned_size (const CribLiveCell *cell);

/* Borrows @settings. */
[[nodiscard]] CribStorage *crib_storage_new (const CribSettings *settings);
void crib_storage_free (CribStorage *storage);

/* Keeps @storage in @group until it is freed. */
void crib_storage_join_group (CribStorage *storage, GQueue *group);

/* Whether a cell of @group is live, or has ended and not had its last reply. */
bool crib_storage_group_has_pending_cells (const GQueue *group);

/* Returns an identity that the storages of one client have in common. */
gconstpointer crib_storage_get_client (CribStorage *storage);

CribStore *crib_storage_get_store (CribStorage *storage);
CribJournal *crib_storage_get_journal (CribStorage *storage);

/* @cell is borrowed between the two. The second moves its record to the journal. */
void crib_storage_add_live_cell (CribStorage *storage, CribLiveCell *cell);
void crib_storage_end_live_cell (CribStorage *storage, CribLiveCell *cell);

/* Appends the id and age of each live cell in the group, or "none". Returns their count. */
guint crib_storage_append_live_cells (GString *out, CribStorage *storage);

/* Returns the record of the group's cell @id, or if @id is empty of the last cell that ended in
 * @storage. Fails if there is none, or if its output was evicted.
 */
const CribRecord *crib_storage_recall_record (CribStorage *storage, const char *id, GError **error);

/* Marks @active as most recently used, and evicts until its group is within the limit. The store,
 * the last record and the newest live cell of @active are exempt.
 */
void crib_storage_enforce_limit (CribStorage *active);

/* Whether @cell of @storage may start or grow: the other running cells of the group, with the
 * stores of their sessions, are within the limit. The group thus exceeds it by one cell at most.
 */
[[nodiscard]] bool crib_storage_check_capacity (CribStorage *storage,
                                                const CribLiveCell *cell,
                                                GError **error);

/* Fails once after the store was evicted, so that a script does not mistake it for empty. */
[[nodiscard]] bool crib_storage_check_store (CribStorage *storage, GError **error);

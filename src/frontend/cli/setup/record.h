/* record.h: what `toolcrib setup` has changed in one settings file, so that it can be undone.
 *
 * The record is record.json in the setup's directory, and is written before the settings file:
 *
 *   version   1
 *   path      the settings file
 *   original  its bytes before the changes, in Base64; absent if there was no file
 *   hashes    the SHA-256 of each content that differs from `original` only by `changes`
 *   changes   objects with `key`, and `old` and `new` unless that value is absent. A moved server
 *             has only `old`, and an entry that setup created has neither
 */
#pragma once

#include "frontend/cli/setup/plan.h"

typedef struct CribSetupRecord CribSetupRecord;

/* Returns the record of @setup, which it borrows. It is empty if there is none. */
[[nodiscard]] CribSetupRecord *crib_setup_record_load (const CribSetup *setup, GError **error);
void crib_setup_record_free (CribSetupRecord *record);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribSetupRecord, crib_setup_record_free)

bool crib_setup_record_is_empty (const CribSetupRecord *record);

/* Returns the original entries of the moved servers of the user or of @project, by name. */
[[nodiscard]] json_object *crib_setup_record_dup_servers (const CribSetupRecord *record,
                                                          const char *project);

/* Returns an array of the original entries of all moved servers. */
[[nodiscard]] json_object *crib_setup_record_list_entries (const CribSetupRecord *record);

/* Adds the changes of the setup, which turn the text @before into @after, and saves the record. */
[[nodiscard]] bool crib_setup_record_save (CribSetupRecord *record,
                                           CribSpan before,
                                           CribSpan after,
                                           GError **error);

/* Returns @current without the recorded changes: the original bytes unless it has other edits.
 * @was_absent is set if the file should be deleted instead.
 */
[[nodiscard]] GString *crib_setup_record_revert (const CribSetupRecord *record,
                                                 CribSpan current,
                                                 bool *was_absent,
                                                 GError **error);

[[nodiscard]] bool crib_setup_record_delete (const CribSetupRecord *record, GError **error);

/* session.h: one conversation's cells, with its store and journal.
 *
 * Callbacks run from the main loop or from a call into the session, and must not free it.
 */
#pragma once

#include "session/execution-host.h"
#include "session/pending-reply.h"

typedef struct CribSession CribSession;

/* Borrows @runtime and copies @handler, which may be nullptr. Cell ids have @id_length random
 * characters of five bits each.
 */
[[nodiscard]] CribSession *crib_session_new (CribRuntime *runtime,
                                             gsize id_length,
                                             const CribSessionHandler *handler,
                                             gpointer data);

/* Terminates its cells. Pending requests receive their replies first. */
void crib_session_free (CribSession *session);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribSession, crib_session_free)

/* Borrowed. Each reply of a cell takes what is queued; a frontend's own replies may too. */
CribInstructions *crib_session_get_instructions (CribSession *session);

/* Makes @session a member of @group, the sessions of one client: see storage.h. */
void crib_session_join_group (CribSession *session, GQueue *group);

/* Both validate the model's arguments: @code is valid UTF-8, or nullptr if missing; @inputs is JSON
 * or absent; @arguments is wait's JSON object. @observer is borrowed until the reply. They return
 * nullptr if the reply has already been sent.
 */
CribPendingReply *crib_session_exec (CribSession *session,
                                     GBytes *code,
                                     CribSpan inputs,
                                     const CribObserver *observer,
                                     gpointer data);
CribPendingReply *crib_session_wait (CribSession *session,
                                     CribSpan arguments,
                                     const CribObserver *observer,
                                     gpointer data);

/* Whether @cell_id is a live or ended cell of @session. */
bool crib_session_has_cell (CribSession *session, const char *cell_id);

guint crib_session_count_live_cells (CribSession *session);

/* Whether a live cell has `wake` in its pragma. */
bool crib_session_has_waking_cell (CribSession *session);

/* Calls @func with the reply of a cell that ended unobserved, without consuming that reply. Returns
 * false if the cell is live or unknown, or if its final reply has been sent.
 */
bool crib_session_peek_reply (CribSession *session,
                              const char *cell_id,
                              CribReplyFunc func,
                              gpointer data);

/* Appends the live cells, oldest first, as a JSON array of {id, code, ageMs, wake, tools}. `code`
 * is the redacted start of the source, and `tools` are those running now.
 */
void crib_session_append_live_cells (GString *out, CribSession *session);

/* Writes the calls of the cell @cell_id as crib_call_list_write_json() does, or null if there is no
 * such cell. */
void crib_session_write_calls (GString *out,
                               CribSession *session,
                               const char *cell_id,
                               guint64 skipped_count);

/* As crib_pending_reply_set_blocked(), if @cell_id is a live cell. */
void crib_session_set_cell_blocked (CribSession *session, const char *cell_id, bool is_blocked);

/* The tools that the user has approved for all of @session. Borrowed. */
CribGrants *crib_session_get_grants (CribSession *session);

/* Terminates the live cell @cell_id, observed or not. Returns false if there is none. */
bool crib_session_terminate_cell (CribSession *session, const char *cell_id);

/* Replaces the store's content with the members of the JSON object @values. */
void crib_session_restore_store (CribSession *session, CribSpan values);

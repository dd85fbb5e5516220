/* session-state.h: the state that is kept in Pi's session file, and so follows resume, fork and
 * branch.
 *
 * A record is a JSON object with `"version": 1` and any of these, where a later record takes
 * precedence:
 *
 *   held    the names of the tools that toolcrib has deactivated
 *   loaded  the names of the tools that searches have loaded, in order
 *   store   a string of JSON: an object of the values that one cell stored. As a string, its
 *           integers pass through Pi without loss of precision.
 */
#pragma once

#include "frontend/pi/tool-activation.h"

/* Must be zero-initialized. */
typedef struct
{
  char *held, *loaded; /* the branch's latest lists, as JSON */
  GHashTable *store;   /* quoted key -> JSON, while a branch is being read */
} CribPiSessionState;

void crib_pi_session_state_clear (CribPiSessionState *state);

/* To restore a branch: clear, read its records from the oldest, and restore. A record with an
 * unknown version is skipped. */
void crib_pi_session_state_read (CribPiSessionState *state, CribSpan record);
void crib_pi_session_state_restore (CribPiSessionState *state,
                                    CribToolActivation *activation,
                                    CribSession *session);

/* Returns a record of the lists that differ from @state, or nullptr if none does. Updates @state.
 */
[[nodiscard]] GString *crib_pi_session_state_record_activation (
  CribPiSessionState *state,
  const CribToolActivation *activation);

/* Returns a record of a cell's writes, the JSON object @values. */
[[nodiscard]] GString *crib_pi_session_state_record_store (CribSpan values, CribSpan deleted_keys);

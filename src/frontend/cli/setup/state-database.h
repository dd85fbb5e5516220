/* state-database.h: reads state.vscdb, the SQLite database of VS Code and Cursor. It is the module
 * toolcrib-state-database.so, so that no other command loads SQLite.
 */
#pragma once

#include <glib.h>

/* Returns the value of @key in the database @path. It is nullptr without an error if it is unset.
 */
[[nodiscard]] char *crib_state_database_read (const char *path, const char *key, GError **error);

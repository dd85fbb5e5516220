#include "frontend/cli/setup/state-database.h"

#include "base/error.h"

#include <sqlite3.h>

constexpr int BUSY_TIMEOUT_MS = 2000;

char *
crib_state_database_read (const char *path, const char *key, GError **error)
{
  sqlite3 *database = nullptr;
  sqlite3_stmt *statement = nullptr;
  char *value = nullptr;
  int status = sqlite3_open_v2 (path, &database, SQLITE_OPEN_READONLY, nullptr)
                 ?: sqlite3_busy_timeout (database, BUSY_TIMEOUT_MS)
                 ?: sqlite3_prepare_v2 (database, "SELECT value FROM ItemTable WHERE key = ?", -1,
                                        &statement, nullptr)
                 ?: sqlite3_bind_text (statement, 1, key, -1, SQLITE_STATIC)
                 ?: sqlite3_step (statement);

  if (status == SQLITE_ROW)
    value = g_strdup ((const char *) sqlite3_column_text (statement, 0));
  else if (status != SQLITE_DONE)
    crib_set_error_failed (error, "%s", sqlite3_errmsg (database));
  sqlite3_finalize (statement);
  sqlite3_close (database);
  return value;
}

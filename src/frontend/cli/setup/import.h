/* import.h: moves an agent's servers into directories for `toolcrib mcp --imported`.
 *
 * There is one directory for the user, and one for each project that has servers of its own.
 * origin.h describes them.
 */
#pragma once

#include "frontend/cli/setup/record.h"

/* Plans toolcrib's entries, and the directories of the servers that @record has.
 * With @should_move, it adds each server that can move, and plans its removal. The
 * notes name each server that the settings file still has.
 */
[[nodiscard]] bool crib_setup_plan_servers (CribSetup *setup,
                                            const CribSetupRecord *record,
                                            bool should_move,
                                            GError **error);

/* Deletes the directories, except for an mcp.json that the user has edited. */
void crib_setup_delete_imported_files (CribSetup *setup, const CribSetupRecord *record);

/* origin.h: applies an agent's current rules to the servers that were imported from it.
 *
 * A directory for `--imported` has the servers in mcp.json, and origin.json:
 *
 *   version  1
 *   agent    the name of its dialect
 *   path     its settings file
 *   project  only if the servers are a project's; they then add to those in ../user
 *   entries  by server, those keys of the original entry that the dialect's read_rules() interprets
 */
#pragma once

#include "config/settings.h"
#include "frontend/cli/setup/dialect.h"

#define CRIB_ORIGIN_FILE "origin.json"
#define CRIB_ORIGIN_USER_DIRECTORY "user"

/* Returns the content of origin.json. @entries has the agent's entries by name. */
[[nodiscard]] char *crib_origin_format (const CribDialect *dialect,
                                        const char *settings_path,
                                        const char *project,
                                        json_object *entries);

/* Returns the rules for the servers in @directory, for an agent that runs in @cwd. A server whose
 * rules cannot be read or translated is blocked.
 */
[[nodiscard]] CribImportedRules *crib_origin_load_rules (const char *directory, const char *cwd);
void crib_origin_free_rules (CribImportedRules *rules);

/* Returns the borrowed paths of the files that have those servers, in order of rising precedence.
 */
GStrv crib_origin_get_server_files (CribImportedRules *rules);

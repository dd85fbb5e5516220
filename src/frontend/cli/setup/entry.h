/* entry.h: toolcrib's own entry in an agent's settings: a server, or for Pi a package. */
#pragma once

#include "frontend/cli/setup/plan.h"

/* Plans the entry that starts `toolcrib mcp`, for the user or for @project. @imported_directory may
 * be nullptr. The agent must pass on the environment variables in the array @variables.
 */
[[nodiscard]] bool crib_setup_plan_entry (CribSetup *setup,
                                          const char *project,
                                          const char *imported_directory,
                                          json_object *variables,
                                          GError **error);

/* Return the program of @entry, or nullptr; and the borrowed value of its last @option, or nullptr.
 */
const char *crib_setup_get_entry_program (json_object *entry);
const char *crib_setup_get_entry_option (json_object *entry, const char *option);

/* The variables that toolcrib needs when started with the array @args, and that Codex does not pass
 * to its server entry @entry, which may be nullptr.
 */
[[nodiscard]] GStrv crib_setup_list_withheld_variables (CribCli *cli,
                                                        json_object *entry,
                                                        json_object *args);

/* Whether the source of a Pi package is the absolute path of a toolcrib that no longer exists. */
bool crib_setup_is_missing_package (const char *source);

/* Plans to add the package, or with @is_removal to remove it. */
[[nodiscard]] bool crib_setup_plan_pi (CribSetup *setup, bool is_removal, GError **error);

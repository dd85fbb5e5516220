/* plan.h: the changes that one run of `toolcrib setup` makes, before any is written. */
#pragma once

#include "frontend/cli/cli.h"
#include "frontend/cli/setup/dialect.h"

#define CRIB_SETUP_ENTRY_NAME "toolcrib"

typedef struct
{
  GStrv key;
  json_object *value; /* nullptr removes the key */
} CribSetupChange;

typedef struct
{
  CribCli *cli;
  const CribDialect *dialect;
  char *agent_dir;
  char *path;      /* of the agent's settings file */
  char *directory; /* has the record and the imported servers of that file */

  json_object *settings; /* before the changes */
  GPtrArray *changes;    /* of CribSetupChange, for the settings file */
  json_object *files;    /* from the path of each file in `directory` to its new text */
  GPtrArray *notes;      /* of strings, for the user */
} CribSetup;

/* Borrows @cli. `settings` is nullptr until the caller sets it. */
[[nodiscard]] CribSetup *crib_setup_new (CribCli *cli, const CribDialect *dialect);
void crib_setup_free (CribSetup *setup);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribSetup, crib_setup_free)

CribDocument crib_setup_get_document (const CribSetup *setup);

/* Returns the key of the server @name: the user's, or that of @project if it is set. */
[[nodiscard]] GStrv crib_setup_dup_server_key (const CribSetup *setup,
                                               const char *project,
                                               const char *name);

/* Returns the borrowed servers of the user or of @project, or nullptr. */
json_object *crib_setup_get_servers (const CribSetup *setup, const char *project);

/* Plans to set @key to @value, or to remove it for nullptr, unless that changes nothing. Both are
 * borrowed.
 */
void crib_setup_set_value (CribSetup *setup, GStrv key, json_object *value);

void crib_setup_add_note (CribSetup *setup, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* Applies `changes` to @text. */
[[nodiscard]] bool crib_setup_apply_changes (const CribSetup *setup, GString *text, GError **error);

/* Returns @parent/@prefix-HASH, a directory that belongs to the path @owner alone. */
[[nodiscard]] char *crib_setup_dup_directory (const char *parent,
                                              const char *prefix,
                                              const char *owner);

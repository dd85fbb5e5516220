/* commands.h: the source of command tools and saved scripts, which TOML files define. */
#pragma once

#include "config/settings.h"
#include "source/source.h"

typedef struct
{
  const char *cwd;              /* absolute: the project, and where commands run */
  const char *const *tool_dirs; /* additional trusted directories; may be nullptr */
  const char *node;             /* runs scripts; nullptr for `node` from PATH */
  CribProjectTrust trust;
} CribCommandsOptions;

/* Copies @options and borrows @settings. Reads nothing before the first refresh. */
[[nodiscard]] CribSource *crib_commands_new (const CribCommandsOptions *options,
                                             const CribSettings *settings);

/* Returns the definition directory of @project, or the global one if @project is nullptr. */
[[nodiscard]] char *crib_commands_dup_directory (const CribSettings *settings, const char *project);

typedef enum : guint8
{
  CRIB_FINDING_BROKEN,    /* an invalid definition or filename, or an unreadable directory */
  CRIB_FINDING_MISSING,   /* a definition whose program cannot start */
  CRIB_FINDING_UNTRUSTED, /* a definition in an untrusted project */
  CRIB_FINDING_SHADOWED,  /* a definition overridden by another of the same name; not an error */
} CribFindingKind;

typedef struct
{
  CribFindingKind kind;
  const char *path;    /* the definition; the directory if it is unreadable or has a bad filename */
  const char *message; /* one printable line that starts with the file and any line number */
} CribFinding;

typedef void (*CribFindingFunc) (const CribFinding *finding, gpointer data);

/* Validates every definition, including ignored ones, without running any. Returns their count. */
guint crib_commands_check (const CribCommandsOptions *options,
                           const CribSettings *settings,
                           CribFindingFunc on_finding,
                           gpointer data);

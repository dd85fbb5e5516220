/* settings.h: the current content of toolcrib.toml and xsettings.toml. */
#pragma once

#include <glib.h>

/* toolcrib.toml's [limits]. Each is at least 1, and small enough not to overflow as bytes. */
typedef struct
{
  gint64 cell_memory_mb, cell_cpu_seconds;
  gint64 cell_output_mb, tool_result_mb, source_mb;
  gint64 live_cells, running_commands;
  gint64 store_mb, journal_mb, client_memory_mb;
  gint64 max_output_tokens;
} CribLimits;

#define CRIB_MB(count) ((gsize) (count) << 20)

/* A [policy] table. Each list has name globs. */
typedef struct
{
  GStrv deny, ask, allow, allow_read_only;
} CribPolicy;

void crib_settings_clear_policy (CribPolicy *policy);

/* What an agent permits one of the servers that were imported from it. */
typedef struct
{
  CribPolicy policy;
  const char *block_message; /* unless nullptr, the server must not be used */
  bool is_error;             /* it is blocked because toolcrib cannot enforce its rules */
} CribServerRules;

/* The rules of the agent that runs toolcrib. The frontend, which knows its files, implements it. */
typedef struct CribImportedRules
{
  bool (*refresh) (struct CribImportedRules *rules); /* returns whether `servers` changed */
  GHashTable *servers;                               /* of CribServerRules, by group */
} CribImportedRules;

/* Read-only outside this module. The struct has a stable address; its strings and lists are valid
 * until the next refresh. No list is nullptr.
 */
typedef struct
{
  char *agent_dir; /* absolute */

  /* The agent's current model, or nullptr if the frontend has not reported one. */
  char *model_provider, *model_id;

  /* toolcrib.toml. While `error` is set, no call may run. */
  char *error;
  CribLimits limits;
  bool stats_enabled;
  CribPolicy policy;

  CribImportedRules *imported_rules; /* borrowed, or nullptr; they apply beside `policy` */

  /* xsettings.toml. An invalid key, or every key of an invalid file, has its default value. */
  char *xsettings_error;
  bool code_mode_enabled;
  GStrv placed_tools;   /* pi-code-mode.tools */
  GStrv deferred_tools; /* pi-tool-search.tools */
  gint64 output_tokens, exec_yield_ms, wait_yield_ms;
} CribSettings;

/* @agent_dir may be nullptr, for $PI_CODING_AGENT_DIR or else ~/.pi/agent. Reads both files. */
[[nodiscard]] CribSettings *crib_settings_new (const char *agent_dir);
void crib_settings_free (CribSettings *settings);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribSettings, crib_settings_free)

/* Borrows @rules, which may be nullptr, and refreshes them with the files. */
void crib_settings_set_imported_rules (CribSettings *settings, CribImportedRules *rules);

/* Returns the borrowed rules of the server @group, or nullptr unless it was imported. */
const CribServerRules *crib_settings_find_server_rules (const CribSettings *settings,
                                                        const char *group);

/* Rereads each file whose stat has changed, and returns whether any content changed. */
bool crib_settings_refresh (CribSettings *settings);

/* Copies @provider and @id, which must both be set or both be nullptr. */
void crib_settings_set_model (CribSettings *settings, const char *provider, const char *id);

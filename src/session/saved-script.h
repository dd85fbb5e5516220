/* saved-script.h: runs a saved script in a worker of its own, as a part of the calling cell.
 *
 * The script shares that cell's id, tools, store, output and record of calls. The policy, prompts
 * and recall() therefore treat its calls as the cell's own.
 */
#pragma once

#include "session/cell-request.h"
#include "source/script-host.h"

/* What a cell shares with its saved scripts. All is borrowed. */
typedef struct
{
  CribScriptHost script_host; /* set by crib_cell_scope_get_script_host() */
  const CribExecutionHost *host;
  CribCellQueries *queries;
  CribRecord *record;
  CribStoreView *store;

  /* Only on_item() and on_yield() are called. */
  const CribCellHandler *handler;
  gpointer data;

  CribCellRequests *requests; /* the cell's or the script's own */
} CribCellScope;

/* Returns the host for the calls of the cell that owns @scope, which must outlive them. */
CribScriptHost *crib_cell_scope_get_script_host (CribCellScope *scope);

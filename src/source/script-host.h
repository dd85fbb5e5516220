/* script-host.h: the interface through which a source runs a saved script on behalf of a cell. */
#pragma once

#include "base/tool-value.h"
#include "catalog/tool.h"

typedef struct CribScriptHost CribScriptHost;
typedef struct CribScriptRun CribScriptRun;

/* Borrowed until the run ends. */
typedef struct
{
  const CribTool *tool;
  const char *path; /* for error messages */
  const CribValue *input;

  /* Called once, from the main loop, unless the run is stopped. */
  void (*on_end) (const CribValue *result, gpointer data);
  gpointer data;
} CribScriptCall;

struct CribScriptHost
{
  guint depth; /* the number of saved scripts in the call chain, up to and including this cell */

  /* @source is valid UTF-8. The run frees itself when it ends. */
  CribScriptRun *(*start) (CribScriptHost *host,
                           GBytes *source,
                           const CribScriptCall *call,
                           GError **error);

  /* Terminates @run and cancels its calls. */
  void (*stop) (CribScriptRun *run);
};

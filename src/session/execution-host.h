/* execution-host.h: all that a running cell can reach of its session and frontend. */
#pragma once

#include "runtime/approval.h"
#include "runtime/instructions.h"
#include "session/storage.h"

typedef enum : guint8
{
  CRIB_VISIBILITY_CALLABLE,
  CRIB_VISIBILITY_DEFERRED, /* searchTools() finds it, but calls are rejected until it is loaded */
  CRIB_VISIBILITY_HIDDEN,   /* as if it did not exist */
} CribToolVisibility;

/* The frontend's part. Every member is optional. */
typedef struct
{
  /* A call of the cell @cell_id prompts the user, possibly while no request observes that cell. */
  void (*on_prompt) (const char *cell_id, CribUserPrompt *prompt, gpointer data);

  /* A cell ended while no request observed it. The next wait returns its reply immediately. */
  void (*on_unobserved_end) (const char *cell_id, bool wake, gpointer data);

  /* A cell's writes were committed to the store: a JSON object, and a JSON array. */
  void (*on_stored) (CribSpan values, CribSpan deleted_keys, gpointer data);

  CribToolVisibility (*get_visibility) (const CribTool *tool, gpointer data);

  /* Returns why cells have no tool @name, or nullptr for the runtime's explanation. */
  char *(*explain_missing) (const char *name, gpointer data);

  /* Returns the tool that runs a method such as `models.classify`, or nullptr. Cells have `models`
   * only if this is set. */
  CribTool *(*find_model_method) (const char *name, gpointer data);

  /* searchTools() is about to return the deferred @tool, which the frontend should load. */
  void (*on_found) (const CribTool *tool, gpointer data);

  /* The process ends with the cell, so a search cannot be repeated: CRIB_WAIT_FOR_EMBEDDINGS. */
  bool waits_for_embeddings;

  /* The client resizes a reply's images for its provider, so any size may be sent. */
  bool resizes_images;
} CribSessionHandler;

/* One for each session, which outlives its executions. */
typedef struct
{
  CribRuntime *runtime;
  CribStorage *storage;
  CribSessionHandler handler;
  gpointer data; /* for `handler` */
  CribGrants *grants;
  CribInstructions *instructions;
} CribExecutionHost;

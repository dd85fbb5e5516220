/* tool-registry.h: the tools that are registered with Pi, and their state.
 *
 * Pi never unregisters a tool, so an entry lives as long as the registry.
 */
#pragma once

#include "base/span.h"
#include "catalog/tool.h"

/* The relevant classes of Pi's `exposure`. */
typedef enum : guint8
{
  CRIB_EXPOSURE_ABSENT,     /* hidden, or known only from a saved session */
  CRIB_EXPOSURE_DIRECT,     /* declared, and callable by other tools, while it is active */
  CRIB_EXPOSURE_MODEL_ONLY, /* declared while it is active, and never callable */
  CRIB_EXPOSURE_ON_DEMAND,  /* `deferred` and `codemode`: always callable, and meant for search */
} CribExposure;

typedef struct
{
  /* Reported by Pi. */
  char *name;
  CribTool *tool; /* named by its identifier; nullptr until Pi has registered it */
  CribExposure exposure;
  char *guidelines; /* or nullptr */
  bool declarable;
  bool active_in_pi;

  /* From xsettings.toml. */
  bool defer_setting; /* listed as deferred */
  bool exec_setting;  /* listed as under exec */

  /* Computed by tool-activation.c. */
  bool active;      /* differs from `active_in_pi` until the changes are flushed */
  bool in_scope;    /* it was active when the session started */
  bool deactivated; /* by toolcrib, not by another extension */
  guint load_order; /* 1 for the first tool that a search loaded, and so on; else 0 */
} CribPiTool;

typedef struct CribPiToolRegistry CribPiToolRegistry;

[[nodiscard]] CribPiToolRegistry *crib_pi_tool_registry_new (void);
void crib_pi_tool_registry_free (CribPiToolRegistry *registry);

/* Adds or replaces @tools, a JSON array of {name, description, exposure, namespace,
 * namespaceDescription, namespaceInstructions, guidelines, parameters, outputSchema}. The schemas
 * are JSON strings, so an invalid one cannot affect other tools. Returns a new array of the
 * resulting CribTools.
 */
[[nodiscard]] GPtrArray *crib_pi_tool_registry_update (CribPiToolRegistry *registry,
                                                       CribSpan tools);

/* Returns the entries, borrowed, in insertion order. */
GPtrArray *crib_pi_tool_registry_get_entries (CribPiToolRegistry *registry);

/* Returns the entry for Pi's tool @name, and creates it if necessary. */
CribPiTool *crib_pi_tool_registry_get (CribPiToolRegistry *registry, const char *name);

/* Returns the entry for tools.<identifier>, or nullptr. */
CribPiTool *crib_pi_tool_registry_find (CribPiToolRegistry *registry, const char *identifier);

/* Writes the names of @entries as a JSON array, with @key as in json-writer.h. */
void crib_pi_tools_write_names (GString *out, const char *key, const GPtrArray *entries);

/* A stable sort, which puts the entries that are not loaded first. */
void crib_pi_tools_sort_by_load_order (GPtrArray *entries);

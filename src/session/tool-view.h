/* tool-view.h: the tools that one cell can see, by name and by namespace.
 *
 * A cell keeps the pinned tools that it started with. Other tools are resolved at each use. Each
 * returned array owns its tools, and is sorted by name.
 */
#pragma once

#include "session/execution-host.h"

typedef struct CribToolView CribToolView;

/* Borrows @host. */
[[nodiscard]] CribToolView *crib_tool_view_new (const CribExecutionHost *host);
void crib_tool_view_free (CribToolView *view);

CribToolVisibility crib_tool_view_get_visibility (CribToolView *view, const CribTool *tool);

/* A CribToolFilter: whether @tool, of the current catalog, is in the CribToolView @data. */
bool crib_tool_view_contains (const CribTool *tool, gpointer data);

/* Borrowed; nullptr if the tool @name is absent or hidden. */
CribTool *crib_tool_view_find_tool (CribToolView *view, const char *name);

/* The same, or else the only tool whose name differs from @name in case and punctuation. */
CribTool *crib_tool_view_resolve_tool (CribToolView *view, const char *name);

/* Whether a namespace's name differs from @name at most in case and punctuation. */
bool crib_tool_view_has_namespace (CribToolView *view, const char *name);

/* Returns all tools. This and the next function omit those that the policy denies. */
[[nodiscard]] GPtrArray *crib_tool_view_list_all (CribToolView *view);

/* Returns the tools of the one namespace that @name spells or abbreviates, if any. */
[[nodiscard]] GPtrArray *crib_tool_view_list_namespace (CribToolView *view, const char *name);

/* Returns the tool that @name resolves to, or else a few that have this name in their namespace. */
[[nodiscard]] GPtrArray *crib_tool_view_list_named (CribToolView *view, const char *name);

/* Returns why @view has no tool @name. */
[[nodiscard]] char *crib_tool_view_explain_missing (CribToolView *view, const char *name);

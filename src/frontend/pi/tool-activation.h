/* tool-activation.h: which of Pi's tools are active, under exec, or deferred until a search.
 *
 * tool_search has one scope. While it is direct, that is the tools which were active at the start
 * and are not under exec; a deferred one is deactivated in Pi. While it is under exec (nested), the
 * scope is the other tools under exec; those stay active in Pi, and a cell's call of a deferred one
 * is rejected. Pi's on-demand tools belong to either scope.
 *
 * Changes that other extensions make to the active tools are preserved.
 */
#pragma once

#include "frontend/pi/tool-registry.h"
#include "session/session.h"

typedef struct CribToolActivation CribToolActivation;

/* Borrows @registry. Free the result with g_free(). */
[[nodiscard]] CribToolActivation *crib_tool_activation_new (CribPiToolRegistry *registry);

/* Copies the placements from @settings. Later changes to the file have no effect until the next
 * call. */
void crib_tool_activation_apply_settings (CribToolActivation *self, const CribSettings *settings);

/* Records Pi's @active tools, a JSON array of names. @has_new_tools is true if tools have been
 * registered since the last call, in which case Pi itself may have reactivated deactivated tools.
 */
void crib_tool_activation_sync (CribToolActivation *self, CribSpan active, bool has_new_tools);

/* Replaces the deactivated and the loaded tools. Both are JSON arrays of names, or absent. */
void crib_tool_activation_restore (CribToolActivation *self, CribSpan deactivated, CribSpan loaded);

void crib_tool_activation_load (CribToolActivation *self, CribPiTool *entry);

/* Recomputes which tools are active, after any of the above. */
void crib_tool_activation_update (CribToolActivation *self);

/* Called before each model request: tools that become active later do not join the scope. */
void crib_tool_activation_close_scope (CribToolActivation *self);

/* Writes the members `activate`, `deactivate` and `hidden` (all tools under exec) to the object
 * that is open in @out, and marks the changes as applied in Pi.
 */
void crib_tool_activation_flush_changes (CribToolActivation *self, GString *out);

/* Returns the entry for tools.<identifier>, or nullptr. */
CribPiTool *crib_tool_activation_find (const CribToolActivation *self, const char *identifier);

/* Returns a new array of the entries for which @predicate is true, in registry order. */
typedef bool (*CribPiToolPredicate) (const CribToolActivation *self, const CribPiTool *entry);
[[nodiscard]] GPtrArray *crib_tool_activation_select (const CribToolActivation *self,
                                                      CribPiToolPredicate predicate);

bool crib_tool_activation_has_cells (const CribToolActivation *self);
bool crib_tool_activation_is_nested (const CribToolActivation *self);
bool crib_tool_activation_is_under_exec (const CribToolActivation *self, const CribPiTool *entry);

/* Whether @entry is in the scope of tool_search, and whether a search could load it now. */
bool crib_tool_activation_is_searched (const CribToolActivation *self, const CribPiTool *entry);
bool crib_tool_activation_is_loadable (const CribToolActivation *self, const CribPiTool *entry);

/* Whether @entry is omitted from the prompt until it is loaded. This stays true after the load. */
bool crib_tool_activation_is_deferred (const CribToolActivation *self, const CribPiTool *entry);

/* Whether tool_search is active and is not @entry itself. */
bool crib_tool_activation_can_defer (const CribToolActivation *self, const CribPiTool *entry);

CribToolVisibility crib_tool_activation_get_visibility (const CribToolActivation *self,
                                                        const CribPiTool *entry);

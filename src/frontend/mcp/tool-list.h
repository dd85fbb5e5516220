/* tool-list.h: the tools in tools/list: exec, wait, tool_search, and those that --direct matches.
 *
 * The first three never change while the process runs, so a provider's prompt cache stays valid.
 */
#pragma once

#include "frontend/mcp/builtin-tools.h"
#include "runtime/instructions.h"

typedef struct CribToolList CribToolList;

/* Borrows @runtime and @globs, which may be nullptr. */
[[nodiscard]] CribToolList *crib_tool_list_new (CribRuntime *runtime, const char *const *globs);
void crib_tool_list_free (CribToolList *list);

/* Writes the member `tools`. The first call determines the tools in exec's description, and the
 * servers in tool_search's.
 */
void crib_tool_list_write (GString *out, CribToolList *list, bool is_stateless);

/* Returns the upstream tool listed under the JSON string @name, or nullptr. It is borrowed until
 * the main loop runs.
 */
CribTool *crib_tool_list_find_direct (CribToolList *list, CribSpan name);

/* Queues the instructions of the direct tools that are known. */
void crib_tool_list_queue_instructions (CribToolList *list, CribInstructions *instructions);

/* Whether the list has changed since it was first written, or since this last returned true. */
bool crib_tool_list_take_change (CribToolList *list);

/* instructions.h: gives a model each namespace's instructions once, at the first use of its tools.
 *
 * There is one object for each conversation. Instructions that have changed are given again.
 */
#pragma once

#include "runtime/runtime.h"

typedef struct CribInstructions CribInstructions;

/* Borrows @runtime. */
[[nodiscard]] CribInstructions *crib_instructions_new (CribRuntime *runtime);
void crib_instructions_free (CribInstructions *instructions);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribInstructions, crib_instructions_free)

/* Queue the instructions of the namespace of @tool, or of each CribMatch, unless they have been
 * queued before or the policy denies the tool.
 */
void crib_instructions_add_tool (CribInstructions *instructions, const CribTool *tool);
void crib_instructions_add_matches (CribInstructions *instructions, const GArray *matches);

/* Stores @warnings, and returns whether they differ from those of the previous call. */
bool crib_instructions_update_warnings (CribInstructions *instructions, const char *warnings);

/* Dequeues instructions and returns them redacted, a paragraph each, or nullptr if none is queued.
 * The text is bounded: long instructions are truncated, and some may stay queued for the next call.
 */
[[nodiscard]] char *crib_instructions_take_text (CribInstructions *instructions);

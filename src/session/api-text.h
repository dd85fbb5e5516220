/* api-text.h: the text that a cell's api() resolves to. Each @tools is an array of CribTool. */
#pragma once

#include "runtime/runtime.h"

/* Appends the whole declaration of each tool. */
void crib_api_text_append_tools (GString *out, CribRuntime *runtime, const GPtrArray *tools);

/* Appends the signatures of one namespace's @tools. Returns false, and appends nothing, if they are
 * too long.
 */
bool crib_api_text_append_signatures (GString *out, CribRuntime *runtime, const GPtrArray *tools);

/* Appends the names of one namespace's @tools, and how to get their signatures. */
void crib_api_text_append_names (GString *out, const GPtrArray *tools);

/* Appends the signatures of the first @tools, which are search results, and a line for each other.
 */
void crib_api_text_append_matches (GString *out, CribRuntime *runtime, const GPtrArray *tools);

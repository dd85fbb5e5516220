/* merged-list.h: the prompts, resources or templates of all upstream servers, as one list.
 *
 * An item keeps its id, which is its name or URI, unless another server has the same. Its id is
 * then qualified: `<server>.<name>` or `toolcrib://<server>/<uri>`. Requests may always use the
 * qualified form. A server that the policy denies is left out.
 */
#pragma once

#include "runtime/runtime.h"

/* Writes the list @kind as a JSON array. */
void crib_merged_list_write (GString *out, CribRuntime *runtime, CribMcpListKind kind);

/* Whether any server offers the list @kind or is still unknown. If @feature is set, a known server
 * must also declare that.
 */
bool crib_merged_list_may_exist (CribRuntime *runtime, CribMcpListKind kind, const char *feature);

/* Returns the server of the prompt or resource @id, which need not be listed, and sets
 * @qualifier_length to the number of bytes that precede the server's own id. Fails with a message
 * for the client if no server, or more than one, is the best match.
 */
const CribServer *crib_merged_list_find_server (CribRuntime *runtime,
                                                CribMcpListKind kind,
                                                const char *id,
                                                gsize *qualifier_length,
                                                GError **error);

/* model-methods.h: the methods of a cell's `models`, which the extension runs.
 *
 * Each is a tool of the client that is in no catalog, so the policy, the journal and the trace
 * apply to its calls, but no list or search shows it.
 */
#pragma once

#include "catalog/catalog.h"

/* Returns tools such as `models.classify`, whose calls go to @client_source. */
[[nodiscard]] CribCatalog *crib_pi_create_model_methods (CribSource *client_source);

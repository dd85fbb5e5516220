/* result-schemas.h: infers a schema for each tool from its results, off the path of the call.
 *
 * The schemas are cached on disk, one file for each tool. Of two processes, the last to write wins.
 */
#pragma once

#include "base/redactor.h"
#include "catalog/inferred-schema.h"

typedef struct CribResultSchemas CribResultSchemas;

/* Each @agent_dir has schemas of its own. A schema in which the borrowed @redactor finds a secret
 * is not cached.
 */
[[nodiscard]] CribResultSchemas *crib_result_schemas_new (const char *agent_dir,
                                                          const CribRedactor *redactor);
void crib_result_schemas_free (CribResultSchemas *schemas);

void crib_result_schemas_observe (CribResultSchemas *schemas,
                                  const char *tool_name,
                                  const CribValue *result);

/* Returns a borrowed schema that includes the queued results, or nullptr if @tool_name has none. */
const CribInferredSchema *crib_result_schemas_lookup (CribResultSchemas *schemas,
                                                      const char *tool_name);

/* cell-queries.h: the responses to one cell's queries about tools and earlier cells. */
#pragma once

#include "session/execution-host.h"

typedef struct CribCellQueries CribCellQueries;

/* Borrows @host, and the cell's @record, to which queries add their warnings. */
[[nodiscard]] CribCellQueries *crib_cell_queries_new (const CribExecutionHost *host,
                                                      CribRecord *record);
void crib_cell_queries_free (CribCellQueries *queries);

/* Borrowed; nullptr if the tool @name is absent or hidden. */
CribTool *crib_cell_queries_find_tool (CribCellQueries *queries, const char *name);

/* The same, but it also fails for a deferred tool, and sets @error to the reason. */
CribTool *crib_cell_queries_find_callable (CribCellQueries *queries,
                                           const char *name,
                                           GError **error);

/* Whether @name is exactly a tool's, or is a spelling of a namespace that has tools. */
bool crib_cell_queries_is_known_name (CribCellQueries *queries, const char *name);

/* What a query depends on, besides the server that it names. */
typedef enum : guint8
{
  CRIB_QUERY_SCOPE_NAME,             /* nothing */
  CRIB_QUERY_SCOPE_LIST,             /* every server */
  CRIB_QUERY_SCOPE_SEARCH_ALL,       /* every server, and the search index */
  CRIB_QUERY_SCOPE_SEARCH_NAMESPACE, /* the search index */
} CribQueryScope;

CribQueryScope crib_cell_queries_get_scope (CribCellQueries *queries,
                                            CribWorkerFrame type,
                                            const char *name,
                                            const CribValue *input);

/* Returns the response to a request of any @type but CRIB_WORKER_CALL. */
[[nodiscard]] CribValue crib_cell_queries_evaluate (CribCellQueries *queries,
                                                    CribWorkerFrame type,
                                                    const char *name,
                                                    const CribValue *input);

/* Returns the report on the failure @result of the script @code, with why any tool was missing. */
[[nodiscard]] char *crib_cell_queries_format_error (CribCellQueries *queries,
                                                    CribSpan code,
                                                    const CribCellResult *result);

/* server.h: what an MCP server offers besides its tools: instructions, prompts and resources.
 *
 * Its source owns and updates it. Other code only reads it, until the next refresh or iteration of
 * the main loop.
 */
#pragma once

#include "catalog/tool.h"
#include "mcp/protocol/lists.h"

typedef enum : guint8
{
  CRIB_OPERATION_LIST_RESOURCES,
  CRIB_OPERATION_LIST_TEMPLATES,
  CRIB_OPERATION_READ_RESOURCE,
  CRIB_OPERATION_GET_PROMPT,
  CRIB_OPERATION_COMPLETE,

  /* Runs until it is cancelled, and reports each update of the resource as progress. */
  CRIB_OPERATION_SUBSCRIBE,
  CRIB_OPERATION_COUNT,
} CribOperation;

/* The names of the first three operations, which are also tools for cells. */
#define CRIB_LIST_RESOURCES_TOOL "list_mcp_resources"
#define CRIB_LIST_TEMPLATES_TOOL "list_mcp_resource_templates"
#define CRIB_READ_RESOURCE_TOOL "read_mcp_resource"

typedef struct
{
  const char *name;
  const char *group;       /* the namespace of its tools */
  const char *identifier;  /* that without its prefix: letters, digits and `_` */
  const char *description; /* its entry's, else its own, else nullptr */
  CribSpan capabilities;   /* absent until the server has been contacted, now or earlier */

  /* Redacted JSON arrays, or nullptr if unknown. The tools are in the catalog instead. */
  GBytes *lists[CRIB_MCP_LIST_COUNT];

  /* Each request is a call of one of these tools, so the policy, prompts and cancellation apply to
   * it. They are in `group` but in no catalog. The input is the `params` of the request, and the
   * value is its `result`. */
  CribTool *operations[CRIB_OPERATION_COUNT];
} CribServer;

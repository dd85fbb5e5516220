/* lists.h: the lists that a server can offer, and the protocol's names for each. */
#pragma once

#include "base/span.h"

typedef enum : guint8
{
  CRIB_MCP_LIST_TOOLS,
  CRIB_MCP_LIST_PROMPTS,
  CRIB_MCP_LIST_RESOURCES,
  CRIB_MCP_LIST_TEMPLATES, /* shares its capability and notification with the resources */
  CRIB_MCP_LIST_COUNT,
} CribMcpListKind;

typedef struct
{
  const char *method;
  const char *items_key;    /* the array in a page */
  const char *id_key;       /* the member that identifies an item */
  const char *noun;         /* for messages */
  const char *capability;   /* the member of the server's `capabilities` */
  const char *notification; /* the method that announces a change */
  const char *filter_key;   /* requests that notification in `subscriptions/listen`, or nullptr */
} CribMcpListFormat;

extern const CribMcpListFormat crib_mcp_list_formats[CRIB_MCP_LIST_COUNT];

/* Both read a server's @capabilities. @feature is `listChanged` or `subscribe`. */
bool crib_mcp_list_is_offered (CribMcpListKind kind, CribSpan capabilities);
bool crib_mcp_list_has_feature (CribMcpListKind kind, CribSpan capabilities, const char *feature);

/* options.h: the configuration of an MCP client. */
#pragma once

#include "mcp/protocol/lists.h"

/* The strings must outlive the client. */
typedef struct
{
  const char *name, *version; /* of the client */
  const char *revision;       /* the revision to request, with no fallback; nullptr negotiates */
  guint timeout_ms;           /* for each request; a progress notification restarts it */
  guint startup_timeout_ms;   /* for each request of the handshake; 0 for timeout_ms */
  gsize max_list_bytes;       /* for all pages of one list */
  bool supports_elicitation;

  /* Optional. Runs after each handshake, with its @result and the optional `serverInfo`. */
  void (*on_connected) (CribSpan server_info, CribSpan result, gpointer data);

  /* Optional. Without it, the client does not subscribe to the server's notifications. */
  void (*on_tools_changed) (gpointer data);

  /* Optional. The other notifications: about any other list, and about a subscribed resource. */
  void (*on_list_changed) (CribMcpListKind kind, gpointer data);
  void (*on_resource_updated) (CribSpan params, gpointer data);

  /* Optional. Returns the result of `roots/list`. Without it, the client declares no roots. */
  char *(*dup_roots) (gpointer data);

  gpointer data;
} CribMcpOptions;

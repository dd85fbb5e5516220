/* server-tools.h: the tools of one server, their entry in the cache, and when they expire. */
#pragma once

#include "source/mcp/server-contents.h"

typedef struct CribServerTools CribServerTools;

/* Borrows its arguments. @contents are cached together with the tools. */
[[nodiscard]] CribServerTools *crib_server_tools_new (const CribServerConfig *config,
                                                      const CribGatewayContext *context,
                                                      CribServerContents *contents);
void crib_server_tools_free (CribServerTools *self);

/* Returns a borrowed table from name to tool, which is empty until the list is known. */
GHashTable *crib_server_tools_get_table (const CribServerTools *self);
bool crib_server_tools_are_known (const CribServerTools *self);

/* Reads the cache, unless the list is already known. */
void crib_server_tools_load (CribServerTools *self, const CribResolvedConfig *resolved);

/* Applies the @response of a listing. A failure keeps the tools, which then expire soon. */
void crib_server_tools_update (CribServerTools *self, const CribMcpResponse *response);

/* Writes the cache, if a complete list has arrived since crib_server_tools_detach(). */
void crib_server_tools_store (const CribServerTools *self, const CribResolvedConfig *resolved);

/* Call it when the connection is closed. */
void crib_server_tools_detach (CribServerTools *self);

/* A call may change the tools, so it ends the list's minimum lifetime. */
void crib_server_tools_record_call (CribServerTools *self);

/* Whether a connected server should be asked again. */
bool crib_server_tools_have_expired (const CribServerTools *self);

/* Whether the list is old enough to justify a new connection. */
bool crib_server_tools_have_expired_in_cache (const CribServerTools *self);

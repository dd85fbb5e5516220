/* context.h: a session with a handle. A peer has one; a stateless exec over HTTP names or creates
 * one. */
#pragma once

#include "frontend/mcp/server-request.h"

typedef struct CribContext CribContext;

/* Returns the context of the peer of @request, or else a new one. The tenant owns it. */
CribContext *crib_context_get_default (CribServerRequest *request);

/* Both return nullptr if @tenant has no such context. */
CribContext *crib_context_lookup (CribTenant *tenant, const char *handle);
CribContext *crib_context_find_by_cell (CribTenant *tenant, const char *cell_id);

CribSession *crib_context_get_session (CribContext *context);

/* Returns the instructions of the context of the peer of @request, or nullptr without a peer. */
CribInstructions *crib_context_get_instructions (CribServerRequest *request);

/* Each pending call holds its context, which prevents eviction, as a peer or a live cell does. */
void crib_context_hold (CribContext *context);
void crib_context_release (CribContext *context);

/* Records the era and capabilities of @request, for prompts of cells that no request observes. */
void crib_context_set_last_request (CribContext *context, CribServerRequest *request);

/* Writes @reply, of a cell in @context, as the members of a tool result. */
void crib_context_write_reply (GString *result,
                               CribContext *context,
                               const CribReply *reply,
                               bool is_stateless);

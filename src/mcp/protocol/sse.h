/* sse.h: reads server-sent events, as the HTML standard defines them, from chunks of any size. */
#pragma once

#include "base/span.h"

typedef struct CribSse CribSse;

/* Receives the data of each non-empty `message` event. It must not free the reader. */
typedef void (*CribSseFunc) (CribSpan event, gpointer data);

[[nodiscard]] CribSse *crib_sse_new (gsize limit, CribSseFunc on_event, gpointer data);
void crib_sse_free (CribSse *sse);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribSse, crib_sse_free)

/* Passes `endpoint` events, which are otherwise skipped, to @on_endpoint. */
void crib_sse_set_endpoint_func (CribSse *sse, CribSseFunc on_endpoint);

/* Returns false if an event exceeds the limit, after which no more input is allowed. */
bool crib_sse_feed (CribSse *sse, CribSpan chunk);

/* Prepares for a new connection: discards the incomplete event, and keeps the two values below. */
void crib_sse_restart (CribSse *sse);

/* Return the id of the last complete event, or nullptr; and the last `retry` value, or -1. */
const char *crib_sse_get_last_id (CribSse *sse);
gint64 crib_sse_get_retry_ms (CribSse *sse);

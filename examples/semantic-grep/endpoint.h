/* endpoint.h: a client for OpenAI's embeddings API, which embeds queries for an external index. */
#pragma once

#include "config.h"

/* Returns an array of at least one double. The API key is redacted from @error. */
[[nodiscard]] GArray *endpoint_embed_query (const Config *config,
                                            const char *query,
                                            GError **error);

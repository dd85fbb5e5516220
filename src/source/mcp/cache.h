/* cache.h: what each server last listed, so that a search or a list does not have to start it.
 *
 * The user's cache directory has one file for each entry. It is valid for a week after the server
 * last sent a list, and only for the same resolved values, which it does not contain. It applies in
 * every working directory, unless the entry names a file or its `cwd` by a relative path.
 *
 * A listing is a JSON object: `tools`, `expiryTime`, and the members of
 * crib_server_contents_write().
 */
#pragma once

#include "source/mcp/resolved-config.h"

/* Returns the listing, or nullptr if the file is missing, corrupt or no longer valid. Sets
 * @store_time to the file's Unix time in microseconds.
 */
[[nodiscard]] GBytes *crib_cache_load (const CribResolvedConfig *resolved, gint64 *store_time);

/* Stores nothing if @listing contains a secret. Errors are ignored: they only cost a start. */
void crib_cache_store (const CribResolvedConfig *resolved,
                       CribSpan listing,
                       const CribRedactor *redactor);

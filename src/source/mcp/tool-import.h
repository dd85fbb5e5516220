/* tool-import.h: converts a server's tool list to tools, with the names that Pi would give them. */
#pragma once

#include "base/redactor.h"
#include "catalog/tool.h"
#include "source/mcp/server-config.h"

/* Returns a table from name to tool for @listed, a JSON array in valid UTF-8, without the tools
 * that @config hides. Reuses each unchanged tool of the table @previous. Appends a sentence to
 * @warnings for each invalid tool that it omits. @instructions are interned, or nullptr.
 */
[[nodiscard]] GHashTable *crib_mcp_tools_new (const CribServerConfig *config,
                                              CribSpan listed,
                                              GRefString *instructions,
                                              GHashTable *previous,
                                              GString *warnings);

/* Returns @listed in valid UTF-8 and with secrets redacted, because it goes to the model and the
 * cache. Tool names are not redacted, because calls need them.
 */
[[nodiscard]] GBytes *crib_mcp_tools_redact_listing (CribSpan listed, const CribRedactor *redactor);

/* Whether a tool of @config could have the name @name. */
bool crib_mcp_tools_may_include (const CribServerConfig *config, const char *name);

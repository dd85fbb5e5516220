/* credentials.h: recognizes the files that hold secrets, which are neither indexed nor returned. */
#pragma once

#include "base/span.h"

/* Whether the file at the relative @path holds credentials by convention, and is no template. */
bool is_credential_path (const char *path);

/* Whether @text contains a PEM or PGP private key, also within a string literal. A header without
 * key data, as in a parser's source, does not count.
 */
bool contains_private_key (CribSpan text);

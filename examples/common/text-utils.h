/* text-utils.h: trims, collapses and truncates valid UTF-8 text. */
#pragma once

#include <glib.h>

/* Reads the UTF-8 file at @path, trims it and converts CR and CRLF to LF. */
[[nodiscard]] char *text_load_file (const char *path, GError **error);

/* Trims whitespace and converts CRLF to LF, in place. Returns @text. */
char *text_normalize (char *text);

/* Trims @text and replaces each run of whitespace with one space, in place. Returns @text. */
char *text_collapse_whitespace (char *text);

/* If @text exceeds @max_bytes, truncates it at a character boundary so that it fits with @marker
 * appended, and returns true.
 */
bool text_truncate (GString *text, gsize max_bytes, const char *marker);

/* Copies at most @max_utf16_length code units of @text, and appends @marker if it truncates. */
char *text_dup_prefix (const char *text, gsize max_utf16_length, const char *marker);

#define REDACTION_MARKER "[redacted]"

/* Returns the text after the closing delimiter of Markdown frontmatter, or nullptr if the
 * normalized @text has none. Sets the optional @length to the byte count before that delimiter.
 */
const char *text_skip_frontmatter (const char *text, gsize *length);

/* utf8.h: UTF-8 text that may contain NUL. */
#pragma once

#include "base/span.h"

bool crib_utf8_is_ascii (CribSpan text);
bool crib_utf8_is_valid (CribSpan text);

/* Returns @bytes with each invalid byte replaced by U+FFFD, or a new reference if it is valid. */
[[nodiscard]] GBytes *crib_utf8_make_valid (GBytes *bytes);

CribSpan crib_utf8_skip_bom (CribSpan text);

/* The functions below require valid UTF-8, and count UTF-16 code units as JavaScript does. */
gsize crib_utf8_count_utf16 (CribSpan text);

/* Return the longest prefix or suffix of at most @utf16_length units that splits no character. */
CribSpan crib_utf8_get_head (CribSpan text, gsize utf16_length);
CribSpan crib_utf8_get_tail (CribSpan text, gsize utf16_length);

/* Return @text without the white space that JavaScript's trimEnd() or trim() removes. */
CribSpan crib_utf8_trim_end (CribSpan text);
CribSpan crib_utf8_trim (CribSpan text);

/* Appends @text as one terminal-safe line: control and bidirectional characters are escaped, and
 * text beyond @utf16_length is replaced by an ellipsis.
 */
void crib_utf8_append_preview (GString *out, CribSpan text, gsize utf16_length);

/* Appends all of @text with the same escaping, but keeps line breaks and tabs. */
void crib_utf8_append_printable (GString *out, CribSpan text);

/* Returns up to @max_count of @candidates that are similar to @word, sorted by edit distance and
 * joined by ", ", or nullptr if none is similar.
 */
[[nodiscard]] char *crib_suggest_names (const char *word,
                                        const char *const *candidates,
                                        guint max_count);

/* comment.h: turns descriptions into TypeScript comments, which their text cannot escape.
 *
 * A function with @is_abridged sets it if any text is omitted, and never clears it.
 */
#pragma once

#include "base/json.h"

/* Returns @text on one line: the sentences that fit in @max_bytes, or else the start of the first
 * with an ellipsis.
 */
[[nodiscard]] char *crib_comment_abridge_text (const char *text,
                                               gsize max_bytes,
                                               bool *is_abridged);

/* Returns the description, default and constraints of @schema on one line, which may be empty.
 * @max_bytes limits the description, and a third of it each constraint; G_MAXSIZE means complete.
 */
[[nodiscard]] char *crib_comment_from_schema (json_object *schema,
                                              gsize max_bytes,
                                              bool *is_abridged);

/* Appends each line of @text that is not blank as a `//` comment. */
void crib_comment_append_lines (GString *out, const char *text);

/* Returns @type, preceded by @comment as a block comment unless that is empty. */
[[nodiscard]] char *crib_comment_annotate_type (const char *type, const char *comment);

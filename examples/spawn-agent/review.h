/* review.h: describes a Git repository's changes for the reviewer's prompt. */
#pragma once

#include <glib.h>

/* Appends the state of the repository at @root, the changes to review and the commands that show
 * them.
 */
[[nodiscard]] bool review_append_context (GString *output, const char *root, GError **error);

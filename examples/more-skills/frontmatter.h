/* frontmatter.h: parses the string properties of a skill's frontmatter.
 *
 * Published skills often contain invalid YAML (`description: Use when: ...`), which a YAML library
 * rejects. This parses single-line and multi-line scalars: plain, quoted, `|` and `>`.
 */
#pragma once

#include <glib.h>

/* Returns the value of the top-level @key in @lines, collapsed to one line, or nullptr. */
char *frontmatter_dup_value (GStrv lines, const char *key);

/* diff.h: a line diff for people to read. */
#pragma once

#include <glib.h>

/* Appends the changes from @before to @after in the unified format, without context lines. */
void crib_diff_append (GString *out, const char *path, const char *before, const char *after);

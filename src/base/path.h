/* path.h: expands the paths in settings, which no shell has processed. */
#pragma once

#include <glib.h>

/* Returns @text with a leading `~` replaced by the home directory. */
[[nodiscard]] char *crib_path_expand_home (const char *text);

/* Expands `~`, and resolves @path against @base, or the working directory if @base is nullptr. */
[[nodiscard]] char *crib_path_resolve (const char *path, const char *base);

/* Returns the absolute agent directory: @configured, or Pi's default if @configured is nullptr. */
[[nodiscard]] char *crib_path_dup_agent_dir (const char *configured);

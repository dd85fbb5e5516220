/* glob.h: patterns over tool names. */
#pragma once

/* Whether @name equals @glob, or matches it by the rules of fnmatch(3): `*`, `?` and `[...]`. */
[[nodiscard]] bool crib_glob_match (const char *glob, const char *name);

/* Converts @pattern, in which `*` is the only wildcard, to a glob that the caller frees. */
[[nodiscard]] char *crib_glob_from_star_pattern (const char *pattern);

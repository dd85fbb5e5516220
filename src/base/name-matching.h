/* name-matching.h: compares the names of tools and namespaces, mostly without case and punctuation.
 */
#pragma once

#include <glib.h>

/* Compares two `char *` elements of an array by strcmp(), for qsort(). */
int crib_name_compare (const void *a, const void *b);

/* Whether @a and @b have the same letters and digits, and at least one. */
bool crib_name_is_equivalent (const char *a, const char *b);

/* The same, but @spelling may also omit the `mcp__` of @name. */
bool crib_name_is_abbreviation (const char *spelling, const char *name);

/* Whether @spelling may refer to the namespace @group, or to one of its tools. */
bool crib_name_is_in_namespace (const char *spelling, const char *group);

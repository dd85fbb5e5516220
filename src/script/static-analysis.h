/* static-analysis.h: finds the cause of an error that the engine reports at another location, or
 * without a name. The analyses use lexemes and ignore scopes, so call one only after the engine has
 * reported that kind of error. Each takes linear time. */
#pragma once

#include "script/source-location.h"

/* The first unbalanced bracket, quote or comment; both members are nullptr if there is none. */
typedef struct
{
  const char *opening; /* an opening delimiter that is never closed */
  const char *stray;   /* else a closing bracket that has no opening one */
} CribImbalance;

CribImbalance crib_analysis_find_imbalance (CribSpan code);

/* Returns the first assignment to a `const` at or after @from, else the last one, else nullptr. */
const char *crib_analysis_find_const_assignment (CribSpan code, const char *from);

/* Returns the cell global that the script redeclares and uses at @location, or an absent span. */
CribSpan crib_analysis_find_shadowing (CribSpan code, const CribSourceLocation *location);

/* Returns the position of a declaration of @name in any scope, or nullptr. */
const char *crib_analysis_find_declaration (CribSpan code, const char *name);

/* Returns the declared name or cell global of which @name may be a misspelling, or nullptr. */
[[nodiscard]] char *crib_analysis_find_misspelling (CribSpan code, const char *name);

/* Whether the line of @location uses a promise in place of its value. */
bool crib_analysis_find_missing_await (CribSpan code, const CribSourceLocation *location);

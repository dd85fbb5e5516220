/* source-location.h: positions in a script, numbered as in the engine, and their formatting. */
#pragma once

#include "base/span.h"

typedef struct
{
  guint line_number;    /* 1-based */
  CribSpan line;        /* without its line break; absent if the line does not exist */
  const char *position; /* in the line, or nullptr if the column is not known */
} CribSourceLocation;

/* @column is in UTF-16 units from 1, or 0 if it is not known. */
CribSourceLocation crib_source_location_find (CribSpan code, guint line_number, guint column);
CribSourceLocation crib_source_location_from_pointer (CribSpan code, const char *position);

/* Returns the part of the line that is within @utf16_length of the position, on either side. */
CribSpan crib_source_location_get_window (const CribSourceLocation *location, gsize utf16_length);

/* Appends `line N:COL`, @label, and the source line with a caret under the position. */
void crib_source_location_append (GString *out,
                                  const CribSourceLocation *location,
                                  const char *label);

/* Appends `line N:COL: source` on one line. */
void crib_source_location_append_brief (GString *out, const CribSourceLocation *location);

/* json-comments.h: JSON with comments and trailing commas, as editors and some agents accept it. */
#pragma once

#include <glib.h>

/* Overwrites the comments and trailing commas in @text with spaces. Line breaks and all offsets are
 * preserved. An unterminated comment is left for the parser to reject.
 */
void crib_json_blank_comments (GString *text);

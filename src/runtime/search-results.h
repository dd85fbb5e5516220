/* search-results.h: renders the matches of a tool search, for every frontend and for cells.
 *
 * Throughout, @matches is an array of CribMatch.
 */
#pragma once

#include "runtime/runtime.h"

/* The members of each match's JSON object. */
typedef enum : guint8
{
  CRIB_MATCH_FORMAT_NAME,  /* no object: only the name, as a string */
  CRIB_MATCH_FORMAT_CLI,   /* name, score */
  CRIB_MATCH_FORMAT_CELL,  /* name, summary as `description` */
  CRIB_MATCH_FORMAT_BRIEF, /* the same, but redacted, and abridged if long */
  CRIB_MATCH_FORMAT_HOST,  /* name, summary as `description`, score */
  CRIB_MATCH_FORMAT_PI,    /* the name that Pi registered, description, score */
} CribMatchFormat;

/* Writes a JSON array, with @key as in json-writer.h. @redactor is nullptr only for output that has
 * no description or is in CRIB_MATCH_FORMAT_CELL.
 */
void crib_search_results_write_json (GString *out,
                                     const char *key,
                                     const GArray *matches,
                                     CribMatchFormat format,
                                     const CribRedactor *redactor);

/* Appends a line for each match: its name and the start of its redacted description, aligned. */
void crib_search_results_append_table (GString *out,
                                       const GArray *matches,
                                       const CribRedactor *redactor);

/* Returns how many of the first @count matches are declared, and come with their namespaces'
 * instructions: at most three, with scores close to the best. The third is the least likely one, so
 * it is left out if it would add instructions, which can be longer than the rest of the reply.
 */
guint crib_search_results_count_best (const GArray *matches, guint count);

/* Appends the first @count matches, redacted and within a fixed budget: a paragraph with a compact
 * declaration for each of the best, and a line for each other.
 */
void crib_search_results_append_declarations (GString *out,
                                              const GArray *matches,
                                              guint count,
                                              CribRuntime *runtime);

/* Appends a paragraph, within a fixed budget, with the names of the matches from @start on. */
void crib_search_results_append_names (GString *out, const GArray *matches, guint start);

/* progress.h: a progress bar on stderr, first drawn after one update interval. */
#pragma once

#include "search/search.h"

/* Set the label and zero the rest. */
typedef struct
{
  const char *label;
  gint64 next_draw_us; /* monotonic time */
  bool is_drawn;
} CribProgressBar;

/* A CribProgressFunc whose @data is a bar. If stderr is not a terminal, it prints a line every 5
 * seconds. */
void crib_progress_bar_update (guint64 done, guint64 total, gpointer data);

/* Erases the bar from the terminal. */
void crib_progress_bar_end (CribProgressBar *bar);

/* Runs crib_search_index_catalog() with a progress bar, and prints a warning if the model is
 * unusable. */
void crib_progress_index_catalog (CribSearch *search, CribCatalog *catalog);

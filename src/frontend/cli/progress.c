#include "frontend/cli/progress.h"

#include "frontend/cli/cli.h"

#include <stdio.h>
#include <unistd.h>

#define FULL_BAR "##############################"
#define ERASE_LINE "\r\033[K"

static constexpr int BAR_WIDTH = sizeof FULL_BAR - 1;
static constexpr gint64 TERMINAL_INTERVAL_US = 100 * G_TIME_SPAN_MILLISECOND;
static constexpr gint64 LOG_INTERVAL_US = 5 * G_TIME_SPAN_SECOND;

void
crib_progress_bar_update (guint64 done, guint64 total, gpointer data)
{
  CribProgressBar *bar = data;
  gint64 now = g_get_monotonic_time ();
  int percent = (int) (100 * MIN (done, total) / total);

  if (now < bar->next_draw_us)
    return;

  bool is_terminal = isatty (STDERR_FILENO);
  if (bar->next_draw_us != 0)
    fprintf (stderr, "%s%s [%-*.*s] %3d%%%s", is_terminal ? ERASE_LINE : "", bar->label, BAR_WIDTH,
             BAR_WIDTH * percent / 100, FULL_BAR, percent, is_terminal ? "" : "\n");
  bar->is_drawn = is_terminal;
  bar->next_draw_us = now + (is_terminal ? TERMINAL_INTERVAL_US : LOG_INTERVAL_US);
}

void
crib_progress_bar_end (CribProgressBar *bar)
{
  if (bar->is_drawn)
    fputs (ERASE_LINE, stderr);
  bar->is_drawn = false;
}

/* A missing model is reported only on a terminal, since it is optional. */
void
crib_progress_index_catalog (CribSearch *search, CribCatalog *catalog)
{
  g_autoptr (GError) error = nullptr;
  CribProgressBar bar = { .label = "Indexing tools" };

  crib_search_index_catalog (search, catalog, crib_progress_bar_update, &bar, &error);
  crib_progress_bar_end (&bar);
  if (error != nullptr
      && (isatty (STDERR_FILENO) || !g_error_matches (error, G_FILE_ERROR, G_FILE_ERROR_NOENT)))
    crib_cli_print_error ("ranking is lexical only. %s", error->message);
}

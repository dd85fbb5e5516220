#include "os/resource-usage.h"

#include <time.h>
#include <unistd.h>

gsize
crib_resource_usage_get_memory (GPid pid)
{
  g_autofree char *path = g_strdup_printf ("/proc/%d/statm", pid);
  g_autofree char *text = nullptr;
  guint64 pages[3]; /* mapped, resident, and of those the shared */

  if (!g_file_get_contents (path, &text, nullptr, nullptr))
    return 0;

  char *cursor = text;
  for (gsize i = 0; i < G_N_ELEMENTS (pages); i++)
    pages[i] = g_ascii_strtoull (cursor, &cursor, 10);
  return (pages[1] - MIN (pages[1], pages[2])) * (gsize) getpagesize ();
}

gint64
crib_resource_usage_get_cpu (GPid pid)
{
  struct timespec cpu_time;
  clockid_t clock;

  if (pid == 0 || clock_getcpuclockid (pid, &clock) != 0 || clock_gettime (clock, &cpu_time) != 0)
    return 0;
  return cpu_time.tv_sec * G_USEC_PER_SEC + cpu_time.tv_nsec / 1000;
}

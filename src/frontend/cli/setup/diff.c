#include "frontend/cli/setup/diff.h"

constexpr guint RESYNC_LINE_COUNT = 3;

/* Bounds the quadratic search. A longer hunk extends to the end of the file. */
constexpr guint MAX_HUNK_LINE_COUNT = 5000;

typedef struct
{
  GStrv lines;
  guint count, index;
} Side;

static bool
is_in_sync (const Side *old, guint old_index, const Side *new, guint new_index)
{
  if (old_index > old->count || new_index > new->count)
    return false;
  for (guint i = 0; i < RESYNC_LINE_COUNT; i++)
    {
      if (g_strcmp0 (old->lines[old_index + i], new->lines[new_index + i]) != 0)
        return false;
      if (old->lines[old_index + i] == nullptr)
        break;
    }
  return true;
}

/* Finds the fewest lines to skip on both sides until they agree again. */
static void
measure_hunk (const Side *old, const Side *new, guint *old_length, guint *new_length)
{
  for (guint total = 1; total <= MAX_HUNK_LINE_COUNT; total++)
    for (*old_length = 0; *old_length <= total; ++*old_length)
      {
        *new_length = total - *old_length;
        if (is_in_sync (old, old->index + *old_length, new, new->index + *new_length))
          return;
      }
  *old_length = old->count - old->index;
  *new_length = new->count - new->index;
}

static void
append_lines (GString *out, char marker, Side *side, guint count)
{
  for (; count > 0; count--)
    g_string_append_printf (out, "%c%s\n", marker, side->lines[side->index++]);
}

static Side
split_lines (const char *text)
{
  Side side = { g_strsplit (text, "\n", -1) };

  side.count = g_strv_length (side.lines);
  if (g_str_has_suffix (text, "\n"))
    g_clear_pointer (&side.lines[--side.count], g_free);
  return side;
}

void
crib_diff_append (GString *out, const char *path, const char *before, const char *after)
{
  if (g_str_equal (before, after))
    return;

  Side old = split_lines (before), new = split_lines (after);

  g_string_append_printf (out, "--- %s\n+++ %s\n", path, path);
  while (old.index < old.count || new.index < new.count)
    {
      guint old_length, new_length;

      if (g_strcmp0 (old.lines[old.index], new.lines[new.index]) == 0)
        {
          old.index++;
          new.index++;
          continue;
        }
      measure_hunk (&old, &new, &old_length, &new_length);
      g_string_append_printf (out, "@@ -%u,%u +%u,%u @@\n", old.index + (old_length > 0),
                              old_length, new.index + (new_length > 0), new_length);
      append_lines (out, '-', &old, old_length);
      append_lines (out, '+', &new, new_length);
    }
  g_strfreev (old.lines);
  g_strfreev (new.lines);
}

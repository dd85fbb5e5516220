#include "runtime/usage-counts.h"

#include "base/json-span.h"
#include "base/json-writer.h"

#include <stdckdint.h>

constexpr gint64 FORMAT_VERSION = 1;
constexpr guint MAX_TOOL_COUNT = 2000;

static void
free_tool_usage (gpointer data)
{
  g_free (((CribToolUsage *) data)->server);
  g_free (data);
}

CribUsageCounts *
crib_usage_counts_new (void)
{
  CribUsageCounts *usage = g_new0 (CribUsageCounts, 1);

  usage->tools = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, free_tool_usage);
  return usage;
}

void
crib_usage_counts_free (CribUsageCounts *usage)
{
  g_hash_table_unref (usage->tools);
  g_free (usage);
}

static void
add_saturating (gint64 *total, gint64 value)
{
  if (ckd_add (total, *total, value))
    *total = G_MAXINT64;
}

void
crib_call_counts_add (CribCallCounts *total, CribCallCounts counts)
{
  add_saturating (&total->calls, counts.calls);
  add_saturating (&total->failures, counts.failures);
  add_saturating (&total->time_us, counts.time_us);
  add_saturating (&total->result_bytes, counts.result_bytes);
}

void
crib_usage_counts_add_calls (CribUsageCounts *usage,
                             const char *tool,
                             const char *server,
                             CribCallCounts counts)
{
  CribToolUsage *entry = g_hash_table_lookup (usage->tools, tool);

  if (entry == nullptr && g_hash_table_size (usage->tools) >= MAX_TOOL_COUNT)
    {
      entry = g_hash_table_lookup (usage->tools, tool = "(other)");
      server = nullptr;
    }
  if (entry == nullptr)
    {
      entry = g_memdup2 (&(CribToolUsage){ .server = g_strdup (server) }, sizeof *entry);
      g_hash_table_insert (usage->tools, g_strdup (tool), entry);
    }
  crib_call_counts_add (&entry->counts, counts);
}

CribCallCounts
crib_usage_counts_sum_calls (const CribUsageCounts *usage)
{
  CribCallCounts total = {};
  GHashTableIter iter;

  g_hash_table_iter_init (&iter, usage->tools);
  for (gpointer entry; g_hash_table_iter_next (&iter, nullptr, &entry);)
    crib_call_counts_add (&total, ((CribToolUsage *) entry)->counts);
  return total;
}

void
crib_usage_counts_write_line (GString *out, const CribUsageCounts *usage)
{
  GHashTableIter iter;

  crib_json_begin_object (out, nullptr);
  crib_json_write_integer (out, "version", FORMAT_VERSION);
  crib_json_write_integer (out, "cells", usage->cells);
  crib_json_write_integer (out, "failed_cells", usage->failed_cells);
  crib_json_write_integer (out, "reply_bytes", usage->reply_bytes);
  crib_json_begin_object (out, "tools");
  g_hash_table_iter_init (&iter, usage->tools);
  for (gpointer name, value; g_hash_table_iter_next (&iter, &name, &value);)
    {
      const CribToolUsage *entry = value;

      crib_json_begin_object (out, name);
      crib_json_write_string (out, "server", entry->server);
      crib_json_write_integer (out, "calls", entry->counts.calls);
      crib_json_write_integer (out, "failures", entry->counts.failures);
      crib_json_write_integer (out, "time_us", entry->counts.time_us);
      crib_json_write_integer (out, "result_bytes", entry->counts.result_bytes);
      crib_json_end_object (out);
    }
  g_string_append_c (crib_json_end_object (crib_json_end_object (out)), '\n');
}

static gint64
read_count (CribSpan object, const char *key)
{
  gint64 count;

  return crib_json_span_get_integer (crib_json_span_get_member (object, key), &count)
           ? MAX (count, 0)
           : 0;
}

static void
add_line (CribUsageCounts *usage, CribSpan line)
{
  CribJsonSpanIter iter = crib_json_span_iterate (crib_json_span_get_member (line, "tools"));

  add_saturating (&usage->cells, read_count (line, "cells"));
  add_saturating (&usage->failed_cells, read_count (line, "failed_cells"));
  add_saturating (&usage->reply_bytes, read_count (line, "reply_bytes"));
  for (CribSpan key, value; iter.is_object && crib_json_span_next (&iter, &key, &value);)
    {
      g_autofree char *tool = crib_json_span_dup_string (key);
      g_autofree char *server =
        crib_json_span_dup_string (crib_json_span_get_member (value, "server"));

      crib_usage_counts_add_calls (
        usage, tool, server,
        (CribCallCounts){ read_count (value, "calls"), read_count (value, "failures"),
                          read_count (value, "time_us"), read_count (value, "result_bytes") });
    }
}

void
crib_usage_counts_add_lines (CribUsageCounts *usage, CribSpan text, GString *unread_lines)
{
  for (gsize start = 0, end; start < text.length; start = end + 1)
    {
      const char *newline = memchr (text.data + start, '\n', text.length - start);

      end = newline != nullptr ? (gsize) (newline - text.data) : text.length;

      CribSpan line = { text.data + start, end - start };
      if (crib_json_span_is_valid (line) && read_count (line, "version") == FORMAT_VERSION)
        add_line (usage, line);
      else if (line.length > 0)
        g_string_append_c (g_string_append_len (unread_lines, line.data, line.length), '\n');
    }
}

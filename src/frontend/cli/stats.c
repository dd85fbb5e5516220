/* toolcrib stats: sums the usage log by day, server and tool. */
#include "frontend/cli/cli.h"

#include "base/json-writer.h"
#include "runtime/usage-log.h"

constexpr int DEFAULT_DAY_COUNT = 30;
constexpr guint MAX_TABLE_ROWS = 15;
constexpr int BAR_WIDTH = 30;

/* One day, server or tool. */
typedef struct
{
  char *name;
  CribCallCounts counts;
  gint64 cells, reply_bytes; /* of a day */
} Row;

typedef struct
{
  char *since; /* YYYY-MM-DD */
  CribUsageCounts *total;
  GArray *days, *servers, *tools;
} Report;

static void
clear_row (gpointer row)
{
  g_free (((Row *) row)->name);
}

static GArray *
create_rows (void)
{
  GArray *rows = g_array_new (false, false, sizeof (Row));

  g_array_set_clear_func (rows, clear_row);
  return rows;
}

static void
clear_report (Report *report)
{
  g_free (report->since);
  crib_usage_counts_free (report->total);
  g_array_unref (report->days);
  g_array_unref (report->servers);
  g_array_unref (report->tools);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Report, clear_report)

static int
compare_names (gconstpointer a, gconstpointer b)
{
  return strcmp (((const Row *) a)->name, ((const Row *) b)->name);
}

static int
compare_call_counts (gconstpointer a, gconstpointer b)
{
  gint64 first = ((const Row *) a)->counts.calls, second = ((const Row *) b)->counts.calls;

  return first != second ? (first < second ? 1 : -1) : compare_names (a, b);
}

/* Returns the first day that @text covers, or nullptr if @text is invalid. */
static char *
parse_since (const char *text)
{
  g_autofree char *midnight = g_strconcat (text, "T00:00:00Z", nullptr);
  g_autoptr (GDateTime) date =
    strchr (text, '-') != nullptr ? g_date_time_new_from_iso8601 (midnight, nullptr) : nullptr;
  char *unit;
  guint64 count = g_ascii_strtoull (text, &unit, 10);

  if (date != nullptr)
    return g_date_time_format (date, "%F");
  if (g_str_equal (text, "today"))
    return crib_usage_log_format_date (0);
  if (count < 1 || count > 10000
      || !g_strv_contains ((const char *[]){ "", "d", "w", nullptr }, unit))
    return nullptr;
  return crib_usage_log_format_date ((int) count * (*unit == 'w' ? 7 : 1) - 1);
}

static void
read_day (Report *report, const char *directory, const char *name)
{
  g_autofree char *path = g_build_filename (directory, name, nullptr);
  g_autoptr (GError) error = nullptr;
  g_autoptr (GBytes) text = crib_usage_log_read_file (path, &error);
  g_autoptr (CribUsageCounts) usage = crib_usage_counts_new ();
  g_autoptr (GString) unread_lines = g_string_new (nullptr);

  crib_usage_counts_add_lines (usage, crib_span_from_bytes (text), unread_lines);
  crib_usage_counts_add_lines (report->total, crib_span_from_bytes (text), unread_lines);
  if (error != nullptr || unread_lines->len > 0)
    crib_cli_print_error ("warning: %s is not fully counted: %s", path,
                          error != nullptr ? error->message
                                           : "a line is damaged, or from a later version");

  Row row = { g_strndup (name, strlen (name) - strlen (CRIB_USAGE_LOG_SUFFIX)),
              crib_usage_counts_sum_calls (usage), usage->cells, usage->reply_bytes };
  g_array_append_val (report->days, row);
}

static void
add_to_row (GArray *rows, const char *name, CribCallCounts counts)
{
  guint index = 0;

  while (index < rows->len && !g_str_equal (g_array_index (rows, Row, index).name, name))
    index++;
  if (index == rows->len)
    g_array_append_vals (rows, &(Row){ g_strdup (name) }, 1);
  crib_call_counts_add (&g_array_index (rows, Row, index).counts, counts);
}

static void
read_report (Report *report)
{
  g_autofree char *directory = crib_usage_log_dup_directory ();
  g_autoptr (GDir) entries = g_dir_open (directory, 0, nullptr);
  GHashTableIter iter;

  for (const char *name; entries != nullptr && (name = g_dir_read_name (entries)) != nullptr;)
    if (g_regex_match_simple ("^\\d{4}-\\d\\d-\\d\\d\\" CRIB_USAGE_LOG_SUFFIX "$", name,
                              G_REGEX_RAW, 0)
        && strcmp (name, report->since) > 0)
      read_day (report, directory, name);

  g_hash_table_iter_init (&iter, report->total->tools);
  for (gpointer name, value; g_hash_table_iter_next (&iter, &name, &value);)
    {
      const CribToolUsage *tool = value;

      g_array_append_vals (report->tools, &(Row){ g_strdup (name), tool->counts }, 1);
      if (tool->server != nullptr)
        add_to_row (report->servers, tool->server, tool->counts);
    }
  g_array_sort (report->days, compare_names);
  g_array_sort (report->servers, compare_call_counts);
  g_array_sort (report->tools, compare_call_counts);
}

static void
write_call_counts (GString *out, CribCallCounts counts)
{
  crib_json_write_integer (out, "calls", counts.calls);
  crib_json_write_integer (out, "failures", counts.failures);
  crib_json_write_integer (out, "time_ms", counts.time_us / 1000);
  crib_json_write_integer (out, "result_bytes", counts.result_bytes);
}

static void
write_rows (GString *out, const char *key, const GArray *rows, bool are_days)
{
  crib_json_begin_array (out, key);
  for (guint i = 0; i < rows->len; i++)
    {
      const Row *row = &g_array_index (rows, Row, i);

      crib_json_begin_object (out, nullptr);
      crib_json_write_string (out, are_days ? "date" : "name", row->name);
      write_call_counts (out, row->counts);
      if (are_days)
        {
          crib_json_write_integer (out, "cells", row->cells);
          crib_json_write_integer (out, "reply_bytes", row->reply_bytes);
        }
      crib_json_end_object (out);
    }
  crib_json_end_array (out);
}

static void
print_json (const Report *report, bool is_enabled)
{
  g_autoptr (GString) out = crib_json_new_object ();

  crib_json_write_string (out, "since", report->since);
  crib_json_write_boolean (out, "enabled", is_enabled);
  crib_json_write_integer (out, "cells", report->total->cells);
  crib_json_write_integer (out, "failed_cells", report->total->failed_cells);
  write_call_counts (out, crib_usage_counts_sum_calls (report->total));
  crib_json_write_integer (out, "reply_bytes", report->total->reply_bytes);
  write_rows (out, "days", report->days, true);
  write_rows (out, "servers", report->servers, false);
  write_rows (out, "tools", report->tools, false);
  crib_cli_print_json (crib_json_end_object (out));
}

/* Unlike g_format_size(), this uses a plain space, so that printf() aligns the columns. */
static char *
format_size (gint64 byte_count)
{
  g_autofree char *text = g_format_size ((guint64) byte_count);

  return g_utf8_normalize (text, -1, G_NORMALIZE_NFKC);
}

static void
print_bar (const char *date, const char *label, gint64 byte_count, gint64 max_byte_count)
{
  g_autofree char *size = format_size (byte_count);
  g_autoptr (GString) bar = g_string_new (nullptr);

  for (int i = 0; i < (double) byte_count / (double) max_byte_count * BAR_WIDTH; i++)
    g_string_append (bar, "█");
  crib_cli_print_line ("%-10s  %-8s %10s  %s", date, label, size, bar->str);
}

static void
print_days (const GArray *days)
{
  gint64 max_byte_count = 1;

  for (guint i = 0; i < days->len; i++)
    max_byte_count = MAX (max_byte_count, MAX (g_array_index (days, Row, i).counts.result_bytes,
                                               g_array_index (days, Row, i).reply_bytes));
  for (guint i = 0; i < days->len; i++)
    {
      const Row *day = &g_array_index (days, Row, i);

      print_bar (day->name, "results", day->counts.result_bytes, max_byte_count);
      print_bar ("", "replies", day->reply_bytes, max_byte_count);
    }
}

static void
print_table (const char *heading, const GArray *rows)
{
  if (rows->len > 0)
    crib_cli_print_line ("\n%8s %8s %10s %10s  %s", "Calls", "Failed", "Time", "Results", heading);
  for (guint i = 0; i < MIN (rows->len, MAX_TABLE_ROWS); i++)
    {
      const Row *row = &g_array_index (rows, Row, i);
      g_autofree char *size = format_size (row->counts.result_bytes);

      crib_cli_print_line ("%8" G_GINT64_FORMAT " %8" G_GINT64_FORMAT " %8.1f s %10s  %s",
                           row->counts.calls, row->counts.failures,
                           (double) row->counts.time_us / G_USEC_PER_SEC, size, row->name);
    }
  if (rows->len > MAX_TABLE_ROWS)
    crib_cli_print_line ("and %u more: see --json", rows->len - MAX_TABLE_ROWS);
}

static void
print_text (const Report *report)
{
  CribCallCounts calls = crib_usage_counts_sum_calls (report->total);
  g_autofree char *result_size = format_size (calls.result_bytes);
  g_autofree char *reply_size = format_size (report->total->reply_bytes);

  crib_cli_print_line ("Since %s. Cells: %" G_GINT64_FORMAT " (%" G_GINT64_FORMAT " failed). "
                       "Calls: %" G_GINT64_FORMAT " (%" G_GINT64_FORMAT " failed).\n"
                       "Tools returned %s. Replies to the model had %s.\n",
                       report->since, report->total->cells, report->total->failed_cells,
                       calls.calls, calls.failures, result_size, reply_size);
  print_days (report->days);
  print_table ("Server", report->servers);
  print_table ("Tool", report->tools);
}

static int
run_stats_command (CribCli *cli)
{
  g_autofree char *since = nullptr;
  const GOptionEntry entries[] = {
    { "since", 0, 0, G_OPTION_ARG_STRING, &since,
      "The first day: 2027-01-31, today, 7d or 2w (default: 30d)", "WHEN" },
    G_OPTION_ENTRY_NULL,
  };

  if (!crib_cli_parse_arguments (cli, entries, 0, 0))
    return CRIB_EXIT_USAGE;

  g_autoptr (CribSettings) settings = crib_settings_new (cli->agent_dir);
  g_auto (Report) report = { since != nullptr ? parse_since (since)
                                              : crib_usage_log_format_date (DEFAULT_DAY_COUNT - 1),
                             crib_usage_counts_new (), create_rows (), create_rows (),
                             create_rows () };
  if (report.since == nullptr)
    return crib_cli_print_usage_error (
      cli, "--since takes a date such as 2027-01-31, `today`, or days or weeks such as 7d or 2w");

  read_report (&report);
  if (cli->json)
    print_json (&report, settings->stats_enabled);
  else
    print_text (&report);
  if (!cli->json && !settings->stats_enabled)
    crib_cli_print_line ("\nRecording is off: see [stats] in toolcrib.toml.");
  return CRIB_EXIT_SUCCESS;
}

const CribCommand crib_command_stats = { "stats", "[--since WHEN]",
                                         "Show cells, calls and bytes by day, server and tool",
                                         run_stats_command };

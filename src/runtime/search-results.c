#include "runtime/search-results.h"

#include "base/json-writer.h"
#include "base/redact.h"
#include "base/utf8.h"
#include "catalog/comment.h"
#include "catalog/declaration.h"

constexpr gsize MAX_PREVIEW_UTF16_LENGTH = 100;

/* The budgets of a reply to a model. */
constexpr guint MAX_DECLARED_MATCHES = 3;
constexpr double MIN_DECLARED_SCORE_RATIO = 0.7; /* to the best score */
constexpr gsize DECLARATIONS_BYTES = 2700;
constexpr gsize MAX_LINE_BYTES = 120;
constexpr gsize NAMES_BYTES = 3000;
constexpr gsize MAX_BRIEF_SUMMARY_BYTES = 400;
constexpr gsize MAX_BRIEF_USAGE_BYTES = 1200;

static char *
dup_brief_summary (const CribTool *tool, const CribRedactor *redactor)
{
  if (tool->takes_text)
    return crib_declaration_format_compact (tool, nullptr, MAX_BRIEF_USAGE_BYTES, redactor);

  g_autofree char *summary = crib_redact_string (redactor, tool->description, CRIB_SECRET_CERTAIN);
  if (strlen (summary) <= MAX_BRIEF_SUMMARY_BYTES)
    return g_steal_pointer (&summary);
  return crib_comment_abridge_text (summary, MAX_BRIEF_SUMMARY_BYTES, &(bool){});
}

static void
write_match (GString *out,
             const CribMatch *match,
             CribMatchFormat format,
             const CribRedactor *redactor)
{
  const CribTool *tool = match->tool;
  bool is_for_pi = format == CRIB_MATCH_FORMAT_PI;
  char score[G_ASCII_DTOSTR_BUF_SIZE];

  crib_json_begin_object (out, nullptr);
  crib_json_write_string (out, "name", is_for_pi ? tool->original_name ?: tool->name : tool->name);
  if (format != CRIB_MATCH_FORMAT_CLI)
    {
      g_autofree char *description = is_for_pi ? g_strdup (tool->description ?: "")
                                     : format == CRIB_MATCH_FORMAT_BRIEF
                                       ? dup_brief_summary (tool, redactor)
                                       : crib_tool_dup_summary (tool);

      if (redactor != nullptr)
        crib_redact_append_member (out, redactor, "description", description);
      else
        crib_json_write_string (out, "description", description);
    }
  if (format != CRIB_MATCH_FORMAT_CELL && format != CRIB_MATCH_FORMAT_BRIEF)
    {
      g_ascii_formatd (score, sizeof score, format == CRIB_MATCH_FORMAT_CLI ? "%.5g" : "%.6g",
                       match->score);
      crib_json_write_raw (out, "score", crib_span (score));
    }
  crib_json_end_object (out);
}

void
crib_search_results_write_json (GString *out,
                                const char *key,
                                const GArray *matches,
                                CribMatchFormat format,
                                const CribRedactor *redactor)
{
  crib_json_begin_array (out, key);
  for (guint i = 0; i < matches->len; i++)
    if (format == CRIB_MATCH_FORMAT_NAME)
      crib_json_write_string (out, nullptr, g_array_index (matches, CribMatch, i).tool->name);
    else
      write_match (out, &g_array_index (matches, CribMatch, i), format, redactor);
  crib_json_end_array (out);
}

void
crib_search_results_append_table (GString *out, const GArray *matches, const CribRedactor *redactor)
{
  int name_width = 0;

  for (guint i = 0; i < matches->len; i++)
    name_width = MAX (name_width, (int) strlen (g_array_index (matches, CribMatch, i).tool->name));
  for (guint i = 0; i < matches->len; i++)
    {
      const CribTool *tool = g_array_index (matches, CribMatch, i).tool;
      g_autofree char *description =
        crib_redact_string (redactor, tool->description, CRIB_SECRET_CERTAIN);
      const char *line = description + strspn (description, " \t\r\n");
      g_autoptr (GString) preview = g_string_new (nullptr);

      crib_utf8_append_preview (preview, (CribSpan){ line, strcspn (line, "\r\n") },
                                MAX_PREVIEW_UTF16_LENGTH);
      g_string_append_printf (out, "%-*s  %s\n", name_width, tool->name, preview->str);
    }
}

/* Appends @declaration, without the comments of the parameters that are in @seen_lines already. */
static void
append_without_repetition (GString *out, const char *declaration, GHashTable *seen_lines)
{
  g_auto (GStrv) lines = g_strsplit (declaration, "\n", -1);

  for (GStrv line = lines; *line != nullptr; line++)
    {
      const char *comment = **line == ' ' ? g_strrstr (*line, "; // ") : nullptr;

      if (comment != nullptr && !g_hash_table_add (seen_lines, g_strdup (*line)))
        g_string_append_printf (out, "\n%.*s;", (int) (comment - *line), *line);
      else
        g_string_append_printf (out, "\n%s", *line);
    }
}

/* Each declaration may use half of the remaining budget, and the last all of it, but none has a
 * larger budget than the better match before it.
 */
static void
append_best_matches (GString *out, const CribMatch *matches, guint count, CribRuntime *runtime)
{
  g_autoptr (GHashTable) seen_lines =
    g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr);
  gsize end = out->len + DECLARATIONS_BYTES;
  gsize max_bytes = DECLARATIONS_BYTES;

  for (guint i = 0; i < count; i++)
    {
      const CribTool *tool = matches[i].tool;
      gsize free_bytes = end - MIN (end, out->len);

      max_bytes = MIN (max_bytes, i + 1 < count ? free_bytes / 2 : free_bytes);

      g_autofree char *declaration = crib_declaration_format_compact (
        tool, crib_result_schemas_lookup (crib_runtime_get_result_schemas (runtime), tool->name),
        max_bytes, crib_runtime_get_redactor (runtime));

      /* A command's usage need not contain its name. */
      g_string_append_printf (out, tool->takes_text ? "\n\n%s" : "\n", tool->name);
      append_without_repetition (out, declaration, seen_lines);
      if (tool->takes_text && !tool->runs_in_cell && tool->output == nullptr)
        g_string_append (out, "\nOutput: a string");
    }
}

/* Whether matches[index] has instructions that no better match shares. */
static bool
has_new_instructions (const CribMatch *matches, guint index)
{
  const char *instructions = matches[index].tool->group_instructions;

  for (guint i = 0; i < index; i++)
    if (g_strcmp0 (matches[i].tool->group_instructions, instructions) == 0)
      return false;
  return instructions != nullptr;
}

/* `score` keeps each of several named tools. `relevance` keeps the alternatives to a tool whose
 * name merely equals the query, such as read_text_file for "read file". A command cannot be called
 * without its usage, which is short.
 */
static bool
should_declare (const CribMatch *match, const CribMatch *best)
{
  return match->tool->takes_text || match->score >= MIN_DECLARED_SCORE_RATIO * best->score
         || match->relevance >= MIN_DECLARED_SCORE_RATIO * best->relevance;
}

guint
crib_search_results_count_best (const GArray *matches, guint count)
{
  g_return_val_if_fail (count <= matches->len, 0);

  const CribMatch *items = (CribMatch *) matches->data;
  guint best_count = 0;

  while (best_count < MIN (count, MAX_DECLARED_MATCHES)
         && should_declare (&items[best_count], &items[0]))
    best_count++;
  return best_count == MAX_DECLARED_MATCHES && has_new_instructions (items, best_count - 1)
           ? best_count - 1
           : best_count;
}

void
crib_search_results_append_declarations (GString *out,
                                         const GArray *matches,
                                         guint count,
                                         CribRuntime *runtime)
{
  g_return_if_fail (count <= matches->len);

  const CribMatch *items = (CribMatch *) matches->data;
  guint declared_count = crib_search_results_count_best (matches, count);
  bool has_mcp_tool = false;

  /* In a namespace's list, no tool is a better match than another. */
  while (count > MAX_DECLARED_MATCHES && declared_count > 0 && items[declared_count - 1].is_listed)
    declared_count--;
  append_best_matches (out, items, declared_count, runtime);

  if (count > declared_count)
    g_string_append (out, "\n\nIn brief; describeTool(name) declares each:");
  for (guint i = declared_count; i < count; i++)
    {
      g_autofree char *line = crib_declaration_format_line (items[i].tool, MAX_LINE_BYTES,
                                                            crib_runtime_get_redactor (runtime));

      g_string_append_printf (out, "\n%s", line);
    }
  for (guint i = 0; i < count; i++)
    has_mcp_tool = has_mcp_tool || items[i].tool->returns_mcp_result;
  if (has_mcp_tool)
    g_string_append_printf (out, "\n\n%.*s", (int) strlen (CRIB_MCP_RESULT_COMMENT) - 1,
                            CRIB_MCP_RESULT_COMMENT);
}

void
crib_search_results_append_names (GString *out, const GArray *matches, guint start)
{
  gsize end = out->len + NAMES_BYTES;
  guint index = start;

  for (; index < matches->len && out->len < end; index++)
    g_string_append_printf (out, "%s%s", index == start ? "\n\nIts other tools: " : ", ",
                            g_array_index (matches, CribMatch, index).tool->name);
  if (index < matches->len)
    g_string_append_printf (out, ", and %u more. Add a task to the query to find those.",
                            matches->len - index);
}

/* semantic_grep: returns the chunks of a project that are most relevant to a query. */
#include "common/input.h"
#include "common/tool.h"
#include "external-index.h"
#include "local/indexer.h"
#include "local/search.h"
#include "project-root.h"

#include <math.h>
#include <signal.h>

static bool
search_project (const Config *config,
                const char *root,
                const char *query,
                guint limit,
                Report *report,
                GError **error)
{
  g_autofree char *external_path = g_build_filename (root, ".pi", "semantic-grep.sqlite", nullptr);

  if (g_file_test (external_path, G_FILE_TEST_IS_REGULAR))
    {
      /* The user's file is required so that a project alone cannot send queries to a server. */
      if (config->has_user_file)
        return external_index_search (external_path, config, query, limit, report, error);
      report_add_note (
        report,
        "%s was not used: the agent directory has no semantic-grep.json to name its endpoint.",
        external_path);
    }
  return local_search_project (root, query, limit, report, error);
}

static bool
run_query (char **argv, GString *output, GError **error)
{
  const char *query = nullptr;
  double top_k = NAN;
  const InputField fields[] = {
    { "query", .text = &query, .required = true },
    { "top_k", .number = &top_k },
    { nullptr },
  };
  g_autoptr (json_object) input = input_read (fields, error);
  g_autoptr (Config) config = input != nullptr ? config_load (error) : nullptr;

  if (config == nullptr)
    return false;

  g_autoptr (GError) reason = nullptr;
  g_autofree char *root = find_project_root (config, &reason);
  if (root == nullptr)
    {
      g_string_append_printf (output, "Semantic grep skipped: %s.", reason->message);
      return true;
    }
  if (!config_merge_project (config, root, error))
    return false;

  g_autoptr (Report) report = report_new ();
  double requested_count = isnan (top_k) ? (double) config->default_top_k : top_k;
  guint limit = (guint) CLAMP (requested_count, 1, (double) config->max_top_k);
  if (!search_project (config, root, query, limit, report, error))
    return false;
  report_append_text (report, output);
  return true;
}

static bool
run_indexer (char **argv, GString *output, GError **error)
{
  if (!g_str_equal (argv[1], INDEXER_OPTION) || argv[2] == nullptr || argv[3] != nullptr)
    return crib_set_error_invalid (error, "expected JSON on standard input and no arguments");
  return indexer_run (argv[2], error);
}

int
main (int argc, char **argv)
{
  /* A write beyond RLIMIT_FSIZE then fails like one to a full disk. */
  signal (SIGXFSZ, SIG_IGN);
  return tool_main ("semantic_grep", argc > 1 ? run_indexer : run_query, argv);
}

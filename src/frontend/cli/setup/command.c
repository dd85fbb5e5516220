/* toolcrib setup: adds toolcrib to an agent, moves the agent's servers behind it, and undoes both.
 *
 * Every write is atomic, and their order keeps each server in at least one file: an import writes
 * the record, the imported files and then the settings file, and an undo goes the other way.
 */
#include "base/error.h"
#include "base/json-writer.h"
#include "base/redact.h"
#include "config/cached-file.h"
#include "config/secrets.h"
#include "frontend/cli/progress.h"
#include "frontend/cli/setup/diff.h"
#include "frontend/cli/setup/entry.h"
#include "frontend/cli/setup/import.h"
#include "search/semantic/model.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct
{
  gboolean should_import, is_dry_run, should_undo;
  CribSetup *setup;
  CribSetupRecord *record;
  bool has_changed, should_delete; /* the settings file */
  GString *diff;                   /* of a dry run */
  CribRedactor *redactor;
} Run;

/* Adds the secrets in @value, whose member name or preceding argument is @name. */
static void
scan_secrets (CribRedactor *redactor, const char *name, json_object *value)
{
  g_auto (GStrv) members = crib_document_list_names (value);

  if (json_object_is_type (value, json_type_string))
    crib_secrets_scan_value (redactor, name, json_object_get_string (value));
  for (GStrv member = members; *member != nullptr; member++)
    scan_secrets (redactor, *member, json_object_object_get (value, *member));
  for (gsize i = 0; i < crib_json_get_array_length (value); i++)
    crib_secrets_scan_argument (redactor, i > 0 ? crib_document_get_element (value, i - 1) : "",
                                crib_document_get_element (value, i));
}

/* Adds the secrets in @text, a version of an imported file. It may be nullptr. */
static void
scan_imported_file (CribRedactor *redactor, const char *path, const char *text)
{
  g_autoptr (json_object) root = crib_document_parse (
    (CribDocument){ path, CRIB_SYNTAX_JSON_WITH_COMMENTS }, crib_span (text ?: ""), nullptr);

  scan_secrets (redactor, "", root);
}

/* Finds the tokens in @text that have a neutral name, or that are in a comment. An option or a
 * package with its version is none.
 */
static void
scan_tokens (CribRedactor *redactor, const char *text)
{
  g_auto (GStrv) words = g_strsplit_set (text, " \t\r\n\"'", -1);

  for (GStrv word = words; *word != nullptr; word++)
    if (g_ascii_isalnum (**word) && strpbrk (*word, "@:{},") == nullptr)
      crib_secrets_add_if_token (redactor, *word);
}

static bool
parse_settings (Run *run, CribSpan text, GError **error)
{
  run->setup->settings = crib_document_parse (crib_setup_get_document (run->setup), text, error);
  scan_secrets (run->redactor, "", run->setup->settings);
  return run->setup->settings != nullptr;
}

static bool
write_imported_files (Run *run, GError **error)
{
  json_object_object_foreach (run->setup->files, path, text)
    {
      g_autoptr (GBytes) old_bytes = crib_document_read (path, nullptr);
      g_autofree char *old = crib_span_dup (crib_span_from_bytes (old_bytes));

      if (g_strcmp0 (old, json_object_get_string (text)) == 0)
        continue;
      if (run->is_dry_run)
        {
          scan_imported_file (run->redactor, path, old);
          scan_imported_file (run->redactor, path, json_object_get_string (text));
          crib_diff_append (run->diff, path, old ?: "", json_object_get_string (text));
        }
      else if (crib_document_write (path, json_object_get_string (text), error))
        crib_setup_add_note (run->setup, "Wrote %s", path);
      else
        return false;
    }
  return true;
}

static GString *
set_up_text (Run *run, CribSpan old, GError **error)
{
  CribSetup *setup = run->setup;
  g_autoptr (GString) text = g_string_new_len (old.data, (gssize) old.length);
  bool is_pi = setup->dialect->container == nullptr;

  if (is_pi && run->should_import)
    crib_setup_add_note (setup, "Nothing to import: cells already call Pi's servers.");
  if (!parse_settings (run, old, error)
      || !(is_pi ? crib_setup_plan_pi (setup, false, error)
                 : crib_setup_plan_servers (setup, run->record, run->should_import, error))
      || !crib_setup_apply_changes (setup, text, error))
    return nullptr;

  /* This failure would otherwise leave copies of the file's secrets behind. */
  if (setup->changes->len > 0 && old.data != nullptr && access (setup->path, W_OK) != 0)
    {
      crib_set_error_failed (error, "%s cannot be written: %s", setup->path, g_strerror (errno));
      return nullptr;
    }
  if (!run->is_dry_run && setup->changes->len > 0
      && !crib_setup_record_save (run->record, old, crib_span_from_gstring (text), error))
    return nullptr;
  return write_imported_files (run, error) ? g_steal_pointer (&text) : nullptr;
}

/* For an entry that precedes the record, or that has none. */
static bool
plan_entry_removal (Run *run, GError **error)
{
  CribSetup *setup = run->setup;
  g_auto (GStrv) key = crib_setup_dup_server_key (setup, nullptr, CRIB_SETUP_ENTRY_NAME);
  json_object *entry = crib_document_find (setup->settings, key);
  const char *imported = crib_setup_get_entry_option (entry, "--imported");

  if (entry != nullptr && !crib_setup_record_is_empty (run->record))
    crib_setup_add_note (setup, "The toolcrib entry is older. Run --undo again to remove it.");
  else if (imported != nullptr)
    return crib_set_error_failed (error,
                                  "%s has no record of the servers in %s. Pass the --agent-dir "
                                  "that the import used",
                                  setup->agent_dir, imported);
  else
    crib_setup_set_value (setup, key, nullptr);
  return true;
}

static GString *
undo_text (Run *run, CribSpan old, GError **error)
{
  CribSetup *setup = run->setup;
  g_autoptr (GString) text =
    crib_setup_record_revert (run->record, old, &run->should_delete, error);

  if (text == nullptr || !parse_settings (run, crib_span_from_gstring (text), error)
      || !(setup->dialect->container == nullptr ? crib_setup_plan_pi (setup, true, error)
                                                : plan_entry_removal (run, error))
      || !crib_setup_apply_changes (setup, text, error))
    return nullptr;
  return g_steal_pointer (&text);
}

/* Runs under the lock of the settings file, which therefore guards the record too. */
static GString *
rewrite_settings (CribSpan old, gpointer data, GError **error)
{
  Run *run = data;

  run->record = crib_setup_record_load (run->setup, error);
  if (run->record == nullptr)
    return nullptr;

  GString *text = (run->should_undo ? undo_text : set_up_text) (run, old, error);
  g_autofree char *old_text = g_strndup (old.data ?: "", old.length);

  run->has_changed = text != nullptr && !g_str_equal (old_text, text->str);
  if (run->has_changed && run->is_dry_run)
    crib_diff_append (run->diff, run->setup->path, old_text, text->str);
  return text;
}

static bool
preview_changes (Run *run, GError **error)
{
  GError *read_error = nullptr;
  g_autoptr (GBytes) old = crib_document_read (run->setup->path, &read_error);

  if (read_error != nullptr)
    {
      g_propagate_error (error, read_error);
      return false;
    }

  g_autoptr (GString) text =
    rewrite_settings (old != nullptr ? crib_span_from_bytes (old) : CRIB_SPAN_NONE, run, error);
  return text != nullptr;
}

static bool
commit_changes (Run *run, GError **error)
{
  CribSetup *setup = run->setup;
  bool existed = g_file_test (setup->path, G_FILE_TEST_EXISTS);

  /* An undo must not create the file, unless it has servers to restore. */
  if (run->should_undo && !existed && !g_file_test (setup->directory, G_FILE_TEST_EXISTS))
    return true;

  umask (0077); /* the record has the agent's secrets, and the agent may add some to a new file */
  if (!crib_file_rewrite (setup->path, rewrite_settings, run, error))
    return false;
  if (!run->should_undo)
    return true;

  if (run->should_delete)
    unlink (setup->path);
  crib_setup_delete_imported_files (setup, run->record);
  if (!crib_setup_record_delete (run->record, error))
    return false;
  rmdir (setup->directory);
  return true;
}

/* A project's entry starts as a copy of the user's, whose `env` may have secrets. */
static GString *
format_value (const Run *run, const CribSetupChange *change)
{
  GString *json = g_string_new (nullptr);

  crib_redact_append_json (json, run->redactor, crib_span (crib_json_print (change->value)),
                           CRIB_SECRET_LIKELY);
  return json;
}

static void
print_text_result (const Run *run, const char *diff)
{
  const CribSetup *setup = run->setup;

  crib_cli_write_stdout (crib_span (diff));
  crib_cli_print_line ("%s %s%s",
                       !run->has_changed  ? "Nothing to change in"
                       : run->is_dry_run  ? "Dry run: this would change"
                       : run->should_undo ? "Restored"
                                          : "Changed",
                       setup->path,
                       run->has_changed && !run->is_dry_run && !run->should_undo ? ":" : ".");
  for (guint i = 0; !run->is_dry_run && i < setup->changes->len; i++)
    {
      const CribSetupChange *change = setup->changes->pdata[i];
      g_autofree char *key = g_strjoinv (".", change->key);
      g_autoptr (GString) value = format_value (run, change);

      if (change->value != nullptr)
        crib_cli_print_line ("  %s = %s", key, value->str);
    }
  for (guint i = 0; i < setup->notes->len; i++)
    crib_cli_print_line ("%s", (const char *) setup->notes->pdata[i]);
}

static void
print_json_result (const Run *run, const char *diff)
{
  const CribSetup *setup = run->setup;
  g_autoptr (GString) json = crib_json_new_object ();

  crib_json_write_string (json, "path", setup->path);
  crib_json_begin_array (json, "changes");
  for (guint i = 0; i < setup->changes->len; i++)
    {
      const CribSetupChange *change = setup->changes->pdata[i];
      g_autoptr (GString) value = format_value (run, change);

      crib_json_begin_object (json, nullptr);
      crib_json_write_strings (json, "key", (const char *const *) change->key);
      crib_json_write_raw (json, "value", crib_span_from_gstring (value));
      crib_json_end_object (json);
    }
  crib_json_write_strings (crib_json_end_array (json), "notes",
                           (const char *const *) setup->notes->pdata);
  if (run->is_dry_run)
    crib_json_write_string (json, "diff", diff);
  crib_cli_print_json (crib_json_end_object (json));
}

static void
pull_missing_model (void)
{
  g_autofree char *directory = crib_model_dup_directory ();
  g_autofree char *fingerprint = crib_model_dup_fingerprint (directory, nullptr);
  CribProgressBar bar = { .label = "Fetching " CRIB_MODEL_NAME " for search (91 MB)" };
  g_autoptr (GError) error = nullptr;

  if (fingerprint != nullptr
      || g_regex_match_simple ("^(1|true|yes)$", g_getenv ("PI_OFFLINE") ?: "",
                               G_REGEX_CASELESS | G_REGEX_RAW, 0))
    return;
  crib_model_pull_files (directory, nullptr, crib_progress_bar_update, &bar, &error);
  crib_progress_bar_end (&bar);
  if (error != nullptr)
    crib_cli_print_error (
      "warning: search matches only words until `toolcrib model pull` succeeds: %s",
      error->message);
}

static int
run_for_agent (CribCli *cli, const CribDialect *dialect, Run *run)
{
  g_autoptr (CribSetup) setup = run->setup = crib_setup_new (cli, dialect);
  g_autoptr (GString) diff = run->diff = g_string_new (nullptr);
  g_autoptr (CribRedactor) redactor = run->redactor = crib_redactor_new ();
  g_autoptr (GError) error = nullptr;
  bool success = (run->is_dry_run ? preview_changes : commit_changes) (run, &error);

  g_clear_pointer (&run->record, crib_setup_record_free);
  if (!success)
    return crib_cli_print_error ("%s. %s", error->message,
                                 run->should_undo ? "Fix that, and run --undo again."
                                                  : "The agent's file was not changed.");

  scan_tokens (redactor, diff->str);

  g_autofree char *redacted_diff = crib_redact_string (redactor, diff->str, CRIB_SECRET_LIKELY);
  (cli->json ? print_json_result : print_text_result) (run, redacted_diff);
  if (!run->is_dry_run && !run->should_undo)
    pull_missing_model ();
  return CRIB_EXIT_SUCCESS;
}

static int
run_setup_command (CribCli *cli)
{
  Run run = {};
  const GOptionEntry options[] = {
    { "import", 0, 0, G_OPTION_ARG_NONE, &run.should_import,
      "Move the agent's MCP servers behind toolcrib, with their rules", nullptr },
    { "dry-run", 0, 0, G_OPTION_ARG_NONE, &run.is_dry_run, "Print the diff, and change nothing",
      nullptr },
    { "undo", 0, 0, G_OPTION_ARG_NONE, &run.should_undo,
      "Move the servers back, and remove toolcrib", nullptr },
    G_OPTION_ENTRY_NULL,
  };

  if (!crib_cli_parse_arguments (cli, options, 1, 1))
    return CRIB_EXIT_USAGE;

  const CribDialect *dialect = crib_dialect_find (cli->args[0]);
  if (dialect == nullptr)
    return crib_cli_print_usage_error (
      cli, "unknown agent \"%s\". Any other MCP client can run `toolcrib mcp`", cli->args[0]);
  if (run.should_import && run.should_undo)
    return crib_cli_print_usage_error (cli, "--import and --undo exclude each other");
  if (cli->imported_directory != nullptr)
    return crib_cli_print_usage_error (cli, "--imported does not apply. Did you mean --import?");
  if (dialect->container == nullptr && (cli->tool_dirs != nullptr || cli->mcp_configs != nullptr))
    return crib_cli_print_usage_error (cli,
                                       "--tools and --mcp-config do not apply to pi, which reads "
                                       "dynamic-tools/ and mcp.json in the agent directory");
  return run_for_agent (cli, dialect, &run);
}

const CribCommand crib_command_setup = {
  .name = "setup",
  .synopsis = "(pi | claude | codex | cursor | vscode | gemini | opencode)",
  .summary = "Add toolcrib to an agent, and move its servers behind it",
  .run = run_setup_command,
};

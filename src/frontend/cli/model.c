/* toolcrib model: downloads the embedding model, and prints the embedding of a text. */
#include "base/json-writer.h"
#include "frontend/cli/cli.h"
#include "frontend/cli/progress.h"
#include "search/semantic/encoder.h"

/* Caches the embeddings, so that an agent's first search is semantic. An installer runs this, so it
 * starts no server and does not report invalid definitions. */
static void
index_known_tools (CribCli *cli, GError **error)
{
  g_autoptr (CribRuntime) runtime =
    crib_cli_create_quiet_runtime (crib_cli_get_runtime_options (cli));
  g_autoptr (CribSearch) search = crib_search_new (false, nullptr, nullptr, error);

  if (search != nullptr)
    crib_progress_index_catalog (search, crib_runtime_get_catalog (runtime));
}

static int
pull_model (CribCli *cli, const char *directory, const char *source_directory)
{
  CribProgressBar bar = { .label = "Fetching " CRIB_MODEL_NAME " (91 MB)" };
  g_autoptr (GString) json = crib_json_new_object ();
  g_autoptr (GError) error = nullptr;

  crib_model_pull_files (directory, source_directory, crib_progress_bar_update, &bar, &error);
  crib_progress_bar_end (&bar);
  if (error == nullptr)
    index_known_tools (cli, &error);
  if (error != nullptr)
    return crib_cli_print_error ("%s", error->message);

  crib_json_write_string (json, "model", CRIB_MODEL_NAME);
  crib_json_write_string (json, "folder", directory);
  if (cli->json)
    crib_cli_print_json (crib_json_end_object (json));
  else
    crib_cli_print_line ("The search model is in %s", directory);
  return CRIB_EXIT_SUCCESS;
}

static bool
print_embedding (const CribEncoder *encoder, const char *argument, GError **error)
{
  g_autofree char *text = g_utf8_make_valid (argument, -1);
  g_autoptr (GArray) tokens = crib_encoder_tokenize_text (encoder, text, nullptr);
  g_autoptr (GString) out = crib_json_new_object ();
  CribVector vector;

  if (!crib_encoder_embed_tokens (encoder, tokens, &vector, error))
    return false;
  crib_json_begin_array (out, "tokens");
  for (guint i = 0; i < tokens->len; i++)
    crib_json_write_integer (out, nullptr, g_array_index (tokens, guint32, i));
  crib_json_begin_array (crib_json_end_array (out), "vector");
  for (gsize i = 0; i < G_N_ELEMENTS (vector.values); i++)
    crib_json_write_number (out, nullptr, vector.scale * (float) vector.values[i], 4);
  crib_cli_print_json (crib_json_end_object (crib_json_end_array (out)));
  return true;
}

static int
print_embeddings (const char *directory, GStrv texts)
{
  g_autoptr (GError) error = nullptr;
  g_autofree char *fingerprint = crib_model_dup_fingerprint (directory, &error);
  g_autoptr (CribEncoder) encoder =
    fingerprint != nullptr ? crib_encoder_new (directory, &error) : nullptr;

  if (encoder == nullptr)
    return crib_cli_print_error ("%s", error->message);
  for (; *texts != nullptr; texts++)
    if (!print_embedding (encoder, *texts, &error))
      return crib_cli_print_error ("%s", error->message);
  return CRIB_EXIT_SUCCESS;
}

static int
run_model_command (CribCli *cli)
{
  g_autofree char *directory = crib_model_dup_directory ();

  if (!crib_cli_parse_arguments (cli, nullptr, 1, G_MAXUINT))
    return CRIB_EXIT_USAGE;
  if (g_str_equal (cli->args[0], "pull") && g_strv_length (cli->args) <= 2)
    return pull_model (cli, directory, cli->args[1]);
  if (g_str_equal (cli->args[0], "embed") && cli->args[1] != nullptr)
    return print_embeddings (directory, cli->args + 1);
  return crib_cli_print_usage_error (
    cli, "expected `pull` with at most one directory, or `embed` with a text");
}

const CribCommand crib_command_model = {
  .name = "model",
  .synopsis = "(pull [DIR] | embed TEXT...)",
  .summary = "Download the model for semantic search",
  .run = run_model_command,
};

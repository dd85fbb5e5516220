/* toolcrib server add and remove: edit one entry of mcp.json, and keep the rest of its bytes. */
#include "frontend/cli/cli.h"

#include "base/error.h"
#include "base/json-comments.h"
#include "base/json-span.h"
#include "base/path.h"
#include "base/utf8.h"
#include "config/cached-file.h"
#include "config/edit.h"
#include "mcp/client/oauth/login.h"
#include "mcp/client/oauth/store.h"
#include "source/mcp/login-state.h"
#include "source/mcp/server-connection.h"

#include <sys/stat.h>

typedef struct
{
  const char *name;
  char *path;
  json_object *entry;        /* the entry to add */
  CribServerConfig *removed; /* set by a removal */
} Edit;

static void
clear_edit (Edit *edit)
{
  g_free (edit->path);
  json_object_put (edit->entry);
  g_clear_pointer (&edit->removed, crib_server_config_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Edit, clear_edit)

static bool
select_target (CribCli *cli, Edit *edit)
{
  g_autofree char *agent_dir = crib_path_dup_agent_dir (cli->agent_dir);

  if (cli->mcp_configs != nullptr && cli->mcp_configs[1] != nullptr)
    return !crib_cli_print_usage_error (cli, "give one --mcp-config: the file to change");
  edit->name = cli->args[0];
  edit->path = cli->mcp_configs != nullptr ? g_canonicalize_filename (cli->mcp_configs[0], nullptr)
                                           : g_build_filename (agent_dir, "mcp.json", nullptr);
  return true;
}

/* Sets @config to a new reference to the entry in @text, or to nullptr if there is none. */
static bool
find_entry (const Edit *edit, const GString *text, CribServerConfig **config, GError **error)
{
  g_autoptr (GPtrArray) configs =
    crib_server_configs_parse (crib_span_from_gstring (text), edit->path, error);

  *config = nullptr;
  for (guint i = 0; configs != nullptr && i < configs->len && *config == nullptr; i++)
    if (g_str_equal (crib_server_config_get_name (configs->pdata[i]), edit->name))
      *config = crib_server_config_ref (configs->pdata[i]);
  return configs != nullptr;
}

static GString *
copy_file_text (CribSpan old)
{
  return old.length > 0 ? g_string_new_len (old.data, (gssize) old.length) : g_string_new ("{}\n");
}

/* VS Code's files have their entries in `servers`. */
static const char *
select_container (const GString *text)
{
  g_autoptr (GString) json = g_string_new (text->str);

  crib_json_blank_comments (json);

  CribSpan root = crib_utf8_skip_bom (crib_span_from_gstring (json));
  return crib_json_span_get_member (root, "servers").data != nullptr
             && crib_json_span_get_member (root, "mcpServers").data == nullptr
           ? "servers"
           : "mcpServers";
}

/* A nullptr @value removes the entry. */
static bool
set_entry (const Edit *edit,
           GString *text,
           const char *container,
           json_object *value,
           GError **error)
{
  CribTomlChange change = { (const char *[]){ container, edit->name, nullptr }, value };

  return crib_json_edit (text, edit->path, &change, error);
}

static GString *
add_entry (CribSpan old, gpointer data, GError **error)
{
  Edit *edit = data;
  g_autoptr (GString) text = copy_file_text (old);
  g_autoptr (CribServerConfig) existing = nullptr;
  g_autoptr (CribServerConfig) added = nullptr;

  if (!find_entry (edit, text, &existing, error))
    return nullptr;
  if (existing != nullptr)
    crib_set_error_invalid (error, "%s already has a server \"%s\". Remove it first", edit->path,
                            edit->name);
  else if (!set_entry (edit, text, select_container (text), edit->entry, error)
           || !find_entry (edit, text, &added, error))
    return nullptr;
  else if (added == nullptr || edit->name[0] == '\0')
    crib_set_error_invalid (error, "NAME must be a short line of printable text");
  else if (crib_server_config_get_error (added) != nullptr)
    crib_set_error_invalid (error, "nothing was added. %s", crib_server_config_get_error (added));
  else
    return g_steal_pointer (&text);
  return nullptr;
}

static GString *
remove_entry (CribSpan old, gpointer data, GError **error)
{
  Edit *edit = data;
  g_autoptr (GString) text = copy_file_text (old);

  if (!find_entry (edit, text, &edit->removed, error))
    return nullptr;
  if (edit->removed == nullptr)
    crib_set_error_invalid (error, "%s has no server \"%s\". See `toolcrib server list`",
                            edit->path, edit->name);
  else if (set_entry (edit, text, "mcpServers", nullptr, error)
           && set_entry (edit, text, "servers", nullptr, error))
    return g_steal_pointer (&text);
  return nullptr;
}

static int
print_result (CribCli *cli, const Edit *edit, const char *verb, const char *preposition)
{
  g_autoptr (GString) json = crib_json_new_object ();

  crib_json_write_string (json, "server", edit->name);
  crib_json_write_string (json, "path", edit->path);
  if (cli->json)
    crib_cli_print_json (crib_json_end_object (json));
  else
    crib_cli_print_line ("%s \"%s\" %s %s.", verb, edit->name, preposition, edit->path);
  return CRIB_EXIT_SUCCESS;
}

/* Adds the object @key for @pairs, if there are any. Returns false if one lacks @separator. */
static bool
add_pairs (json_object *entry, const char *key, GStrv pairs, const char *separator)
{
  if (pairs != nullptr)
    json_object_object_add (entry, key, json_object_new_object ());
  for (; pairs != nullptr && *pairs != nullptr; pairs++)
    {
      g_auto (GStrv) parts = g_strsplit (*pairs, separator, 2);

      if (g_strv_length (parts) != 2)
        return false;
      crib_json_set_string (json_object_object_get (entry, key), parts[0],
                            *separator == ':' ? g_strchug (parts[1]) : parts[1]);
    }
  return true;
}

static void
add_command (json_object *entry, GStrv words)
{
  crib_json_set_string (entry, "command", words[0]);
  if (words[1] == nullptr)
    return;

  json_object *args = json_object_new_array ();
  json_object_object_add (entry, "args", args);
  while (*++words != nullptr)
    json_object_array_add (args, json_object_new_string (*words));
}

/* A program's path may have a space, but then its first word has a slash. */
static bool
is_command_line (const char *word)
{
  return word[strcspn (word, " /")] == ' ';
}

static int
run_add_command (CribCli *cli)
{
  g_autofree char *url = nullptr, *description = nullptr;
  g_auto (GStrv) variables = nullptr;
  g_auto (GStrv) headers = nullptr;
  const GOptionEntry entries[] = {
    { "url", 0, 0, G_OPTION_ARG_FILENAME, &url, "The URL of an HTTP server", "URL" },
    { "header", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &headers,
      "A header for an HTTP server; repeatable", "'NAME: VALUE'" },
    { "env", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &variables, "A variable for COMMAND; repeatable",
      "NAME=VALUE" },
    { "description", 0, 0, G_OPTION_ARG_FILENAME, &description, "What the server offers", "TEXT" },
    G_OPTION_ENTRY_NULL,
  };
  g_auto (Edit) edit = { .entry = json_object_new_object () };
  g_autoptr (GError) error = nullptr;

  if (!crib_cli_parse_arguments (cli, entries, 1, G_MAXUINT) || !select_target (cli, &edit))
    return CRIB_EXIT_USAGE;
  if ((url != nullptr) == (cli->args[1] != nullptr))
    return crib_cli_print_usage_error (cli, "give either --url URL or -- COMMAND");
  if (url == nullptr
      && g_regex_match_simple ("^https?://", cli->args[1], G_REGEX_CASELESS | G_REGEX_RAW, 0))
    return crib_cli_print_usage_error (cli, "write --url before a URL");
  if (url == nullptr && (cli->args[1][0] == '\0' || is_command_line (cli->args[1])))
    return crib_cli_print_usage_error (
      cli,
      "give the program and each of its arguments as separate words, without quotes around all");
  if (url != nullptr ? variables != nullptr : headers != nullptr)
    return crib_cli_print_usage_error (cli, "--header goes with --url, and --env with a COMMAND");

  crib_json_set_string (edit.entry, "url", url);
  if (url == nullptr)
    add_command (edit.entry, cli->args + 1);
  if (!add_pairs (edit.entry, "env", variables, "=")
      || !add_pairs (edit.entry, "headers", headers, ":"))
    return crib_cli_print_usage_error (cli, "write --env NAME=VALUE, or --header 'NAME: VALUE'");
  crib_json_set_string (edit.entry, "description", description);

  /* An entry may hold a token, so a new file is private. An existing one keeps its mode. */
  umask (0077);
  if (!crib_file_rewrite (edit.path, add_entry, &edit, &error))
    return crib_cli_print_error ("%s", error->message);
  return print_result (cli, &edit, "Added", "to");
}

/* A failed revocation or an unknown store is reported, and is not a failure. */
static bool
log_out (const CribCli *cli, const Edit *edit, GError **error)
{
  g_autofree char *agent_dir = crib_path_dup_agent_dir (cli->agent_dir);
  g_autofree char *stores = crib_token_stores_dup_directory (agent_dir);
  g_autoptr (GError) url_error = nullptr;
  g_autoptr (CribOAuthOptions) options =
    crib_server_dup_logout_options (edit->removed, agent_dir, &url_error);
  g_autoptr (CribRedactor) redactor = crib_redactor_new ();
  g_autoptr (GError) revocation_error = nullptr;
  bool had_tokens;

  if (url_error != nullptr && g_file_test (stores, G_FILE_TEST_IS_DIR))
    crib_cli_print_error ("any tokens of \"%s\" remain in %s, because its URL %s. To delete them, "
                          "add it again, set the variable, and remove it",
                          edit->name, stores, url_error->message);
  if (options != nullptr
      && !crib_logout_run (options, redactor, &had_tokens, &revocation_error, error))
    return false;
  if (revocation_error != nullptr)
    {
      g_autofree char *message = crib_server_message_sanitize (revocation_error->message, redactor);

      crib_cli_print_error ("could not revoke the deleted tokens of \"%s\": %s", edit->name,
                            message);
    }
  return true;
}

static int
run_remove_command (CribCli *cli)
{
  g_auto (Edit) edit = {};
  g_autoptr (GError) error = nullptr;

  if (!crib_cli_parse_arguments (cli, nullptr, 1, 1) || !select_target (cli, &edit))
    return CRIB_EXIT_USAGE;
  if (!crib_file_rewrite (edit.path, remove_entry, &edit, &error))
    return crib_cli_print_error ("%s", error->message);
  if (!log_out (cli, &edit, &error))
    return crib_cli_print_error ("removed \"%s\", but not its tokens: %s", edit.name,
                                 error->message);
  return print_result (cli, &edit, "Removed", "from");
}

const CribCommand crib_command_server_add = { "server add", "NAME (--url URL | -- COMMAND...)",
                                              "Add a server to mcp.json", run_add_command };

const CribCommand crib_command_server_remove = { "server remove", "NAME",
                                                 "Remove a server and log out of it",
                                                 run_remove_command };

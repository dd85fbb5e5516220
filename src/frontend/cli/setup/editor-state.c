#include "frontend/cli/setup/editor-state.h"

#include "base/error.h"
#include "frontend/cli/setup/state-database.h"
#include "os/install-directory.h"

/* A JSON array of the ids of disabled servers, or of [id, is enabled] pairs. */
typedef struct
{
  const char *agent;
  const gchar *(*get_directory) (void);
  const char *pattern;   /* of the files, relative to that directory */
  const char *key;       /* in a state database; nullptr if the file is the array */
  const char *id_prefix; /* precedes the name of a server in the user's mcp.json */
} SwitchList;

static const SwitchList switch_lists[] = {
  { "vscode", g_get_user_config_dir, "Code/User/{globalStorage,workspaceStorage/*}/state.vscdb",
    "mcp.enablement", "mcp.config.usrlocal." },
  { "cursor", g_get_user_config_dir, "Cursor/User/globalStorage/state.vscdb",
    "cursor/disabledGlobalMcpServers", "user-" },
  { "cursor", g_get_user_config_dir, "Cursor/User/workspaceStorage/*/state.vscdb",
    "cursor/disabledMcpServers", "user-" },
  { "cursor", g_get_home_dir, ".cursor/projects/*/mcp-disabled.json", nullptr, "" },
};

/* Returns nullptr without an error if @key is unset. */
static char *
read_list_text (const char *path, const char *key, GError **error)
{
  if (key == nullptr)
    {
      g_autoptr (GBytes) bytes = crib_document_read (path, error);

      return crib_span_dup (crib_span_from_bytes (bytes));
    }

  typeof (crib_state_database_read) *read_value = crib_install_directory_load_symbol (
    "toolcrib-state-database.so", "crib_state_database_read", error);
  return read_value != nullptr ? read_value (path, key, error) : nullptr;
}

static bool
add_disabled_servers (json_object *servers,
                      const SwitchList *list,
                      const char *path,
                      GError **error)
{
  g_autoptr (GError) cause = nullptr;
  g_autofree char *text = read_list_text (path, list->key, &cause);
  g_autoptr (json_object) switches =
    cause == nullptr ? crib_json_parse (crib_span (text ?: "[]"), &cause) : nullptr;

  if (!json_object_is_type (switches, json_type_array))
    return crib_set_error_failed (error, "%s may turn it off, but cannot be read: %s", path,
                                  cause != nullptr ? cause->message : "its list is no array");
  for (gsize i = 0; i < json_object_array_length (switches); i++)
    {
      json_object *element = json_object_array_get_idx (switches, i);
      bool is_pair = json_object_is_type (element, json_type_array);
      const char *id =
        is_pair ? crib_document_get_element (element, 0) : crib_document_get_element (switches, i);

      if (g_str_has_prefix (id, list->id_prefix)
          && !(is_pair && json_object_get_boolean (json_object_array_get_idx (element, 1))))
        crib_json_set_string (servers, id + strlen (list->id_prefix), path);
    }
  return true;
}

json_object *
crib_editor_state_list_disabled (CribRuleFiles *files, const char *agent, GError **error)
{
  g_autoptr (json_object) servers = json_object_new_object ();

  for (auto list = switch_lists; list < switch_lists + G_N_ELEMENTS (switch_lists); list++)
    {
      if (!g_str_equal (list->agent, agent))
        continue;
      for (GStrv path = crib_rule_files_glob (files, list->get_directory (), list->pattern);
           *path != nullptr; path++)
        if (!add_disabled_servers (servers, list, *path, error))
          return nullptr;
    }
  return g_steal_pointer (&servers);
}

#include "frontend/pi/tool-placement.h"

#include "base/error.h"
#include "base/json-writer.h"
#include "config/edit.h"

enum
{
  DEFERRED = 1 << 0,
  UNDER_EXEC = 1 << 1,
};

/* Indexed by those flags. */
static const char *const placements[] = { "direct", "deferred", "under exec",
                                          "under exec, deferred" };

static bool
is_placement_allowed (const CribToolActivation *activation,
                      const CribPiTool *entry,
                      guint placement)
{
  bool under_exec = (placement & UNDER_EXEC) != 0;

  if (under_exec
      && (entry->exposure != CRIB_EXPOSURE_DIRECT || !crib_tool_activation_has_cells (activation)))
    return false;
  if ((placement & DEFERRED) == 0)
    return true;
  return crib_tool_activation_can_defer (activation, entry)
         && under_exec == crib_tool_activation_is_nested (activation);
}

static guint
get_placement (const CribToolActivation *activation, const CribPiTool *entry)
{
  guint placement = crib_tool_activation_is_under_exec (activation, entry) ? UNDER_EXEC : 0;

  return entry->defer_setting && is_placement_allowed (activation, entry, placement | DEFERRED)
           ? placement | DEFERRED
           : placement;
}

static void
write_row (GString *out, const CribToolActivation *activation, const CribPiTool *entry)
{
  crib_json_begin_object (out, nullptr);
  crib_json_write_string (out, "name", entry->name);
  crib_json_write_string (out, "description", entry->tool->description ?: "");
  crib_json_write_string (out, "placement", placements[get_placement (activation, entry)]);
  crib_json_write_boolean (out, "searched", crib_tool_activation_is_searched (activation, entry));
  crib_json_begin_array (out, "placements");
  for (guint placement = 0; placement < G_N_ELEMENTS (placements); placement++)
    if (is_placement_allowed (activation, entry, placement))
      crib_json_write_string (out, nullptr, placements[placement]);
  crib_json_end_object (crib_json_end_array (out));
}

static bool
has_row (const CribToolActivation *, const CribPiTool *entry)
{
  return entry->in_scope && entry->exposure != CRIB_EXPOSURE_ABSENT;
}

static int
compare_names (gconstpointer a, gconstpointer b)
{
  return strcmp ((*(CribPiTool *const *) a)->name, (*(CribPiTool *const *) b)->name);
}

void
crib_tool_placement_write_rows (GString *out, const char *key, const CribToolActivation *activation)
{
  g_autoptr (GPtrArray) entries = crib_tool_activation_select (activation, has_row);

  g_ptr_array_sort (entries, compare_names);
  crib_json_begin_array (out, key);
  for (guint i = 0; i < entries->len; i++)
    write_row (out, activation, entries->pdata[i]);
  crib_json_end_array (out);
}

/* Returns @names with or without @name as a JSON array, or nullptr if that is no change. */
static json_object *
create_edited_list (GStrv names, const char *name, bool is_included)
{
  if (g_strv_contains ((const char *const *) names, name) == is_included)
    return nullptr;

  json_object *list = json_object_new_array ();
  for (char **other = names; *other != nullptr; other++)
    if (!g_str_equal (*other, name))
      json_object_array_add (list, json_object_new_string (*other));
  if (is_included)
    json_object_array_add (list, json_object_new_string (name));
  return list;
}

bool
crib_tool_placement_save (const CribSettings *settings,
                          const char *name,
                          const char *placement,
                          GError **error)
{
  static const char *const deferred_key[] = { "tools", "pi-tool-search", "tools", nullptr };
  static const char *const under_exec_key[] = { "tools", "pi-code-mode", "tools", nullptr };
  guint flags = 0;

  while (flags < G_N_ELEMENTS (placements) && g_strcmp0 (placement, placements[flags]) != 0)
    flags++;
  if (name == nullptr || flags == G_N_ELEMENTS (placements))
    return crib_set_error_invalid (error, "Specify a tool name and one of its placements");
  if (settings->xsettings_error != nullptr)
    return crib_set_error_failed (error, "Nothing was saved. %s", settings->xsettings_error);

  g_autoptr (json_object) deferred =
    create_edited_list (settings->deferred_tools, name, (flags & DEFERRED) != 0);
  g_autoptr (json_object) under_exec =
    create_edited_list (settings->placed_tools, name, (flags & UNDER_EXEC) != 0);
  g_autofree char *path = g_build_filename (settings->agent_dir, "xsettings.toml", nullptr);
  CribTomlChange changes[2];
  gsize n_changes = 0;

  if (deferred != nullptr)
    changes[n_changes++] = (CribTomlChange){ deferred_key, deferred };
  if (under_exec != nullptr)
    changes[n_changes++] = (CribTomlChange){ under_exec_key, under_exec };
  return n_changes == 0 || crib_toml_edit_file (path, changes, n_changes, error);
}

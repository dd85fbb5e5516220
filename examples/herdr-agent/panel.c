#include "panel.h"

#include "common/result.h"
#include "common/tool.h"
#include "herdr.h"

constexpr guint MAX_CANDIDATES = 10;

const char *const panel_statuses[] = { "blocked", "working", "done", "idle", "unknown", nullptr };

const char *
panel_get_id (json_object *panel)
{
  return crib_json_get_string (panel, "pane_id");
}

const char *
panel_get_status (json_object *panel)
{
  const char *status = crib_json_get_string (panel, "agent_status");

  return status != nullptr ? status : "unknown";
}

const char *
panel_get_label (json_object *panel)
{
  static const char *const members[] = { "name", "tab_label", "workspace_label" };

  for (gsize i = 0; i < G_N_ELEMENTS (members); i++)
    {
      const char *label = crib_json_get_string (panel, members[i]);

      if (label != nullptr && *label != '\0')
        return label;
    }
  return nullptr;
}

const char *
panel_get_session_path (json_object *panel)
{
  json_object *session = json_object_object_get (panel, "agent_session");

  return g_strcmp0 (crib_json_get_string (session, "kind"), "path") == 0
           ? crib_json_get_string (session, "value")
           : nullptr;
}

bool
panel_has_status (json_object *panel, const char *status)
{
  return g_str_equal (panel_get_status (panel), status);
}

bool
panel_is_self (json_object *panel)
{
  return g_strcmp0 (panel_get_id (panel), g_getenv ("HERDR_PANE_ID")) == 0;
}

static bool
is_pi_panel (json_object *panel)
{
  return panel_get_id (panel) != nullptr
         && g_strcmp0 (crib_json_get_string (panel, "agent"), "pi") == 0;
}

json_object *
panel_get (const char *id, GError **error)
{
  json_object *params = json_object_new_object ();

  crib_json_set_string (params, "target", id);

  g_autoptr (json_object) panel = herdr_request ("agent.get", params, "agent", error);
  if (panel != nullptr && !is_pi_panel (panel))
    {
      crib_set_error_invalid (error, "%s is not a Pi panel", id);
      return nullptr;
    }
  return g_steal_pointer (&panel);
}

/* Sets @label_name in @panel to the label of the item in @groups with the same @id_name. */
static void
add_group_label (json_object *panel,
                 json_object *groups,
                 const char *id_name,
                 const char *label_name)
{
  for (gsize i = 0; i < result_get_length (groups); i++)
    {
      json_object *group = json_object_array_get_idx (groups, i);

      if (json_object_equal (json_object_object_get (group, id_name),
                             json_object_object_get (panel, id_name)))
        crib_json_set_string (panel, label_name, crib_json_get_string (group, "label"));
    }
}

static bool
matches_query (json_object *panel, const char *folded_query, bool requires_exact_id)
{
  static const char *const members[] = {
    "pane_id", "terminal_id", "name", "cwd", "foreground_cwd", "tab_label", "workspace_label",
  };

  for (gsize i = 0; i < G_N_ELEMENTS (members); i++)
    {
      const char *text = crib_json_get_string (panel, members[i]);
      g_autofree char *folded = g_utf8_casefold (text != nullptr ? text : "", -1);
      const bool is_exact = requires_exact_id && g_str_has_suffix (members[i], "_id");

      if (is_exact ? g_str_equal (folded, folded_query) : strstr (folded, folded_query) != nullptr)
        return true;
    }
  return false;
}

static int
get_status_priority (json_object *panel)
{
  int index = 0;

  while (panel_statuses[index] != nullptr && !panel_has_status (panel, panel_statuses[index]))
    index++;
  return index;
}

static int
compare_panels (gconstpointer a, gconstpointer b)
{
  json_object *x = *(json_object *const *) a, *y = *(json_object *const *) b;

  return get_status_priority (x) != get_status_priority (y)
           ? get_status_priority (x) - get_status_priority (y)
           : strcmp (panel_get_id (x), panel_get_id (y));
}

static void
panel_free (gpointer panel)
{
  json_object_put (panel);
}

static json_object *
fetch_snapshot (GError **error)
{
  return herdr_request ("session.snapshot", json_object_new_object (), "snapshot", error);
}

static GPtrArray *
search_snapshot (json_object *snapshot, const char *query, bool requires_exact_id)
{
  g_autofree char *folded = g_utf8_casefold (query, -1);
  GPtrArray *matches = g_ptr_array_new_with_free_func (panel_free);
  json_object *tabs = crib_json_get (snapshot, "tabs", json_type_array);
  json_object *workspaces = crib_json_get (snapshot, "workspaces", json_type_array);
  json_object *panels = crib_json_get (snapshot, "agents", json_type_array);

  for (gsize i = 0; i < result_get_length (panels); i++)
    {
      json_object *panel = json_object_array_get_idx (panels, i);

      if (!is_pi_panel (panel))
        continue;
      add_group_label (panel, tabs, "tab_id", "tab_label");
      add_group_label (panel, workspaces, "workspace_id", "workspace_label");
      if (matches_query (panel, folded, requires_exact_id))
        g_ptr_array_add (matches, json_object_get (panel));
    }
  g_ptr_array_sort (matches, compare_panels);
  return matches;
}

GPtrArray *
panel_search (const char *query, GError **error)
{
  g_autoptr (json_object) snapshot = fetch_snapshot (error);

  return snapshot != nullptr ? search_snapshot (snapshot, query, false) : nullptr;
}

/* Whether @id is a pane that does not run Pi. agent.get does not find a shell pane. */
static bool
is_other_pane (json_object *snapshot, const char *id)
{
  json_object *panes = crib_json_get (snapshot, "panes", json_type_array);

  for (gsize i = 0; i < result_get_length (panes); i++)
    {
      json_object *pane = json_object_array_get_idx (panes, i);

      if (g_strcmp0 (panel_get_id (pane), id) == 0)
        return !is_pi_panel (pane);
    }
  return false;
}

json_object *
panel_resolve (const char *target, GError **error)
{
  g_autoptr (GError) lookup_error = nullptr;
  json_object *panel = panel_get (target, &lookup_error);

  if (panel != nullptr)
    return panel;

  if (!g_error_matches (lookup_error, HERDR_ERROR, HERDR_ERROR_AGENT_NOT_FOUND))
    {
      g_propagate_error (error, g_steal_pointer (&lookup_error));
      return nullptr;
    }

  g_autoptr (json_object) snapshot = fetch_snapshot (error);
  if (snapshot == nullptr)
    return nullptr;
  if (is_other_pane (snapshot, target))
    {
      crib_set_error_invalid (error, "%s is not a Pi panel", target);
      return nullptr;
    }

  /* Pane numbers are base 32: as a substring, the closed w1:p1 would match w1:p10 and w1:p1A. */
  g_autoptr (GPtrArray) matches = search_snapshot (snapshot, target, true);
  if (matches->len == 1)
    return json_object_get (matches->pdata[0]);

  g_autoptr (GString) ids = g_string_new (nullptr);
  for (guint i = 0; i < MIN (matches->len, MAX_CANDIDATES); i++)
    g_string_append_printf (ids, "%s%s", i > 0 ? ", " : "", panel_get_id (matches->pdata[i]));
  if (matches->len > 1)
    crib_set_error_invalid (error, "ambiguous target \"%s\"; pass one of %s", target, ids->str);
  else
    crib_set_error_invalid (error, "no Pi panel matches \"%s\"; list them with action \"find\"",
                            target);
  return nullptr;
}

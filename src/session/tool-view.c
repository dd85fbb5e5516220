#include "session/tool-view.h"

#include "base/name-matching.h"

constexpr guint MAX_NAME_MATCHES = 5;

struct CribToolView
{
  const CribExecutionHost *host;
  CribCatalog *initial_catalog;
};

CribToolView *
crib_tool_view_new (const CribExecutionHost *host)
{
  CribCatalog *catalog = crib_catalog_ref (crib_runtime_get_catalog (host->runtime));

  return g_memdup2 (&(CribToolView){ host, catalog }, sizeof (CribToolView));
}

void
crib_tool_view_free (CribToolView *view)
{
  crib_catalog_unref (view->initial_catalog);
  g_free (view);
}

CribToolVisibility
crib_tool_view_get_visibility (CribToolView *view, const CribTool *tool)
{
  const CribExecutionHost *host = view->host;

  if (host->handler.get_visibility == nullptr)
    return CRIB_VISIBILITY_CALLABLE;
  return host->handler.get_visibility (tool, host->data);
}

static bool
is_pinned (const CribTool *tool)
{
  return tool != nullptr && tool->is_pinned;
}

CribTool *
crib_tool_view_find_tool (CribToolView *view, const char *name)
{
  const CribExecutionHost *host = view->host;
  CribTool *initial = crib_catalog_lookup (view->initial_catalog, name);
  CribTool *current = crib_catalog_lookup (crib_runtime_get_catalog (host->runtime), name);
  CribTool *tool = is_pinned (initial) || is_pinned (current) ? initial : current;

  return tool != nullptr && crib_tool_view_get_visibility (view, tool) != CRIB_VISIBILITY_HIDDEN
           ? tool
           : nullptr;
}

bool
crib_tool_view_contains (const CribTool *tool, gpointer data)
{
  CribToolView *view = data;

  if (tool->is_pinned)
    return crib_tool_view_find_tool (view, tool->name) != nullptr;
  return crib_tool_view_get_visibility (view, tool) != CRIB_VISIBILITY_HIDDEN;
}

char *
crib_tool_view_explain_missing (CribToolView *view, const char *name)
{
  const CribExecutionHost *host = view->host;
  char *reason = host->handler.explain_missing != nullptr
                   ? host->handler.explain_missing (name, host->data)
                   : nullptr;

  return reason
           ?: crib_runtime_explain_missing_tool (host->runtime, name, crib_tool_view_contains,
                                                 view);
}

/* Returns the pinned tools of the initial catalog, and the other tools of the current one. */
static CribCatalog *
merge_catalogs (CribCatalog *initial, CribCatalog *current)
{
  if (current == initial)
    return crib_catalog_ref (current);

  g_autoptr (GPtrArray) tools = g_ptr_array_new ();
  for (guint i = 0; i < crib_catalog_get_size (initial); i++)
    if (is_pinned (crib_catalog_get_tool (initial, i)))
      g_ptr_array_add (tools, crib_catalog_get_tool (initial, i));
  for (guint i = 0; i < crib_catalog_get_size (current); i++)
    if (!is_pinned (crib_catalog_get_tool (current, i)))
      g_ptr_array_add (tools, crib_catalog_get_tool (current, i));
  return crib_catalog_new (tools);
}

typedef bool (*NameMatcher) (const CribTool *tool, const char *name);

/* Returns the tools that match @name, or all if @matches is nullptr. */
static GPtrArray *
select_tools (CribToolView *view, NameMatcher matches, const char *name)
{
  g_autoptr (CribCatalog) catalog =
    merge_catalogs (view->initial_catalog, crib_runtime_get_catalog (view->host->runtime));
  GPtrArray *tools = crib_tool_array_new ();

  for (guint i = 0; i < crib_catalog_get_size (catalog); i++)
    {
      CribTool *tool = crib_catalog_get_tool (catalog, i);

      if ((matches == nullptr || matches (tool, name)) && crib_tool_view_contains (tool, view))
        g_ptr_array_add (tools, crib_tool_ref (tool));
    }
  return tools;
}

/* The same, without those that the policy denies. */
static GPtrArray *
select_allowed_tools (CribToolView *view, NameMatcher matches, const char *name)
{
  GPtrArray *tools = select_tools (view, matches, name);

  for (guint i = tools->len; i-- > 0;)
    if (crib_runtime_is_tool_denied (view->host->runtime, tools->pdata[i]))
      g_ptr_array_remove_index (tools, i);
  return tools;
}

static bool
has_equivalent_name (const CribTool *tool, const char *name)
{
  return crib_name_is_equivalent (name, tool->name);
}

/* `github.get_me` and `get_me` both match mcp__github__get_me. */
static bool
has_short_name (const CribTool *tool, const char *name)
{
  gsize prefix_length =
    tool->group && g_str_has_prefix (tool->name, tool->group) ? strlen (tool->group) : 0;

  return crib_name_is_abbreviation (name, tool->name)
         || crib_name_is_equivalent (name, tool->name + prefix_length);
}

static bool
is_in_group (const CribTool *tool, const char *group)
{
  return g_strcmp0 (tool->group, group) == 0;
}

static bool
has_equivalent_group (const CribTool *tool, const char *name)
{
  return tool->group != nullptr && crib_name_is_equivalent (name, tool->group);
}

static bool
has_abbreviated_group (const CribTool *tool, const char *name)
{
  return tool->group != nullptr && crib_name_is_abbreviation (name, tool->group);
}

CribTool *
crib_tool_view_resolve_tool (CribToolView *view, const char *name)
{
  CribTool *exact = crib_tool_view_find_tool (view, name);

  /* The name of a hidden tool must not select another one. */
  if (exact != nullptr
      || crib_catalog_lookup (crib_runtime_get_catalog (view->host->runtime), name) != nullptr)
    return exact;

  g_autoptr (GPtrArray) tools = select_tools (view, has_equivalent_name, name);
  return tools->len == 1 ? tools->pdata[0] : nullptr;
}

GPtrArray *
crib_tool_view_list_namespace (CribToolView *view, const char *name)
{
  g_autoptr (GPtrArray) candidates = select_allowed_tools (view, has_abbreviated_group, name);
  const char *group = nullptr;

  for (guint i = 0; i < candidates->len; i++)
    {
      const char *other = ((CribTool *) candidates->pdata[i])->group;

      if (group == nullptr || g_str_has_suffix (other, name))
        group = other;
    }
  return group != nullptr ? select_allowed_tools (view, is_in_group, group)
                          : g_steal_pointer (&candidates);
}

GPtrArray *
crib_tool_view_list_named (CribToolView *view, const char *name)
{
  CribTool *tool = crib_tool_view_resolve_tool (view, name);
  GPtrArray *tools =
    tool != nullptr ? crib_tool_array_new () : select_allowed_tools (view, has_short_name, name);

  if (tool != nullptr)
    g_ptr_array_add (tools, crib_tool_ref (tool));
  g_ptr_array_set_size (tools, (int) MIN (tools->len, MAX_NAME_MATCHES));
  return tools;
}

bool
crib_tool_view_has_namespace (CribToolView *view, const char *name)
{
  g_autoptr (GPtrArray) members = select_tools (view, has_equivalent_group, name);

  return members->len > 0;
}

GPtrArray *
crib_tool_view_list_all (CribToolView *view)
{
  return select_allowed_tools (view, nullptr, nullptr);
}

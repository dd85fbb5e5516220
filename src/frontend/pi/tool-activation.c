#include "frontend/pi/tool-activation.h"

#include "base/json-span.h"

struct CribToolActivation
{
  CribPiToolRegistry *registry;
  CribPiTool *exec, *wait, *search;
  bool cells_enabled;
  bool is_scope_closed;
  bool stale; /* the settings or the branch changed, so `deactivated` must be recomputed */
  guint load_count;
};

CribToolActivation *
crib_tool_activation_new (CribPiToolRegistry *registry)
{
  CribToolActivation *self = g_new0 (CribToolActivation, 1);

  self->registry = registry;
  self->exec = crib_pi_tool_registry_get (registry, "exec");
  self->wait = crib_pi_tool_registry_get (registry, "wait");
  self->search = crib_pi_tool_registry_get (registry, "tool_search");
  return self;
}

CribPiTool *
crib_tool_activation_find (const CribToolActivation *self, const char *identifier)
{
  return crib_pi_tool_registry_find (self->registry, identifier);
}

GPtrArray *
crib_tool_activation_select (const CribToolActivation *self, CribPiToolPredicate predicate)
{
  GPtrArray *entries = crib_pi_tool_registry_get_entries (self->registry);
  GPtrArray *selected = g_ptr_array_new ();

  for (guint i = 0; i < entries->len; i++)
    if (predicate (self, entries->pdata[i]))
      g_ptr_array_add (selected, entries->pdata[i]);
  return selected;
}

bool
crib_tool_activation_can_defer (const CribToolActivation *self, const CribPiTool *entry)
{
  return entry != self->search && self->search->active;
}

void
crib_tool_activation_close_scope (CribToolActivation *self)
{
  self->is_scope_closed = true;
}

bool
crib_tool_activation_has_cells (const CribToolActivation *self)
{
  return self->cells_enabled && self->exec->active;
}

bool
crib_tool_activation_is_under_exec (const CribToolActivation *self, const CribPiTool *entry)
{
  return entry->exec_setting && entry->in_scope && entry->exposure == CRIB_EXPOSURE_DIRECT
         && crib_tool_activation_has_cells (self);
}

bool
crib_tool_activation_is_nested (const CribToolActivation *self)
{
  return self->search->active && crib_tool_activation_is_under_exec (self, self->search);
}

bool
crib_tool_activation_is_searched (const CribToolActivation *self, const CribPiTool *entry)
{
  bool under_exec = crib_tool_activation_is_under_exec (self, entry);

  if (entry == self->search || entry->exposure == CRIB_EXPOSURE_ABSENT)
    return false;
  if (entry->exposure == CRIB_EXPOSURE_ON_DEMAND)
    return true;
  if (crib_tool_activation_is_nested (self))
    return under_exec && (entry->active || entry->deactivated);
  return entry->in_scope && !under_exec;
}

bool
crib_tool_activation_is_deferred (const CribToolActivation *self, const CribPiTool *entry)
{
  return entry->defer_setting && entry->exposure != CRIB_EXPOSURE_ON_DEMAND
         && crib_tool_activation_is_searched (self, entry);
}

bool
crib_tool_activation_is_loadable (const CribToolActivation *self, const CribPiTool *entry)
{
  if (!crib_tool_activation_is_searched (self, entry))
    return false;
  if (!crib_tool_activation_is_nested (self))
    return !entry->active && entry->declarable;
  return entry->load_order == 0
         && (entry->defer_setting || entry->exposure == CRIB_EXPOSURE_ON_DEMAND);
}

CribToolVisibility
crib_tool_activation_get_visibility (const CribToolActivation *self, const CribPiTool *entry)
{
  if (entry->exposure == CRIB_EXPOSURE_ON_DEMAND)
    return CRIB_VISIBILITY_CALLABLE;
  if (!entry->active || entry->exposure != CRIB_EXPOSURE_DIRECT)
    return CRIB_VISIBILITY_HIDDEN;
  return crib_tool_activation_is_loadable (self, entry) ? CRIB_VISIBILITY_DEFERRED
                                                        : CRIB_VISIBILITY_CALLABLE;
}

void
crib_tool_activation_apply_settings (CribToolActivation *self, const CribSettings *settings)
{
  GPtrArray *entries = crib_pi_tool_registry_get_entries (self->registry);

  for (guint i = 0; i < entries->len; i++)
    {
      CribPiTool *entry = entries->pdata[i];

      entry->defer_setting = entry->exec_setting = false;
    }
  for (char **name = settings->deferred_tools; *name != nullptr; name++)
    crib_pi_tool_registry_get (self->registry, *name)->defer_setting = true;
  for (char **name = settings->placed_tools; *name != nullptr; name++)
    crib_pi_tool_registry_get (self->registry, *name)->exec_setting = true;
  self->cells_enabled = settings->code_mode_enabled;
  self->stale = true;
}

void
crib_tool_activation_load (CribToolActivation *self, CribPiTool *entry)
{
  entry->deactivated = false;
  entry->load_order = ++self->load_count;
}

/* Another extension has activated or deactivated @entry. */
static void
apply_external_change (CribToolActivation *self, CribPiTool *entry, bool has_new_tools)
{
  if (entry->active && entry->deactivated && entry->in_scope && !has_new_tools)
    crib_tool_activation_load (self, entry);
  else if (!entry->active && entry->load_order != 0)
    {
      entry->load_order = 0;
      entry->deactivated = crib_tool_activation_is_deferred (self, entry);
    }
}

/* Returns a new array of the entries for @names, a JSON array. */
static GPtrArray *
get_named_entries (CribToolActivation *self, CribSpan names)
{
  GPtrArray *entries = g_ptr_array_new ();
  CribJsonSpanIter iter = crib_json_span_iterate (names);

  for (CribSpan json; crib_json_span_next (&iter, nullptr, &json);)
    {
      g_autofree char *name = crib_json_span_dup_string (json);

      if (name != nullptr)
        g_ptr_array_add (entries, crib_pi_tool_registry_get (self->registry, name));
    }
  return entries;
}

void
crib_tool_activation_sync (CribToolActivation *self, CribSpan active, bool has_new_tools)
{
  g_autoptr (GPtrArray) active_entries = get_named_entries (self, active);
  GPtrArray *entries = crib_pi_tool_registry_get_entries (self->registry);

  for (guint i = 0; i < entries->len; i++)
    ((CribPiTool *) entries->pdata[i])->active_in_pi = false;
  for (guint i = 0; i < active_entries->len; i++)
    ((CribPiTool *) active_entries->pdata[i])->active_in_pi = true;
  for (guint i = 0; i < entries->len; i++)
    {
      CribPiTool *entry = entries->pdata[i];
      bool has_changed = entry->active != entry->active_in_pi;

      entry->active = entry->active_in_pi;
      if (has_changed && self->is_scope_closed && !self->stale)
        apply_external_change (self, entry, has_new_tools);
    }
}

void
crib_tool_activation_restore (CribToolActivation *self, CribSpan deactivated, CribSpan loaded)
{
  g_autoptr (GPtrArray) deactivated_entries = get_named_entries (self, deactivated);
  g_autoptr (GPtrArray) loaded_entries = get_named_entries (self, loaded);
  GPtrArray *entries = crib_pi_tool_registry_get_entries (self->registry);

  for (guint i = 0; i < entries->len; i++)
    {
      CribPiTool *entry = entries->pdata[i];

      entry->deactivated = false;
      entry->load_order = 0;
    }
  for (guint i = 0; i < deactivated_entries->len; i++)
    ((CribPiTool *) deactivated_entries->pdata[i])->deactivated = true;
  for (guint i = 0; i < loaded_entries->len; i++)
    crib_tool_activation_load (self, loaded_entries->pdata[i]);
  self->stale = true;
}

static void
set_deactivated (CribPiTool *entry, bool deactivated)
{
  if (deactivated || entry->deactivated)
    entry->active = !deactivated;
  entry->deactivated = deactivated;
}

static void
deactivate_if_active (CribPiTool *entry, bool deactivated)
{
  set_deactivated (entry, deactivated && (entry->active || entry->deactivated));
}

static bool
should_join_scope (const CribToolActivation *self, const CribPiTool *entry)
{
  if (entry == self->exec || entry == self->wait || entry->exposure == CRIB_EXPOSURE_ON_DEMAND)
    return false;

  /* In a resumed session, deactivated tools start inactive. MCP tools always register late. */
  return entry->deactivated || entry->load_order != 0
         || (entry->active && (!self->is_scope_closed || entry->tool->returns_mcp_result));
}

static bool
should_deactivate (const CribToolActivation *self, const CribPiTool *entry)
{
  /* If an extension such as a read-only mode deactivates tool_search, deactivated tools stay so. */
  bool has_search =
    self->search->active || (entry->deactivated && self->search->exposure != CRIB_EXPOSURE_ABSENT);

  return has_search && entry->load_order == 0 && !crib_tool_activation_is_nested (self)
         && crib_tool_activation_is_deferred (self, entry);
}

static void
update_entry (gpointer data, gpointer activation)
{
  const CribToolActivation *self = activation;
  CribPiTool *entry = data;

  if (entry->exposure == CRIB_EXPOSURE_ABSENT)
    return;

  bool joins = !entry->in_scope && should_join_scope (self, entry);
  entry->in_scope |= joins;
  if (entry->in_scope)
    set_deactivated (entry,
                     joins || self->stale ? should_deactivate (self, entry) : entry->deactivated);
  if (entry->load_order != 0 && entry->declarable && !crib_tool_activation_is_nested (self))
    entry->active = true;
}

void
crib_tool_activation_update (CribToolActivation *self)
{
  deactivate_if_active (self->exec, !self->cells_enabled);
  deactivate_if_active (self->wait, !self->exec->active);

  /* tool_search precedes the other entries, whose state depends on its state. */
  g_ptr_array_foreach (crib_pi_tool_registry_get_entries (self->registry), update_entry, self);
  self->stale = false;
}

void
crib_tool_activation_flush_changes (CribToolActivation *self, GString *out)
{
  GPtrArray *entries = crib_pi_tool_registry_get_entries (self->registry);
  g_autoptr (GPtrArray) activate = g_ptr_array_new ();
  g_autoptr (GPtrArray) deactivate = g_ptr_array_new ();
  g_autoptr (GPtrArray) hidden =
    crib_tool_activation_select (self, crib_tool_activation_is_under_exec);

  for (guint i = 0; i < entries->len; i++)
    {
      CribPiTool *entry = entries->pdata[i];

      if (entry->active != entry->active_in_pi)
        g_ptr_array_add (entry->active ? activate : deactivate, entry);
      entry->active_in_pi = entry->active;
    }
  crib_pi_tools_sort_by_load_order (activate);
  crib_pi_tools_write_names (out, "activate", activate);
  crib_pi_tools_write_names (out, "deactivate", deactivate);
  crib_pi_tools_write_names (out, "hidden", hidden);
}

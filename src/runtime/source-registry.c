#include "runtime/source-registry.h"

struct CribSourceRegistry
{
  CribRedactor *redactor;
  GDestroyNotify on_changed;
  CribWarningFunc on_warning;
  gpointer data;
  GPtrArray *sources;          /* in order of precedence, and nullptr-terminated */
  CribCatalog *catalog;        /* nullptr if it must be rebuilt */
  GPtrArray *retired_catalogs; /* which callers may have borrowed */
  guint notification_timer;
};

static CribSource **
get_sources (CribSourceRegistry *registry)
{
  return (CribSource **) registry->sources->pdata;
}

CribSourceRegistry *
crib_source_registry_new (CribRedactor *redactor,
                          GDestroyNotify on_changed,
                          CribWarningFunc on_warning,
                          gpointer data)
{
  CribSourceRegistry *registry = g_new (CribSourceRegistry, 1);

  *registry = (CribSourceRegistry){ redactor, on_changed, on_warning, data };
  registry->sources = g_ptr_array_new_null_terminated (1, nullptr, true);
  registry->retired_catalogs = g_ptr_array_new_with_free_func ((GDestroyNotify) crib_catalog_unref);
  return registry;
}

void
crib_source_registry_free (CribSourceRegistry *registry)
{
  g_ptr_array_set_size (registry->retired_catalogs, 0);
  g_clear_pointer (&registry->catalog, crib_catalog_unref);
  for (CribSource **source = get_sources (registry); *source != nullptr; source++)
    (*source)->class->free (*source);
  g_ptr_array_unref (registry->sources);
  g_clear_handle_id (&registry->notification_timer, g_source_remove);
  g_ptr_array_unref (registry->retired_catalogs);
  g_free (registry);
}

static void
on_notification_due (gpointer data)
{
  CribSourceRegistry *registry = data;

  registry->notification_timer = 0;
  g_ptr_array_set_size (registry->retired_catalogs, 0);
  registry->on_changed (registry->data);
}

void
crib_source_registry_schedule_notification (CribSourceRegistry *registry)
{
  if (registry->notification_timer == 0)
    registry->notification_timer = g_timeout_add_once (0, on_notification_due, registry);
}

static void
on_source_changed (gpointer data)
{
  CribSourceRegistry *registry = data;

  if (registry->catalog != nullptr)
    g_ptr_array_add (registry->retired_catalogs, g_steal_pointer (&registry->catalog));
  crib_source_registry_schedule_notification (registry);
}

static void
on_source_warning (const char *message, gpointer data)
{
  CribSourceRegistry *registry = data;

  registry->on_warning (message, registry->data);
}

void
crib_source_registry_add (CribSourceRegistry *registry, CribSource *source)
{
  g_assert (registry->catalog == nullptr && source->data == nullptr);

  *source = (CribSource){ source->class, on_source_changed, on_source_warning, registry,
                          registry->redactor };
  g_ptr_array_add (registry->sources, source);
}

CribCatalog *
crib_source_registry_get_catalog (CribSourceRegistry *registry)
{
  if (registry->catalog != nullptr)
    return registry->catalog;

  g_autoptr (GPtrArray) tools = crib_tool_array_new ();
  for (CribSource **source = get_sources (registry); *source != nullptr; source++)
    {
      guint index = tools->len;

      (*source)->class->list (*source, tools);
      for (; index < tools->len; index++)
        ((CribTool *) tools->pdata[index])->source = *source;
    }
  return registry->catalog = crib_catalog_new (tools);
}

void
crib_source_registry_refresh (CribSourceRegistry *registry)
{
  for (CribSource **source = get_sources (registry); *source != nullptr; source++)
    if ((*source)->class->refresh != nullptr)
      (*source)->class->refresh (*source);
}

void
crib_source_registry_set_project_trust (CribSourceRegistry *registry, CribProjectTrust trust)
{
  for (CribSource **source = get_sources (registry); *source != nullptr; source++)
    if ((*source)->class->set_project_trust != nullptr)
      (*source)->class->set_project_trust (*source, trust);
}

void
crib_source_registry_refresh_list (CribSourceRegistry *registry, CribMcpListKind kind)
{
  for (CribSource **source = get_sources (registry); *source != nullptr; source++)
    if ((*source)->class->refresh_list != nullptr)
      (*source)->class->refresh_list (*source, kind);
}

void
crib_source_registry_set_roots (CribSourceRegistry *registry, CribSpan roots)
{
  for (CribSource **source = get_sources (registry); *source != nullptr; source++)
    if ((*source)->class->set_roots != nullptr)
      (*source)->class->set_roots (*source, roots);
}

GPtrArray *
crib_source_registry_list_servers (CribSourceRegistry *registry)
{
  GPtrArray *servers = g_ptr_array_new ();

  for (CribSource **source = get_sources (registry); *source != nullptr; source++)
    if ((*source)->class->list_servers != nullptr)
      (*source)->class->list_servers (*source, servers);
  return servers;
}

void
crib_source_registry_append_errors (CribSourceRegistry *registry, GString *out)
{
  for (CribSource **source = get_sources (registry); *source != nullptr; source++)
    if ((*source)->class->append_errors != nullptr)
      (*source)->class->append_errors (*source, out);
}

GPtrArray *
crib_source_registry_list_pending (CribSourceRegistry *registry, const char *name)
{
  GPtrArray *groups = g_ptr_array_new_null_terminated (0, nullptr, true);

  for (CribSource **source = get_sources (registry); *source != nullptr; source++)
    if ((*source)->class->list_pending != nullptr)
      (*source)->class->list_pending (*source, name, groups);
  return groups;
}

char *
crib_source_registry_explain_missing (CribSourceRegistry *registry, const char *name)
{
  char *reason = nullptr;

  for (CribSource **source = get_sources (registry); *source != nullptr && reason == nullptr;
       source++)
    if ((*source)->class->explain_missing != nullptr)
      reason = (*source)->class->explain_missing (*source, name);
  return reason;
}

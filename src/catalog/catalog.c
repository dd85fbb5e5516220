#include "catalog/catalog.h"

struct CribCatalog
{
  GPtrArray *tools; /* owns the tools */
  bool is_sorted; /* sorting is deferred to the first access by index, which a cell rarely needs */
  GHashTable *by_name;
};

static int
compare_names (gconstpointer a, gconstpointer b)
{
  return g_strcmp0 ((*(CribTool *const *) a)->name, (*(CribTool *const *) b)->name);
}

CribCatalog *
crib_catalog_new (GPtrArray *tools)
{
  CribCatalog *catalog = g_atomic_rc_box_new0 (CribCatalog);

  catalog->tools = crib_tool_array_new ();
  catalog->by_name = g_hash_table_new (g_str_hash, g_str_equal);
  for (guint i = 0; i < tools->len; i++)
    {
      CribTool *tool = tools->pdata[i];

      if (g_hash_table_contains (catalog->by_name, tool->name))
        continue;
      g_hash_table_insert (catalog->by_name, tool->name, tool);
      g_ptr_array_add (catalog->tools, crib_tool_ref (tool));
    }
  return catalog;
}

CribCatalog *
crib_catalog_ref (CribCatalog *catalog)
{
  return g_atomic_rc_box_acquire (catalog);
}

static void
clear_catalog (gpointer data)
{
  CribCatalog *catalog = data;

  g_hash_table_unref (catalog->by_name);
  g_ptr_array_unref (catalog->tools);
}

void
crib_catalog_unref (CribCatalog *catalog)
{
  g_atomic_rc_box_release_full (catalog, clear_catalog);
}

guint
crib_catalog_get_size (CribCatalog *catalog)
{
  return catalog->tools->len;
}

CribTool *
crib_catalog_get_tool (CribCatalog *catalog, guint index)
{
  g_assert (index < catalog->tools->len);

  if (!catalog->is_sorted)
    g_ptr_array_sort (catalog->tools, compare_names);
  catalog->is_sorted = true;
  return catalog->tools->pdata[index];
}

CribTool *
crib_catalog_lookup (CribCatalog *catalog, const char *name)
{
  return g_hash_table_lookup (catalog->by_name, name);
}

GPtrArray *
crib_catalog_list_group (CribCatalog *catalog, const char *group)
{
  GPtrArray *tools = g_ptr_array_new ();

  g_assert (group != nullptr);
  for (guint i = 0; i < catalog->tools->len; i++)
    if (g_strcmp0 (crib_catalog_get_tool (catalog, i)->group, group) == 0)
      g_ptr_array_add (tools, crib_catalog_get_tool (catalog, i));
  return tools;
}

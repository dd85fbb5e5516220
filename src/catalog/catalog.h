/* catalog.h: an immutable set of tools, indexed by name. A reference is a snapshot. */
#pragma once

#include "catalog/tool.h"

typedef struct CribCatalog CribCatalog;

/* Adds a reference to each of @tools. If two have the same name, only the first is included. */
[[nodiscard]] CribCatalog *crib_catalog_new (GPtrArray *tools);
CribCatalog *crib_catalog_ref (CribCatalog *catalog);
void crib_catalog_unref (CribCatalog *catalog);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribCatalog, crib_catalog_unref)

/* The tools are borrowed, and in the byte order of their names. */
guint crib_catalog_get_size (CribCatalog *catalog);
CribTool *crib_catalog_get_tool (CribCatalog *catalog, guint index);
CribTool *crib_catalog_lookup (CribCatalog *catalog, const char *name);

/* Returns the borrowed tools of the namespace @group, in the order of their names. Each of them has
 * the namespace's description and instructions. The array is empty for an unknown @group.
 */
[[nodiscard]] GPtrArray *crib_catalog_list_group (CribCatalog *catalog, const char *group);

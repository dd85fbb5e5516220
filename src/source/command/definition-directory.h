/* definition-directory.h: the definitions in one directory, synchronized with the disk.
 *
 * A refresh costs one stat() for the directory and one for each definition. The directory is
 * listed, or a file is read, only if its stat has changed. In a large directory that rarely
 * changes, a CribFileWatch replaces the stat() of each regular file.
 */
#pragma once

#include "catalog/tool.h"

typedef struct CribDefinitionDirectory CribDefinitionDirectory;

/* @path is absolute, and need not exist. */
[[nodiscard]] CribDefinitionDirectory *crib_definition_directory_new (const char *path);
void crib_definition_directory_free (CribDefinitionDirectory *directory);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribDefinitionDirectory, crib_definition_directory_free)

const char *crib_definition_directory_get_path (CribDefinitionDirectory *directory);

/* From the next load, a tool of @directory has `ask` if the tool of the same name in @parent has
 * it, or is invalid and so could have it. Borrows @parent.
 */
void crib_definition_directory_inherit_ask (CribDefinitionDirectory *directory,
                                            CribDefinitionDirectory *parent);

/* Updates the names without opening a definition. Returns whether there are any. */
bool crib_definition_directory_scan (CribDefinitionDirectory *directory);

/* Loads the scanned definitions, or unloads them unless @is_trusted. Returns whether a tool
 * changed.
 */
bool crib_definition_directory_load (CribDefinitionDirectory *directory, bool is_trusted);

/* All borrowed until the next scan. The names are sorted; a tool is nullptr unless it is loaded. */
guint crib_definition_directory_get_size (CribDefinitionDirectory *directory);
const char *crib_definition_directory_get_name (CribDefinitionDirectory *directory, guint index);
CribTool *crib_definition_directory_get_tool (CribDefinitionDirectory *directory, guint index);
bool crib_definition_directory_has (CribDefinitionDirectory *directory, const char *name);

/* Lists the directory, and returns the path of a misnamed file for @name, such as my-tool.toml or
 * my_tool.TOML for my_tool; or nullptr.
 */
[[nodiscard]] char *crib_definition_directory_find_misnamed (CribDefinitionDirectory *directory,
                                                             const char *name);

/* Returns the messages for an unreadable directory, and for filenames that are not tool names. */
const GPtrArray *crib_definition_directory_get_warnings (CribDefinitionDirectory *directory);

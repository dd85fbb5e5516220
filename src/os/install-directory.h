/* install-directory.h: the files that ship with toolcrib.
 *
 * Programs, modules, examples and the manual share one directory, built or installed. Each program
 * derives it from its own path, so the directory is relocatable.
 */
#pragma once

#include <glib.h>

/* Returns the absolute path of @name in the install directory. */
[[nodiscard]] char *crib_install_directory_dup_path (const char *name);

/* Loads the module @name, which is never unloaded, and returns its @symbol. Libraries that are slow
 * to load are linked only by modules, so that other commands start without them.
 */
gpointer crib_install_directory_load_symbol (const char *name, const char *symbol, GError **error);

#include "os/install-directory.h"

#include "base/error.h"

#include <dlfcn.h>

char *
crib_install_directory_dup_path (const char *name)
{
  g_autofree char *program = g_file_read_link ("/proc/self/exe", nullptr);
  g_autofree char *directory = g_path_get_dirname (program ?: "/");

  return g_build_filename (directory, name, nullptr);
}

gpointer
crib_install_directory_load_symbol (const char *name, const char *symbol, GError **error)
{
  g_autofree char *path = crib_install_directory_dup_path (name);
  gpointer module = dlopen (path, RTLD_LAZY | RTLD_LOCAL);
  gpointer address = module != nullptr ? dlsym (module, symbol) : nullptr;

  if (address == nullptr)
    crib_set_error (error, CRIB_ERROR_INSTALLATION,
                    "Could not load %s: %s. Install toolcrib again.", name, dlerror ());
  return address;
}

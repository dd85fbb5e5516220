/* temp-directory.h: tests that each run in an empty working directory of their own. */
#pragma once

#include <glib/gstdio.h>

static inline void
run_in_temp_directory (gconstpointer test)
{
  g_autofree char *directory = g_dir_make_tmp ("toolcrib-test-XXXXXX", nullptr);

  g_assert_no_errno (g_chdir (directory));
  ((GTestFunc) test) ();

  g_autoptr (GDir) files = g_dir_open (".", 0, nullptr);
  for (const char *name; (name = g_dir_read_name (files)) != nullptr;)
    g_remove (name);
  g_assert_no_errno (g_chdir ("/"));
  g_assert_no_errno (g_rmdir (directory));
}

static inline void
add_temp_directory_test (const char *path, GTestFunc test)
{
  g_test_add_data_func (path, test, run_in_temp_directory);
}

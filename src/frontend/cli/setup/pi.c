/* `toolcrib setup pi`: adds the toolcrib package. */
#include "frontend/cli/setup/entry.h"

#include "base/error.h"
#include "base/path.h"
#include "os/install-directory.h"

static const char *const obsolete_exclusions[] = { "-builtin:tool-search", "-builtin:codemode",
                                                   nullptr };
static const char *const replaced_packages[] = { "pi-dynamic-tools", "pi-tool-search",
                                                 "pi-code-mode", nullptr };

static bool
is_toolcrib_package (const char *directory)
{
  g_autofree char *path = g_build_filename (directory, "package.json", nullptr);
  g_autoptr (json_object) package = crib_json_load (path, nullptr);

  return g_strcmp0 (crib_json_get_string (package, "name"), "toolcrib") == 0;
}

/* Returns the directory of the toolcrib package that contains @path, or nullptr. */
static char *
find_package (const char *path)
{
  g_autofree char *parent = g_path_get_dirname (path);

  if (is_toolcrib_package (path))
    return g_strdup (path);
  return g_str_equal (parent, path) ? nullptr : find_package (parent);
}

/* Whether @source, such as npm:@scope/NAME@1.0 or git:host/user/NAME.git, is the package @name. */
static bool
matches_package_name (const char *source, const char *name)
{
  g_autofree char *pattern = g_strdup_printf ("[:/]%s(\\.git)?/?([@#].*)?$", name);

  return g_regex_match_simple (pattern, source, 0, 0);
}

static bool
is_toolcrib_source (const CribSetup *setup, const char *source)
{
  g_autofree char *path = crib_path_resolve (source, setup->agent_dir);
  g_autofree char *package = g_file_test (path, G_FILE_TEST_EXISTS) ? find_package (path) : nullptr;

  return package != nullptr
         || (strchr (source, ':') != nullptr && matches_package_name (source, "toolcrib"));
}

/* An entry of `packages` or `extensions` is a string, or an object with a `source`. */
static const char *
get_source (json_object *list, gsize index)
{
  json_object *entry = json_object_array_get_idx (list, index);

  if (json_object_is_type (entry, json_type_string))
    return json_object_get_string (entry);
  return crib_json_get_string (entry, "source") ?: "";
}

bool
crib_setup_is_missing_package (const char *source)
{
  return g_path_is_absolute (source) && !g_file_test (source, G_FILE_TEST_EXISTS)
         && g_regex_match_simple ("/toolcrib(-[0-9][^/]*)?/?$", source, G_REGEX_RAW, 0);
}

/* Removes the copies of toolcrib that are missing, or with @is_removal all. */
static void
remove_toolcrib (const CribSetup *setup, json_object *list, bool is_removal)
{
  for (gsize i = json_object_array_length (list); i-- > 0;)
    if (crib_setup_is_missing_package (get_source (list, i))
        || (is_removal && is_toolcrib_source (setup, get_source (list, i))))
      json_object_array_del_idx (list, i, 1);
}

static bool
contains_toolcrib (const CribSetup *setup, json_object *list)
{
  for (gsize i = 0; i < json_object_array_length (list); i++)
    if (is_toolcrib_source (setup, get_source (list, i)))
      return true;
  return false;
}

static void
report_conflicting_packages (CribSetup *setup, json_object *packages)
{
  for (gsize i = 0; i < json_object_array_length (packages); i++)
    for (const char *const *name = replaced_packages; *name != nullptr; name++)
      if (matches_package_name (get_source (packages, i), *name))
        crib_setup_add_note (
          setup, "%s has tools of the same names as toolcrib's. Remove it: pi remove %s", *name,
          get_source (packages, i));
}

static bool
contains_source (json_object *list, const char *source)
{
  for (gsize i = 0; i < json_object_array_length (list); i++)
    if (g_str_equal (get_source (list, i), source))
      return true;
  return false;
}

/* An earlier `setup pi` wrote both, and they would outlive the package. One alone is the user's. */
static void
remove_obsolete_exclusions (json_object *extensions)
{
  for (const char *const *exclusion = obsolete_exclusions; *exclusion != nullptr; exclusion++)
    if (!contains_source (extensions, *exclusion))
      return;
  for (gsize i = json_object_array_length (extensions); i-- > 0;)
    if (g_strv_contains (obsolete_exclusions, get_source (extensions, i)))
      json_object_array_del_idx (extensions, i, 1);
}

static json_object *
copy_list (const CribSetup *setup, const char *key, GError **error)
{
  json_object *list = json_object_object_get (setup->settings, key);

  if (list == nullptr || json_object_is_type (list, json_type_array))
    return crib_document_copy (list, json_type_array);
  crib_set_error_invalid (error, "%s: \"%s\" must be an array", setup->path, key);
  return nullptr;
}

static void
set_list (CribSetup *setup, char *key, json_object *list)
{
  if (json_object_array_length (list) > 0
      || json_object_object_get (setup->settings, key) != nullptr)
    crib_setup_set_value (setup, (char *[]){ key, nullptr }, list);
}

bool
crib_setup_plan_pi (CribSetup *setup, bool is_removal, GError **error)
{
  g_autoptr (json_object) packages = copy_list (setup, "packages", error);
  g_autoptr (json_object) extensions =
    packages != nullptr ? copy_list (setup, "extensions", error) : nullptr;

  if (extensions == nullptr)
    return false;

  remove_toolcrib (setup, packages, is_removal);
  remove_toolcrib (setup, extensions, is_removal);
  if (!is_removal && !contains_toolcrib (setup, packages) && !contains_toolcrib (setup, extensions))
    {
      g_autofree char *install_directory = crib_install_directory_dup_path (nullptr);
      g_autofree char *package = find_package (install_directory);

      if (package == nullptr)
        return crib_set_error_failed (
          error,
          "the Pi extension is not in %s. Add toolcrib with `pi install`, and run this again",
          install_directory);
      json_object_array_add (packages, json_object_new_string (package));
    }

  remove_obsolete_exclusions (extensions);
  set_list (setup, "packages", packages);
  set_list (setup, "extensions", extensions);
  if (!is_removal)
    report_conflicting_packages (setup, packages);
  return true;
}

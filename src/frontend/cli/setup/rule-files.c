#include "frontend/cli/setup/rule-files.h"

#include "base/error.h"
#include "config/cached-file.h"

#include <fcntl.h>
#include <glob.h>

typedef struct
{
  CribCachedFile file;
  json_object *root; /* nullptr until it has been parsed */
} Entry;

struct CribRuleFiles
{
  GHashTable *entries; /* by path */
  GHashTable *matches; /* from a glob to its paths */
};

static void
entry_free (gpointer data)
{
  Entry *entry = data;

  crib_cached_file_clear (&entry->file);
  json_object_put (entry->root);
  g_free (entry);
}

CribRuleFiles *
crib_rule_files_new (void)
{
  CribRuleFiles *files = g_new (CribRuleFiles, 1);

  files->entries = g_hash_table_new_full (g_str_hash, g_str_equal, nullptr, entry_free);
  files->matches =
    g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_strfreev);
  return files;
}

void
crib_rule_files_free (CribRuleFiles *files)
{
  g_hash_table_unref (files->entries);
  g_hash_table_unref (files->matches);
  g_free (files);
}

static Entry *
ensure_entry (CribRuleFiles *files, const char *path)
{
  Entry *entry = g_hash_table_lookup (files->entries, path);

  if (entry != nullptr)
    return entry;
  entry = g_new0 (Entry, 1);
  entry->file.path = g_strdup (path);
  crib_cached_file_refresh (&entry->file, AT_FDCWD);
  g_hash_table_insert (files->entries, entry->file.path, entry);
  return entry;
}

bool
crib_rule_files_read (CribRuleFiles *files, const char *path, CribSpan *text, GError **error)
{
  const CribCachedFile *file = &ensure_entry (files, path)->file;

  *text = crib_span_from_bytes (file->text);
  if (file->error_message == nullptr)
    return true;

  /* A project may have a regular file that is named like the agent's directory. */
  g_autofree char *directory = g_path_get_dirname (path);
  return !g_file_test (directory, G_FILE_TEST_IS_DIR)
         || crib_set_error_failed (error, "%s", file->error_message);
}

json_object *
crib_rule_files_load (CribRuleFiles *files, CribDocument document, GError **error)
{
  Entry *entry = ensure_entry (files, document.path);
  CribSpan text;

  if (entry->root == nullptr && crib_rule_files_read (files, document.path, &text, error))
    entry->root = crib_document_parse (document, text, error);
  return entry->root;
}

static GStrv
expand_glob (const char *pattern)
{
  g_autoptr (GStrvBuilder) paths = g_strv_builder_new ();
  glob_t result = {};

  if (glob (pattern, GLOB_BRACE, nullptr, &result) == 0)
    g_strv_builder_addv (paths, (const char **) result.gl_pathv);
  globfree (&result);
  return g_strv_builder_end (paths);
}

GStrv
crib_rule_files_glob (CribRuleFiles *files, const char *directory, const char *pattern)
{
  g_autoptr (GString) absolute = g_string_new (nullptr);

  for (; *directory != '\0'; directory++)
    {
      if (strchr ("[]*?{}\\", *directory) != nullptr)
        g_string_append_c (absolute, '\\');
      g_string_append_c (absolute, *directory);
    }
  g_string_append_printf (absolute, "/%s", pattern);
  if (!g_hash_table_contains (files->matches, absolute->str))
    g_hash_table_insert (files->matches, g_strdup (absolute->str), expand_glob (absolute->str));
  return g_hash_table_lookup (files->matches, absolute->str);
}

bool
crib_rule_files_refresh (CribRuleFiles *files)
{
  GHashTableIter iter;
  bool has_changed = false;

  g_hash_table_iter_init (&iter, files->entries);
  for (gpointer data; g_hash_table_iter_next (&iter, nullptr, &data);)
    {
      Entry *entry = data;

      if (!crib_cached_file_refresh (&entry->file, AT_FDCWD))
        continue;
      g_clear_pointer (&entry->root, json_object_put);
      has_changed = true;
    }

  g_hash_table_iter_init (&iter, files->matches);
  for (gpointer pattern, old_paths; g_hash_table_iter_next (&iter, &pattern, &old_paths);)
    {
      GStrv paths = expand_glob (pattern);

      has_changed |= !g_strv_equal (old_paths, (const char *const *) paths);
      g_hash_table_iter_replace (&iter, paths);
    }
  return has_changed;
}

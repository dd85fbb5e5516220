#include "source/command/definition-directory.h"

#include "catalog/identifier.h"
#include "os/file-watch.h"
#include "source/command/definition.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* For fewer files, the stat() calls cost too little to spend an inotify instance on. */
constexpr guint MIN_WATCHED_FILES = 128;

/* A watch costs as much as several loads, so it starts after this many without a change. The
 * interval doubles for each watch that fails, or that ends although no tool has changed.
 */
constexpr guint64 MIN_WATCH_INTERVAL = 4;

typedef struct
{
  char *name;
  CribCachedFile file;
  CribTool *tool;
  bool inherits_ask;
} Entry;

struct CribDefinitionDirectory
{
  char *path;
  CribStatSnapshot snapshot;
  GHashTable *by_name; /* owns the entries */
  GPtrArray *entries;  /* sorted */
  GPtrArray *warnings;
  CribDefinitionDirectory *ask_parent; /* borrowed; may be nullptr */
  bool has_removed_tool;               /* in a scan since the last load */

  CribFileWatch *watch;      /* may be nullptr */
  GPtrArray *polled_entries; /* those that `watch` does not cover */
  guint64 watch_interval, loads_until_watch;
  guint64 generation;        /* incremented by each load that changes a tool */
  guint64 parent_generation; /* that of `ask_parent` at the last load */
};

static void
free_entry (gpointer data)
{
  Entry *entry = data;

  g_clear_pointer (&entry->tool, crib_tool_unref);
  crib_cached_file_clear (&entry->file);
  g_free (entry->name);
  g_free (entry);
}

CribDefinitionDirectory *
crib_definition_directory_new (const char *path)
{
  CribDefinitionDirectory *directory = g_new (CribDefinitionDirectory, 1);

  *directory = (CribDefinitionDirectory){
    .path = g_strdup (path),
    .by_name = g_hash_table_new_full (g_str_hash, g_str_equal, nullptr, free_entry),
    .entries = g_ptr_array_new (),
    .polled_entries = g_ptr_array_new (),
    .watch_interval = MIN_WATCH_INTERVAL,
    .loads_until_watch = MIN_WATCH_INTERVAL,
    .warnings = g_ptr_array_new_with_free_func (g_free),
  };
  return directory;
}

static void
stop_watch (CribDefinitionDirectory *directory)
{
  g_clear_pointer (&directory->watch, crib_file_watch_free);
  g_ptr_array_set_size (directory->polled_entries, 0);
}

void
crib_definition_directory_free (CribDefinitionDirectory *directory)
{
  stop_watch (directory);
  g_ptr_array_unref (directory->polled_entries);
  g_hash_table_unref (directory->by_name);
  g_ptr_array_unref (directory->entries);
  g_ptr_array_unref (directory->warnings);
  g_free (directory->path);
  g_free (directory);
}

/* Skips hidden files, such as editors' lock files. */
static int
is_definition (const struct dirent *dirent)
{
  return dirent->d_name[0] != '.' && g_str_has_suffix (dirent->d_name, CRIB_DEFINITION_SUFFIX);
}

static int
compare_dirents (const struct dirent **a, const struct dirent **b)
{
  return strcmp ((*a)->d_name, (*b)->d_name);
}

/* Reuses the entry in @previous if there is one. */
static void
add_entry (CribDefinitionDirectory *directory, const char *filename, GHashTable *previous)
{
  g_autofree char *name = g_strndup (filename, strlen (filename) - strlen (CRIB_DEFINITION_SUFFIX));
  g_autofree char *path = g_build_filename (directory->path, filename, nullptr);
  Entry *entry;

  if (!crib_identifier_is_valid (name))
    {
      g_autofree char *valid_name = crib_identifier_from_name (name);

      g_ptr_array_add (directory->warnings,
                       g_strdup_printf ("%s: filename must be a JavaScript-compatible tool name. "
                                        "Rename it to %s" CRIB_DEFINITION_SUFFIX,
                                        path, valid_name));
      return;
    }
  if (!g_hash_table_steal_extended (previous, name, nullptr, (gpointer *) &entry))
    {
      entry = g_new (Entry, 1);
      *entry = (Entry){ .name = g_steal_pointer (&name), .file.path = g_steal_pointer (&path) };
    }
  g_hash_table_insert (directory->by_name, entry->name, entry);
  g_ptr_array_add (directory->entries, entry);
}

static gboolean
has_tool (gpointer name, gpointer entry, gpointer data)
{
  return ((Entry *) entry)->tool != nullptr;
}

static void
list_directory (CribDefinitionDirectory *directory)
{
  g_autoptr (GHashTable) previous = directory->by_name;
  g_autofree struct dirent **dirents = nullptr;

  stop_watch (directory);
  directory->by_name = g_hash_table_new_similar (previous);
  g_ptr_array_set_size (directory->entries, 0);
  g_ptr_array_set_size (directory->warnings, 0);

  int count = scandir (directory->path, &dirents, is_definition, compare_dirents);
  if (count < 0 && errno != ENOENT && (errno != ENOTDIR || directory->snapshot.inode != 0))
    {
      g_ptr_array_add (directory->warnings, g_strdup_printf ("%s: the directory cannot be read: %s",
                                                             directory->path, g_strerror (errno)));
      directory->snapshot.is_stable = false;
    }
  for (int i = 0; i < count; i++)
    {
      add_entry (directory, dirents[i]->d_name, previous);
      g_free (dirents[i]);
    }
  directory->has_removed_tool |= g_hash_table_find (previous, has_tool, nullptr) != nullptr;
}

bool
crib_definition_directory_scan (CribDefinitionDirectory *directory)
{
  if (crib_stat_snapshot_refresh (&directory->snapshot, AT_FDCWD, directory->path))
    list_directory (directory);
  return directory->entries->len > 0;
}

void
crib_definition_directory_inherit_ask (CribDefinitionDirectory *directory,
                                       CribDefinitionDirectory *parent)
{
  g_assert (parent != directory);

  directory->ask_parent = parent;
}

static bool
requires_ask (CribDefinitionDirectory *directory, const char *name)
{
  const Entry *entry =
    directory != nullptr ? g_hash_table_lookup (directory->by_name, name) : nullptr;
  const CribTool *tool = entry != nullptr ? entry->tool : nullptr;

  return tool != nullptr && (tool->ask || ((const CribDefinition *) tool->data)->error != nullptr);
}

static bool
load_entry (CribDefinitionDirectory *directory, Entry *entry, int directory_fd)
{
  bool inherits_ask = requires_ask (directory->ask_parent, entry->name);
  bool changed = crib_cached_file_refresh (&entry->file, directory_fd);
  bool exists = entry->file.text != nullptr || entry->file.error_message != nullptr;

  if (!changed && exists == (entry->tool != nullptr) && inherits_ask == entry->inherits_ask)
    return false;
  entry->inherits_ask = inherits_ask;
  g_clear_pointer (&entry->tool, crib_tool_unref);
  if (exists)
    {
      entry->tool = crib_definition_read (entry->name, &entry->file);
      entry->tool->ask |= inherits_ask;
    }
  return true;
}

static bool
load_entries (CribDefinitionDirectory *directory, const GPtrArray *entries)
{
  int directory_fd = entries->len > 0 ? open (directory->path, O_PATH | O_CLOEXEC) : -1;
  bool changed = false;

  for (guint i = 0; i < entries->len; i++)
    changed |=
      load_entry (directory, entries->pdata[i], directory_fd >= 0 ? directory_fd : AT_FDCWD);
  if (directory_fd >= 0)
    close (directory_fd);
  return changed;
}

/* Each file is loaded after its watch is added, so that no change falls between the two. */
static bool
load_and_watch_entries (CribDefinitionDirectory *directory)
{
  bool changed = false;

  for (guint i = 0; i < directory->entries->len; i++)
    {
      Entry *entry = directory->entries->pdata[i];
      bool is_watched = crib_file_watch_add (directory->watch, entry->file.path);

      changed |= load_entry (directory, entry, AT_FDCWD);
      if (!is_watched || entry->file.text == nullptr)
        g_ptr_array_add (directory->polled_entries, entry);
    }
  return changed;
}

static bool
load_changed_entries (CribDefinitionDirectory *directory)
{
  guint64 parent_generation =
    directory->ask_parent != nullptr ? directory->ask_parent->generation : 0;
  bool has_parent_changed = parent_generation != directory->parent_generation;

  directory->parent_generation = parent_generation;
  if (directory->watch != nullptr && !has_parent_changed
      && !crib_file_watch_has_changes (directory->watch))
    return load_entries (directory, directory->polled_entries);
  stop_watch (directory);
  if (directory->entries->len >= MIN_WATCHED_FILES && --directory->loads_until_watch == 0)
    {
      directory->watch = crib_file_watch_new (directory->path, directory->entries->len);
      directory->watch_interval *= 2;
      directory->loads_until_watch = directory->watch_interval;
    }
  return directory->watch != nullptr ? load_and_watch_entries (directory)
                                     : load_entries (directory, directory->entries);
}

static bool
unload_entries (CribDefinitionDirectory *directory)
{
  bool changed = false;

  stop_watch (directory);
  for (guint i = 0; i < directory->entries->len; i++)
    {
      Entry *entry = directory->entries->pdata[i];

      changed |= entry->tool != nullptr;
      g_clear_pointer (&entry->tool, crib_tool_unref);
    }
  return changed;
}

bool
crib_definition_directory_load (CribDefinitionDirectory *directory, bool is_trusted)
{
  bool changed = is_trusted ? load_changed_entries (directory) : unload_entries (directory);

  if (!changed && !directory->has_removed_tool)
    return false;
  directory->has_removed_tool = false;
  directory->generation++;
  directory->loads_until_watch = directory->watch_interval = MIN_WATCH_INTERVAL;
  return true;
}

const char *
crib_definition_directory_get_path (CribDefinitionDirectory *directory)
{
  return directory->path;
}

guint
crib_definition_directory_get_size (CribDefinitionDirectory *directory)
{
  return directory->entries->len;
}

const char *
crib_definition_directory_get_name (CribDefinitionDirectory *directory, guint index)
{
  return ((Entry *) directory->entries->pdata[index])->name;
}

CribTool *
crib_definition_directory_get_tool (CribDefinitionDirectory *directory, guint index)
{
  return ((Entry *) directory->entries->pdata[index])->tool;
}

bool
crib_definition_directory_has (CribDefinitionDirectory *directory, const char *name)
{
  return g_hash_table_contains (directory->by_name, name);
}

char *
crib_definition_directory_find_misnamed (CribDefinitionDirectory *directory, const char *name)
{
  g_autofree char *valid_name = crib_identifier_from_name (name);
  g_autoptr (GDir) dir = g_dir_open (directory->path, 0, nullptr);

  for (const char *file; dir != nullptr && (file = g_dir_read_name (dir)) != nullptr;)
    {
      const char *suffix = strrchr (file, '.');

      if (suffix == nullptr || g_ascii_strcasecmp (suffix, CRIB_DEFINITION_SUFFIX) != 0)
        continue;

      g_autofree char *stem = g_strndup (file, (gsize) (suffix - file));
      g_autofree char *candidate = crib_identifier_from_name (stem);
      if (g_str_equal (candidate, valid_name)
          && !(g_str_equal (stem, valid_name) && g_str_equal (suffix, CRIB_DEFINITION_SUFFIX)))
        return g_build_filename (directory->path, file, nullptr);
    }
  return nullptr;
}

const GPtrArray *
crib_definition_directory_get_warnings (CribDefinitionDirectory *directory)
{
  return directory->warnings;
}

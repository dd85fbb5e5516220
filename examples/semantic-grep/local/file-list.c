#include "file-list.h"

#include "../credentials.h"
#include "base/utf8.h"
#include "common/subprocess.h"
#include "common/tool.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdlib.h>

constexpr off_t MAX_FILE_BYTES = 512 << 10;

/* Upper bounds on the granularity of timestamps with and without a fractional part. */
constexpr gint64 FINE_TIMESTAMP_US = 20 * G_TIME_SPAN_MILLISECOND;
constexpr gint64 COARSE_TIMESTAMP_US = 2 * G_TIME_SPAN_SECOND;

/* core.fsmonitor would run a program that the repository names. Quoting keeps the output ASCII. */
#define LIST_ARGUMENTS                                                                             \
  "-c", "core.fsmonitor=false", "-c", "core.quotePath=true", "ls-files", "--cached", "--others",   \
    "--deduplicate", "--exclude-standard"

static StoreKey
compute_file_key (const char *path, const struct stat *status)
{
  const gint64 fields[] = { (gint64) store_compute_key (crib_span (path)),
                            status->st_size,
                            status->st_mtim.tv_sec,
                            status->st_mtim.tv_nsec,
                            status->st_ctim.tv_sec,
                            status->st_ctim.tv_nsec };

  return store_compute_key ((CribSpan){ (const char *) fields, sizeof fields });
}

static SourceFile *
create_source_file (const char *path, const struct stat *status)
{
  SourceFile *file = g_malloc (sizeof (SourceFile) + strlen (path) + 1);
  gint64 age_us =
    g_get_real_time () - (status->st_ctim.tv_sec * G_USEC_PER_SEC + status->st_ctim.tv_nsec / 1000);

  file->key = compute_file_key (path, status);
  file->is_racy =
    ABS (age_us) < (status->st_ctim.tv_nsec != 0 ? FINE_TIMESTAMP_US : COARSE_TIMESTAMP_US);
  memcpy (file->path, path, strlen (path) + 1);
  return file;
}

/* Whether the parent directory of @path is canonical. Git still lists the tracked files of a
 * directory that was replaced with a symbolic link. @cached_directory is the last one that passed.
 */
static bool
has_canonical_parent (const char *path, char **cached_directory)
{
  g_autofree char *directory = g_path_get_dirname (path);

  if (g_strcmp0 (directory, *cached_directory) == 0)
    return true;

  g_autofree char *real_path = realpath (directory, nullptr);
  if (g_strcmp0 (directory, real_path) != 0)
    return false;
  g_free (*cached_directory);
  *cached_directory = g_steal_pointer (&directory);
  return true;
}

/* Adds the files in @listing, the output of `git ls-files` in the subdirectory @prefix of @root. */
static void
add_listed_files (GPtrArray *files, const char *root, const char *prefix, char *listing)
{
  g_autofree char *cached_directory = nullptr;

  for (char *line; (line = strsep (&listing, "\n")) != nullptr && line[0] != '\0';)
    {
      bool is_quoted = line[0] == '"';

      line[strlen (line) - is_quoted] = '\0';

      g_autofree char *name = g_strcompress (line + is_quoted);
      g_autofree char *path = g_build_filename (prefix, name, nullptr);
      g_autofree char *absolute_path = g_canonicalize_filename (path, root);
      struct stat status;

      if (!has_canonical_parent (absolute_path, &cached_directory)
          || lstat (absolute_path, &status) != 0)
        continue;
      if (S_ISREG (status.st_mode) && status.st_size <= MAX_FILE_BYTES
          && !is_credential_path (path))
        g_ptr_array_add (files, create_source_file (path, &status));
      else if (S_ISDIR (status.st_mode))
        {
          /* A submodule or nested repository. --git-dir makes Git fail if it is not checked out. */
          g_autofree char *nested_listing =
            run_git (absolute_path, nullptr, "--git-dir=.git", LIST_ARGUMENTS, nullptr);

          add_listed_files (files, root, path, nested_listing);
        }
    }
}

/* Lists @root as the work tree of an empty repository, so that its .gitignore files apply. */
static char *
list_unversioned_directory (const char *root, GError **error)
{
  g_autofree char *git_directory = tool_dup_data_path ("semantic-grep/empty.git");

  return run_git (root, error, "--git-dir", git_directory, "--work-tree=.", LIST_ARGUMENTS,
                  "--exclude=.*", "--exclude=node_modules/", "--exclude=venv/", "--exclude=target/",
                  nullptr);
}

GPtrArray *
list_source_files (const char *root, GError **error)
{
  g_autofree char *git_path = g_build_filename (root, ".git", nullptr);
  bool is_repository = g_file_test (git_path, G_FILE_TEST_EXISTS);
  g_autofree char *listing =
    run_git (root, is_repository ? error : nullptr, LIST_ARGUMENTS, nullptr);

  /* @root may be outside any repository, or be ignored by the one that contains it. */
  if (!is_repository && (listing == nullptr || listing[0] == '\0'))
    {
      g_free (listing);
      listing = list_unversioned_directory (root, error);
    }
  if (listing == nullptr)
    return nullptr;

  GPtrArray *files = g_ptr_array_new_with_free_func (g_free);
  g_autofree char *real_root = realpath (root, nullptr);
  add_listed_files (files, real_root ?: root, "", listing);
  return files;
}

/* Converts CRLF and CR to LF, in place. */
static char *
normalize_line_endings (char *text)
{
  char *output = strchrnul (text, '\r');

  for (const char *input = output; *input != '\0'; input++)
    if (*input != '\r')
      *output++ = *input;
    else if (input[1] != '\n')
      *output++ = '\n';
  *output = '\0';
  return text;
}

char *
source_file_read_text (const SourceFile *file, const char *root)
{
  g_autofree char *path = g_build_filename (root, file->path, nullptr);
  g_autofree char *content = nullptr;
  gsize length;
  struct stat status;

  if (lstat (path, &status) != 0 || compute_file_key (file->path, &status) != file->key
      || !g_file_get_contents (path, &content, &length, nullptr))
    return nullptr;
  if (strlen (content) < length || contains_private_key (crib_span (content)))
    return g_strdup ("");
  return normalize_line_endings (
    g_utf8_make_valid (crib_utf8_skip_bom (crib_span (content)).data, -1));
}

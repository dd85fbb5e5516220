/* file-list.h: lists and reads the files of a project that Git does not ignore. */
#pragma once

#include "store.h"

typedef struct
{
  StoreKey key; /* a hash of the path and the stat() result, so it changes with the content */
  bool is_racy; /* modified so recently that another write could leave `key` unchanged */
  char path[];  /* relative to the project root */
} SourceFile;

/* Returns an array of SourceFile: the regular files under @root that are within the size limit and
 * not named like credentials.
 */
[[nodiscard]] GPtrArray *list_source_files (const char *root, GError **error);

/* Returns the content of @file as valid UTF-8 with LF line endings, which is empty for a binary
 * file or one with a private key. Returns nullptr if @file is unreadable or has changed since it
 * was listed.
 */
[[nodiscard]] char *source_file_read_text (const SourceFile *file, const char *root);

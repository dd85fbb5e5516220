/* config.h: settings in pi-semantic-grep's format. The project's file overrides the user's, which
 * overrides the defaults.
 */
#pragma once

#include "base/json.h"

/* All pointers are borrowed from `json`. */
typedef struct
{
  json_object *json;
  bool has_user_file;

  const char *url, *model;
  const char *key, *query_prefix; /* may be empty */
  json_object *extra_body;        /* may be nullptr */
  gint64 dimensions;              /* 0 for the model's default */

  gint64 default_top_k, max_top_k;

  bool requires_marker;
  json_object *markers, *denied_paths, *denied_names; /* arrays */
} Config;

/* Loads the defaults and the user's file, if it exists. */
[[nodiscard]] Config *config_load (GError **error);

/* Merges the file of the project at @root into @config, if it exists. That file is untrusted, so if
 * it changes the URL, the user's key is cleared.
 */
[[nodiscard]] bool config_merge_project (Config *config, const char *root, GError **error);

void config_free (Config *config);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Config, config_free)

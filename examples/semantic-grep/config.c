#include "config.h"

#include "common/input.h"
#include "common/tool.h"

#define FILE_NAME "semantic-grep.json"

/* Merges objects recursively. Any other value in @layer replaces the one in @base. */
static void
merge_objects (json_object *base, json_object *layer)
{
  json_object_object_foreach (layer, name, value)
    {
      json_object *base_member = crib_json_get (base, name, json_type_object);

      if (base_member != nullptr && json_object_is_type (value, json_type_object))
        merge_objects (base_member, value);
      else
        json_object_object_add (base, name, json_object_get (value));
    }
}

static bool
bind_settings (Config *config, GError **error)
{
  json_object *embeddings = nullptr, *search = nullptr, *safety = nullptr;
  const InputField sections[] = {
    { "embeddings", .object = &embeddings, .required = true },
    { "search", .object = &search, .required = true },
    { "safety", .object = &safety, .required = true },
    { nullptr },
  };
  const InputField embeddings_fields[] = {
    { "url", .text = &config->url, .required = true },
    { "model", .text = &config->model, .required = true },
    { "apiKey", .text = &config->key, .may_be_empty = true },
    { "queryExtraBody", .object = &config->extra_body },
    { "dimensions", .integer = &config->dimensions, .minimum = 0, .maximum = G_MAXINT },
    { nullptr },
  };
  const InputField search_fields[] = {
    { "defaultTopK", .integer = &config->default_top_k, .minimum = 1, .maximum = G_MAXINT,
      .required = true },
    { "maxTopK", .integer = &config->max_top_k, .minimum = 1, .maximum = G_MAXINT,
      .required = true },
    { nullptr },
  };
  const InputField safety_fields[] = {
    { "requireProjectMarker", .boolean = &config->requires_marker, .required = true },
    { "projectMarkers", .array = &config->markers },
    { "denyRootPaths", .array = &config->denied_paths },
    { "denyRootBasenames", .array = &config->denied_names },
    { nullptr },
  };

  *config = (Config){ config->json, config->has_user_file, .key = "" };
  if (!input_bind_known (config->json, sections, error))
    return false;

  /* Read without trimming, because a trailing space is significant. */
  const char *prefix = crib_json_get_string (embeddings, "queryPrefix");
  config->query_prefix = prefix != nullptr ? prefix : "";
  return input_bind_known (embeddings, embeddings_fields, error)
         && input_bind_known (search, search_fields, error)
         && input_bind_known (safety, safety_fields, error);
}

static bool
merge_file (Config *config, const char *path, GError **error)
{
  g_autoptr (json_object) layer = crib_json_load (path, error);

  if (layer == nullptr)
    return false;
  if (!json_object_is_type (layer, json_type_object))
    return crib_set_error_invalid (error, "%s must contain a JSON object", path);
  merge_objects (config->json, layer);
  if (bind_settings (config, error))
    return true;
  g_prefix_error (error, "%s: ", path);
  return false;
}

Config *
config_load (GError **error)
{
  g_autofree char *defaults = tool_dup_data_path ("semantic-grep/defaults.json");
  g_autofree char *path = tool_dup_agent_path (FILE_NAME);
  g_autoptr (Config) config = g_new0 (Config, 1);

  config->has_user_file = g_file_test (path, G_FILE_TEST_EXISTS);
  if ((config->json = crib_json_load (defaults, error)) == nullptr)
    return nullptr;

  bool is_valid =
    config->has_user_file ? merge_file (config, path, error) : bind_settings (config, error);
  return is_valid ? g_steal_pointer (&config) : nullptr;
}

bool
config_merge_project (Config *config, const char *root, GError **error)
{
  g_autofree char *path = g_build_filename (root, ".pi", FILE_NAME, nullptr);

  if (!g_file_test (path, G_FILE_TEST_IS_REGULAR))
    return true;

  g_autofree char *user_url = g_strdup (config->url);
  g_autofree char *user_key = g_strdup (config->key);

  if (!merge_file (config, path, error))
    return false;
  if (!g_str_equal (config->url, user_url) && g_str_equal (config->key, user_key))
    config->key = "";
  return true;
}

void
config_free (Config *config)
{
  json_object_put (config->json);
  g_free (config);
}

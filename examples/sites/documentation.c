#include "documentation.h"

#include "backend.h"
#include "common/text-utils.h"
#include "common/tool.h"
#include "operations.h"

constexpr gsize MAX_BYTES = 16000;

/* site.open runs locally, so the backend has no schema for it. */
static constexpr char OPEN_SCHEMA[] =
  "{\"type\": \"object\", \"required\": [\"project_id\", \"project_dir\"], \"properties\": "
  "{\"project_id\": {\"type\": \"string\"}, \"project_dir\": {\"type\": \"string\"}}}";

static json_object *
fetch_schema (const Operation *operation, Secrets *secrets, GError **error)
{
  if (operation_matches (operation, "site", "open"))
    return crib_json_parse (crib_span (OPEN_SCHEMA), error);

  g_autoptr (json_object) error_fields = json_object_new_object ();
  g_autoptr (Backend) backend = backend_open (secrets, error_fields, error);

  if (backend == nullptr)
    return nullptr;
  if (!operation_matches (operation, "deployment", "deploy"))
    return json_object_get (backend_get_schema (backend, operation->tool, error));

  /* An account may have only one of the two deployment tools; the other's schema is null. */
  json_object *schemas = json_object_new_object ();
  json_object_object_add (
    schemas, "private",
    json_object_get (backend_get_schema (backend, OPERATION_PRIVATE_DEPLOY, nullptr)));
  json_object_object_add (schemas, "shared",
                          json_object_get (backend_get_schema (backend, operation->tool, nullptr)));
  return schemas;
}

static void
append_schema (GString *output, const Operation *operation, Secrets *secrets)
{
  g_autoptr (GError) error = nullptr;
  g_autoptr (json_object) schema = fetch_schema (operation, secrets, &error);
  g_autofree char *text = secrets_dup_redacted_text (
    secrets, schema != nullptr ? crib_json_print_pretty (schema) : error->message);

  g_string_append_printf (output, "\n\n## Current backend schema for %s.%s\n\n",
                          operation->resource, operation->action);
  if (schema != nullptr)
    g_string_append_printf (output, "```json\n%s\n```", text);
  else
    g_string_append_printf (output, "Not available: %s.", text);
}

/* Returns a static string, so that the input @topic is never used in a path. */
static const char *
get_page_name (const char *topic)
{
  static const char *const names[] = { "workflow", "building", "domains", "schedules" };

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    if (g_str_equal (topic, names[i]))
      return names[i];
  return operation_get_topic (topic);
}

bool
documentation_append (GString *output, const char *topic, Secrets *secrets, GError **error)
{
  g_autofree char *unquoted = text_normalize (g_strdelimit (g_strdup (topic), "\"'", ' '));
  g_auto (GStrv) parts = g_strsplit (*unquoted != '\0' ? unquoted : "index", ".", 2);
  const Operation *operation = parts[1] != nullptr ? operation_find (parts[0], parts[1]) : nullptr;
  const char *page =
    parts[1] == nullptr || operation != nullptr ? get_page_name (parts[0]) : "index";
  g_autofree char *name = g_strdup_printf ("sites/docs/%s.md", page);
  g_autofree char *path = tool_dup_data_path (name);
  g_autofree char *text = text_load_file (path, error);

  if (text == nullptr)
    return false;
  g_string_append (output, text);
  if (operation != nullptr)
    append_schema (output, operation, secrets);
  text_truncate (output, MAX_BYTES - 1, "\n\n… The page is truncated.");
  return true;
}

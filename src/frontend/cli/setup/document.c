#include "frontend/cli/setup/document.h"

#include "base/error.h"
#include "base/json-comments.h"
#include "base/utf8.h"
#include "config/cached-file.h"
#include "config/edit.h"
#include "config/toml.h"

#include <fcntl.h>
#include <stdlib.h>

GBytes *
crib_document_read (const char *path, GError **error)
{
  g_auto (CribCachedFile) file = { g_strdup (path) };

  crib_cached_file_refresh (&file, AT_FDCWD);
  if (file.error_message != nullptr)
    crib_set_error_failed (error, "%s", file.error_message);
  return g_steal_pointer (&file.text);
}

static GString *
dup_json_tokens (CribDocument document, CribSpan text)
{
  text = crib_utf8_skip_bom (text);

  GString *tokens = g_string_new_len (text.data, (gssize) text.length);
  if (document.syntax == CRIB_SYNTAX_JSON_WITH_COMMENTS)
    crib_json_blank_comments (tokens);
  return tokens;
}

static bool
is_blank (const GString *text)
{
  return strspn (text->str, " \t\r\n") == text->len;
}

json_object *
crib_document_parse (CribDocument document, CribSpan text, GError **error)
{
  if (text.data == nullptr)
    text = crib_span ("");
  if (memchr (text.data, '\0', text.length) != nullptr)
    {
      crib_set_error_invalid (error, "%s: it is UTF-16 or binary. Save it as UTF-8", document.path);
      return nullptr;
    }
  if (document.syntax == CRIB_SYNTAX_TOML)
    return crib_toml_parse (text, document.path, error);

  g_autoptr (GString) tokens = dup_json_tokens (document, text);
  if (is_blank (tokens))
    return json_object_new_object ();

  g_autoptr (json_object) root = crib_json_parse (crib_span_from_gstring (tokens), error);
  if (json_object_is_type (root, json_type_object))
    return g_steal_pointer (&root);
  if (root != nullptr)
    crib_set_error_invalid (error, "it must contain a JSON object");
  g_prefix_error (error, "%s: ", document.path);
  return nullptr;
}

json_object *
crib_document_load (CribDocument document, GError **error)
{
  GError *read_error = nullptr;
  g_autoptr (GBytes) text = crib_document_read (document.path, &read_error);

  if (read_error == nullptr)
    return crib_document_parse (document, crib_span_from_bytes (text), error);
  g_propagate_error (error, read_error);
  return nullptr;
}

bool
crib_document_edit (CribDocument document,
                    GString *text,
                    GStrv key,
                    json_object *value,
                    GError **error)
{
  const CribTomlChange change = { (const char *const *) key, value };

  if (document.syntax == CRIB_SYNTAX_TOML)
    return crib_toml_edit (text, document.path, &change, error);

  g_autoptr (GString) tokens = dup_json_tokens (document, crib_span_from_gstring (text));
  if (is_blank (tokens))
    g_string_append (text,
                     tokens->len > 0 && !g_str_has_suffix (text->str, "\n") ? "\n{}\n" : "{}\n");
  return crib_json_edit (text, document.path, &change, error);
}

static GString *
copy_text (CribSpan old, gpointer text, GError **error)
{
  return g_string_new (text);
}

bool
crib_document_write (const char *path, const char *text, GError **error)
{
  return crib_file_rewrite (path, copy_text, (gpointer) text, error);
}

bool
crib_document_is_same_file (const char *path, const char *other_path)
{
  if (g_str_equal (path, other_path))
    return true;

  g_autofree char *real = realpath (path, nullptr), *other_real = realpath (other_path, nullptr);
  return real != nullptr && g_strcmp0 (real, other_real) == 0;
}

json_object *
crib_document_find (json_object *root, GStrv key)
{
  for (; *key != nullptr; key++)
    root = json_object_object_get (root, *key);
  return root;
}

GStrv
crib_document_extend_key (GStrv key, const char *name)
{
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();

  g_strv_builder_addv (builder, (const char **) key);
  g_strv_builder_add (builder, name);
  return g_strv_builder_end (builder);
}

json_object *
crib_document_copy (json_object *value, json_type type)
{
  json_object *copy =
    type == json_type_array ? json_object_new_array () : json_object_new_object ();

  if (!json_object_is_type (value, type))
    return copy;
  if (type == json_type_array)
    for (gsize i = 0; i < json_object_array_length (value); i++)
      json_object_array_add (copy, json_object_get (json_object_array_get_idx (value, i)));
  else
    {
      json_object_object_foreach (value, name, member)
        json_object_object_add (copy, name, json_object_get (member));
    }
  return copy;
}

GStrv
crib_document_list_names (json_object *value)
{
  g_autoptr (GStrvBuilder) names = g_strv_builder_new ();

  if (json_object_is_type (value, json_type_object))
    for (struct lh_entry *member = lh_table_head (json_object_get_object (value));
         member != nullptr; member = lh_entry_next (member))
      g_strv_builder_add (names, lh_entry_k (member));
  return g_strv_builder_end (names);
}

const char *
crib_document_get_element (json_object *array, gsize index)
{
  return json_object_get_string (json_object_array_get_idx (array, index)) ?: "";
}

bool
crib_document_contains_string (json_object *array, const char *text)
{
  for (gsize i = 0; i < crib_json_get_array_length (array); i++)
    if (g_str_equal (crib_document_get_element (array, i), text))
      return true;
  return false;
}

void
crib_document_add_string (json_object *array, const char *text)
{
  if (!crib_document_contains_string (array, text))
    json_object_array_add (array, json_object_new_string (text));
}

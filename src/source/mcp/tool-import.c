#include "source/mcp/tool-import.h"

#include "base/json-span.h"
#include "base/redact.h"
#include "base/utf8.h"
#include "mcp/protocol/header.h"

constexpr gsize MAX_NAME_LENGTH = 64; /* the limit of model providers */
constexpr int HASH_LENGTH = 8;
constexpr int MAX_STEM_LENGTH = MAX_NAME_LENGTH - HASH_LENGTH - 1;

enum
{
  NAME,
  TITLE,
  DESCRIPTION,
  ANNOTATIONS,
  INPUT_SCHEMA,
  OUTPUT_SCHEMA,
  MEMBER_COUNT
};

static char *
dup_description (const CribServerConfig *config, const char *original_name, const CribSpan *members)
{
  const CribSpan candidates[] = { members[DESCRIPTION], members[TITLE],
                                  crib_json_span_get_member (members[ANNOTATIONS], "title") };

  for (gsize i = 0; i < G_N_ELEMENTS (candidates); i++)
    {
      g_autofree char *text = crib_json_span_dup_string (candidates[i]);

      if (text != nullptr && g_strstrip (text)[0] != '\0')
        return g_steal_pointer (&text);
    }
  return g_strdup_printf ("MCP tool %s from server %s", original_name,
                          crib_server_config_get_name (config));
}

static char *
dup_schema (CribSpan json)
{
  return crib_json_span_get_type (json) == CRIB_JSON_OBJECT ? crib_span_dup (json) : nullptr;
}

/* Like Pi, replaces each UTF-16 code unit that is not an ASCII letter or digit with `_`. */
static char *
dup_plain_name (const CribServerConfig *config, const char *original_name)
{
  GString *name = g_string_append (g_string_new (crib_server_config_get_group (config)), "__");

  for (const char *cursor = original_name; *cursor != '\0'; cursor = g_utf8_next_char (cursor))
    if (g_ascii_isalnum (*cursor))
      g_string_append_c (name, *cursor);
    else
      g_string_append (name, g_utf8_get_char (cursor) > 0xFFFF ? "__" : "_");
  return g_string_free (name, false);
}

/* Returns the tool under its plain name, or nullptr if @definition has no name. */
static CribTool *
parse_tool (const CribServerConfig *config, CribSpan definition)
{
  static const char *const names[] = { "name",        "title",        "description", "annotations",
                                       "inputSchema", "outputSchema", nullptr };
  CribSpan members[MEMBER_COUNT];

  crib_json_span_get_members (definition, names, members);

  char *original_name = crib_json_span_dup_string (members[NAME]);
  if (original_name == nullptr)
    return nullptr;

  g_autofree char *name = dup_plain_name (config, original_name);
  CribTool *tool = crib_tool_new (name);

  tool->returns_mcp_result = true;
  tool->ask = crib_server_config_requires_approval (config, original_name, members[ANNOTATIONS]);
  tool->is_search_only = crib_server_config_defers_tool (config, original_name);
  tool->coercion = CRIB_COERCION_QUOTED;
  tool->original_name = original_name;
  tool->group = g_strdup (crib_server_config_get_group (config));
  tool->group_description = g_strdup (crib_server_config_get_description (config));
  tool->description = dup_description (config, original_name, members);
  tool->parameters = dup_schema (members[INPUT_SCHEMA]);
  tool->output_schema = dup_schema (members[OUTPUT_SCHEMA]);
  tool->definition = crib_span_dup (definition);
  return tool;
}

/* The hash covers only the server's and the tool's name, so other tools do not affect it. It is
 * hashed again only if the result collides with another tool's name.
 */
static void
append_name_hash (const CribServerConfig *config, CribTool *tool, GHashTable *name_counts)
{
  g_autoptr (GString) hash_input =
    g_string_append_c (g_string_new (crib_server_config_get_name (config)), '\0');
  g_autofree char *plain_name = g_steal_pointer (&tool->name);

  g_string_append (hash_input, tool->original_name);
  do
    {
      g_autofree char *hash = g_compute_checksum_for_data (
        G_CHECKSUM_SHA256, (const guchar *) hash_input->str, hash_input->len);

      g_free (tool->name);
      tool->name = g_strdup_printf ("%.*s_%.*s", MAX_STEM_LENGTH, plain_name, HASH_LENGTH, hash);
      g_string_assign (hash_input, hash);
    }
  while (g_hash_table_contains (name_counts, tool->name));
  g_hash_table_insert (name_counts, g_strdup (tool->name), nullptr);
}

/* MCP Apps: a tool whose `visibility` lacks "model" is for the server's own user interface. */
static bool
is_visible_to_model (const CribTool *tool)
{
  CribSpan meta = crib_json_span_get_member (crib_span (tool->definition), "_meta");
  CribSpan visibility =
    crib_json_span_get_member (crib_json_span_get_member (meta, "ui"), "visibility");
  CribJsonSpanIter iter = crib_json_span_iterate (visibility);

  for (CribSpan audience; crib_json_span_next (&iter, nullptr, &audience);)
    if (crib_json_span_equals_string (audience, "model"))
      return true;
  return crib_json_span_get_type (visibility) != CRIB_JSON_ARRAY;
}

static bool
is_usable (const CribServerConfig *config, const CribTool *tool, GString *warnings)
{
  g_autoptr (GError) error = nullptr;

  if (crib_server_config_hides_tool (config, tool->original_name) || !is_visible_to_model (tool))
    return false;
  if (crib_server_config_get_endpoint (config)->url == nullptr)
    return true;

  g_autoptr (GHashTable) headers =
    crib_mcp_header_get_params (crib_span (tool->parameters), CRIB_SPAN_NONE, &error);
  if (headers == nullptr)
    g_string_append_printf (warnings, " The tool %s is omitted: %s.", tool->name, error->message);
  return headers != nullptr;
}

GHashTable *
crib_mcp_tools_new (const CribServerConfig *config,
                    CribSpan listed,
                    GRefString *instructions,
                    GHashTable *previous,
                    GString *warnings)
{
  GHashTable *tools =
    g_hash_table_new_full (g_str_hash, g_str_equal, nullptr, (GDestroyNotify) crib_tool_unref);
  g_autoptr (GHashTable) name_counts =
    g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr);
  g_autoptr (GPtrArray) all_tools = crib_tool_array_new ();
  CribJsonSpanIter iter = crib_json_span_iterate (listed);

  /* Count hidden tools too, so that hiding one does not rename another. */
  for (CribSpan definition; crib_json_span_next (&iter, nullptr, &definition);)
    {
      CribTool *tool = parse_tool (config, definition);

      if (tool == nullptr)
        continue;
      g_ptr_array_add (all_tools, tool);
      if (instructions != nullptr)
        tool->group_instructions = g_ref_string_acquire (instructions);

      guint count = GPOINTER_TO_UINT (g_hash_table_lookup (name_counts, tool->name));
      g_hash_table_insert (name_counts, g_strdup (tool->name), GUINT_TO_POINTER (count + 1));
    }

  for (guint i = 0; i < all_tools->len; i++)
    {
      CribTool *tool = all_tools->pdata[i];

      if (strlen (tool->name) > MAX_NAME_LENGTH
          || crib_server_config_is_ambiguous (config, tool->name)
          || GPOINTER_TO_UINT (g_hash_table_lookup (name_counts, tool->name)) != 1)
        append_name_hash (config, tool, name_counts);
      if (!is_usable (config, tool, warnings))
        continue;

      CribTool *old = g_hash_table_lookup (previous, tool->name);
      if (old != nullptr && old->group_instructions == instructions
          && g_str_equal (old->definition, tool->definition))
        tool = old;
      g_hash_table_insert (tools, tool->name, crib_tool_ref (tool));
    }
  return tools;
}

GBytes *
crib_mcp_tools_redact_listing (CribSpan listed, const CribRedactor *redactor)
{
  GString *out = crib_json_new_array ();
  CribJsonSpanIter tools = crib_json_span_iterate (listed);
  g_autoptr (GString) redacted = g_string_new (nullptr);

  for (CribSpan definition; crib_json_span_next (&tools, nullptr, &definition);)
    {
      CribJsonSpanIter members = crib_json_span_iterate (definition);

      crib_json_begin_object (out, nullptr);
      for (CribSpan key, value; members.is_object && crib_json_span_next (&members, &key, &value);)
        {
          if (!crib_json_span_equals_string (key, "name"))
            {
              crib_redact_append_json (g_string_truncate (redacted, 0), redactor, value,
                                       CRIB_SECRET_LIKELY);
              value = crib_span_from_gstring (redacted);
            }
          crib_json_copy_member (out, key, value);
        }
      crib_json_end_object (out);
    }

  g_autoptr (GBytes) json = g_string_free_to_bytes (crib_json_end_array (out));
  return crib_utf8_make_valid (json);
}

bool
crib_mcp_tools_may_include (const CribServerConfig *config, const char *name)
{
  g_autofree char *prefix = dup_plain_name (config, "");
  gsize group_length = strlen (crib_server_config_get_group (config));

  /* A hash can replace the end of a long prefix. */
  return g_str_has_prefix (name, prefix)
         || (strlen (name) == MAX_NAME_LENGTH && strlen (prefix) > MAX_STEM_LENGTH
             && strncmp (name, prefix, MIN (group_length, MAX_STEM_LENGTH)) == 0);
}

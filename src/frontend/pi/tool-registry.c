#include "frontend/pi/tool-registry.h"

#include "base/json-span.h"
#include "catalog/identifier.h"
#include "frontend/pi/schema-compatibility.h"

struct CribPiToolRegistry
{
  GPtrArray *entries;
  GHashTable *by_name;       /* borrows keys and values */
  GHashTable *by_identifier; /* owns the keys */
};

enum
{
  NAME,
  DESCRIPTION,
  EXPOSURE,
  NAMESPACE,
  NAMESPACE_DESCRIPTION,
  NAMESPACE_INSTRUCTIONS,
  GUIDELINES,
  PARAMETERS,
  OUTPUT_SCHEMA,
  N_FIELDS
};

static const char *const field_names[] = {
  "name",       "description",          "exposure",
  "namespace",  "namespaceDescription", "namespaceInstructions",
  "guidelines", "parameters",           "outputSchema",
  nullptr,
};

static void
free_entry (gpointer data)
{
  CribPiTool *entry = data;

  g_clear_pointer (&entry->tool, crib_tool_unref);
  g_free (entry->guidelines);
  g_free (entry->name);
  g_free (entry);
}

CribPiToolRegistry *
crib_pi_tool_registry_new (void)
{
  CribPiToolRegistry *registry = g_new0 (CribPiToolRegistry, 1);

  registry->entries = g_ptr_array_new_with_free_func (free_entry);
  registry->by_name = g_hash_table_new (g_str_hash, g_str_equal);
  registry->by_identifier = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr);
  return registry;
}

void
crib_pi_tool_registry_free (CribPiToolRegistry *registry)
{
  g_hash_table_unref (registry->by_identifier);
  g_hash_table_unref (registry->by_name);
  g_ptr_array_unref (registry->entries);
  g_free (registry);
}

GPtrArray *
crib_pi_tool_registry_get_entries (CribPiToolRegistry *registry)
{
  return registry->entries;
}

CribPiTool *
crib_pi_tool_registry_get (CribPiToolRegistry *registry, const char *name)
{
  CribPiTool *entry = g_hash_table_lookup (registry->by_name, name);

  if (entry == nullptr)
    {
      entry = g_new0 (CribPiTool, 1);
      entry->name = g_strdup (name);
      g_ptr_array_add (registry->entries, entry);
      g_hash_table_insert (registry->by_name, entry->name, entry);
    }
  return entry;
}

CribPiTool *
crib_pi_tool_registry_find (CribPiToolRegistry *registry, const char *identifier)
{
  return g_hash_table_lookup (registry->by_identifier, identifier);
}

/* An entry's identifier never changes. `a-b` becomes `a_b_2` if there is also an `a_b`. */
static const char *
assign_identifier (CribPiToolRegistry *registry, CribPiTool *entry)
{
  if (entry->tool != nullptr)
    return entry->tool->name;

  g_autofree char *stem = crib_identifier_from_name (entry->name);
  char *identifier = g_strdup (stem);

  for (guint n = 2; g_hash_table_contains (registry->by_identifier, identifier)
                    || (!g_str_equal (identifier, entry->name)
                        && g_hash_table_contains (registry->by_name, identifier));
       n++)
    {
      g_free (identifier);
      identifier = g_strdup_printf ("%s_%u", stem, n);
    }
  g_hash_table_insert (registry->by_identifier, identifier, entry);
  return identifier;
}

static CribExposure
parse_exposure (CribSpan json)
{
  if (crib_json_span_equals_string (json, "direct"))
    return CRIB_EXPOSURE_DIRECT;
  if (crib_json_span_equals_string (json, "model-only"))
    return CRIB_EXPOSURE_MODEL_ONLY;
  if (crib_json_span_equals_string (json, "deferred")
      || crib_json_span_equals_string (json, "codemode"))
    return CRIB_EXPOSURE_ON_DEMAND;
  return CRIB_EXPOSURE_ABSENT;
}

/* Pi wraps the output schema of an MCP tool in that of a CallToolResult. This unwraps it. */
static char *
dup_server_schema (const char *wrapped)
{
  CribSpan properties = crib_json_span_get_member (crib_span (wrapped), "properties");
  CribSpan schema = crib_json_span_get_member (properties, "structuredContent");

  if (schema.data == nullptr || crib_span_equals (schema, "{}"))
    return nullptr;

  GString *out = g_string_new_len (schema.data, (gssize) schema.length);
  g_string_replace (out, "\"#/properties/structuredContent", "\"#", 0);
  return g_string_free (out, false);
}

static CribTool *
create_tool (const char *identifier, const char *name, const CribSpan *fields)
{
  g_autofree char *output = crib_json_span_dup_string (fields[OUTPUT_SCHEMA]);
  g_autofree char *instructions = crib_json_span_dup_string (fields[NAMESPACE_INSTRUCTIONS]);
  bool is_mcp = g_str_has_prefix (name, "mcp__") && output != nullptr;
  CribTool *tool = crib_tool_new (identifier);

  tool->runs_in_client = true;
  tool->returns_mcp_result = is_mcp;
  tool->decodes_lossily = g_str_equal (name, "bash");
  tool->coercion = CRIB_COERCION_ANY;
  tool->original_name = g_strdup (name);
  tool->group = crib_json_span_dup_string (fields[NAMESPACE]);
  tool->group_description = crib_json_span_dup_string (fields[NAMESPACE_DESCRIPTION]);
  tool->group_instructions =
    instructions != nullptr ? g_ref_string_new_intern (instructions) : nullptr;
  tool->description = crib_json_span_dup_string (fields[DESCRIPTION]);
  tool->parameters = crib_json_span_dup_string (fields[PARAMETERS]);
  if (is_mcp)
    tool->output_schema = dup_server_schema (output);
  else
    tool->output_schema = g_strdup (output ?: "{\"type\":\"string\"}");
  return tool;
}

static void
update_entry (CribPiToolRegistry *registry, CribPiTool *entry, CribSpan json)
{
  CribSpan fields[N_FIELDS];

  crib_json_span_get_members (json, field_names, fields);

  CribTool *tool = create_tool (assign_identifier (registry, entry), entry->name, fields);
  g_clear_pointer (&entry->tool, crib_tool_unref);
  entry->tool = tool;
  entry->exposure = parse_exposure (fields[EXPOSURE]);
  entry->declarable = crib_schema_is_declarable (crib_span (tool->parameters));
  g_free (entry->guidelines);
  entry->guidelines = crib_json_span_dup_string (fields[GUIDELINES]);

  /* Pi's prompt has only the guidelines of declared tools, and a cell can call this one anyway. */
  if (entry->exposure == CRIB_EXPOSURE_ON_DEMAND && entry->guidelines != nullptr)
    {
      g_autofree char *description = tool->description;

      tool->description = g_strjoin ("\n\n", description ?: "", entry->guidelines, nullptr);
    }
}

static CribPiTool *
get_entry_for_json (CribPiToolRegistry *registry, CribSpan json)
{
  g_autofree char *name =
    crib_json_span_dup_string (crib_json_span_get_member (json, field_names[NAME]));

  return crib_pi_tool_registry_get (registry, name ?: "");
}

GPtrArray *
crib_pi_tool_registry_update (CribPiToolRegistry *registry, CribSpan tools)
{
  GPtrArray *updated = crib_tool_array_new ();
  CribSpan json;

  /* Add all names first, so that no generated identifier equals another tool's name. */
  for (CribJsonSpanIter iter = crib_json_span_iterate (tools);
       crib_json_span_next (&iter, nullptr, &json);)
    get_entry_for_json (registry, json);
  for (CribJsonSpanIter iter = crib_json_span_iterate (tools);
       crib_json_span_next (&iter, nullptr, &json);)
    {
      CribPiTool *entry = get_entry_for_json (registry, json);

      update_entry (registry, entry, json);
      g_ptr_array_add (updated, crib_tool_ref (entry->tool));
    }
  return updated;
}

void
crib_pi_tools_write_names (GString *out, const char *key, const GPtrArray *entries)
{
  crib_json_begin_array (out, key);
  for (guint i = 0; i < entries->len; i++)
    crib_json_write_string (out, nullptr, ((CribPiTool *) entries->pdata[i])->name);
  crib_json_end_array (out);
}

static int
compare_load_order (gconstpointer a, gconstpointer b)
{
  const CribPiTool *first = *(CribPiTool *const *) a, *second = *(CribPiTool *const *) b;

  return (first->load_order > second->load_order) - (first->load_order < second->load_order);
}

void
crib_pi_tools_sort_by_load_order (GPtrArray *entries)
{
  g_ptr_array_sort (entries, compare_load_order);
}

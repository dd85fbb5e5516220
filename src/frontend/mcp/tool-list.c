#include "frontend/mcp/tool-list.h"

#include "base/glob.h"
#include "base/json-span.h"
#include "catalog/declaration.h"
#include "frontend/mcp/server-summary.h"
#include "frontend/tool-advertisement.h"

/* Claude Code cuts a description at 2 KB. */
constexpr gsize MAX_DESCRIPTION_BYTES = 2000;

struct CribToolList
{
  CribRuntime *runtime;
  const char *const *globs;
  char *exec_description;   /* nullptr until the list is first written */
  char *search_description; /* likewise */
  GString *snapshot;        /* the direct tools at the last change notification */

  CribCatalog *catalog; /* owns the tools in `direct` */
  GTree *direct;        /* by listed name */
};

CribToolList *
crib_tool_list_new (CribRuntime *runtime, const char *const *globs)
{
  CribToolList *list = g_new (CribToolList, 1);

  *list = (CribToolList){
    .runtime = runtime,
    .globs = globs,
    .snapshot = g_string_new (nullptr),
    .direct = g_tree_new ((GCompareFunc) strcmp),
  };
  return list;
}

void
crib_tool_list_free (CribToolList *list)
{
  g_tree_unref (list->direct);
  g_clear_pointer (&list->catalog, crib_catalog_unref);
  g_string_free (list->snapshot, true);
  g_free (list->exec_description);
  g_free (list->search_description);
  g_free (list);
}

static char *
get_upstream_name (const CribTool *tool)
{
  return tool->original_name != nullptr ? tool->original_name : tool->name;
}

static bool
is_direct (const CribToolList *list, const CribTool *tool)
{
  for (gsize i = 0; tool->returns_mcp_result && list->globs != nullptr && list->globs[i] != nullptr;
       i++)
    if (crib_glob_match (list->globs[i], tool->name)
        || crib_glob_match (list->globs[i], get_upstream_name (tool)))
      return true;
  return false;
}

/* A tool name that a provider rejects would make every model request of the client fail. */
static bool
is_usable_name (const char *name, CribCatalog *catalog)
{
  gsize length = strspn (name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.");

  return length > 0 && length <= 64 && name[length] == '\0'
         && !g_str_equal (name, crib_builtin_tool_exec.name)
         && !g_str_equal (name, crib_builtin_tool_wait.name)
         && !g_str_equal (name, crib_builtin_tool_tool_search.name)
         && !(g_str_has_prefix (name, "mcp__") && crib_catalog_lookup (catalog, name) != nullptr);
}

/* Lists each tool under its upstream name, or under its full name if that name is not unique. */
static void
update_direct_tools (CribToolList *list)
{
  CribCatalog *catalog = crib_runtime_get_catalog (list->runtime);

  if (list->globs == nullptr || catalog == list->catalog)
    return;

  g_autoptr (GPtrArray) tools = g_ptr_array_new ();
  g_autoptr (GHashTable) seen_names = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GHashTable) duplicate_names = g_hash_table_new (g_str_hash, g_str_equal);
  for (guint i = 0; i < crib_catalog_get_size (catalog); i++)
    {
      CribTool *tool = crib_catalog_get_tool (catalog, i);

      if (!is_direct (list, tool))
        continue;
      g_ptr_array_add (tools, tool);
      if (!g_hash_table_add (seen_names, get_upstream_name (tool)))
        g_hash_table_add (duplicate_names, get_upstream_name (tool));
    }

  g_tree_remove_all (list->direct);
  for (guint i = 0; i < tools->len; i++)
    {
      CribTool *tool = tools->pdata[i];
      char *upstream_name = get_upstream_name (tool);
      bool keeps_name = !g_hash_table_contains (duplicate_names, upstream_name)
                        && is_usable_name (upstream_name, catalog);

      g_tree_insert (list->direct, keeps_name ? upstream_name : tool->name, tool);
    }
  g_clear_pointer (&list->catalog, crib_catalog_unref);
  list->catalog = crib_catalog_ref (catalog);
}

CribTool *
crib_tool_list_find_direct (CribToolList *list, CribSpan name)
{
  g_autofree char *key = crib_json_span_dup_string (name);

  update_direct_tools (list);
  return key != nullptr ? g_tree_lookup (list->direct, key) : nullptr;
}

void
crib_tool_list_queue_instructions (CribToolList *list, CribInstructions *instructions)
{
  update_direct_tools (list);
  for (GTreeNode *node = g_tree_node_first (list->direct); node != nullptr;
       node = g_tree_node_next (node))
    crib_instructions_add_tool (instructions, g_tree_node_value (node));
}

static bool
is_object_schema (CribSpan schema)
{
  return crib_json_span_equals_string (crib_json_span_get_member (schema, "type"), "object");
}

/* Copies the non-null members of @object, except those in the nullptr-terminated @excluded. */
static void
copy_members (GString *out, CribSpan object, const char *const *excluded)
{
  CribJsonSpanIter iter = crib_json_span_iterate (object);

  for (CribSpan key, value; crib_json_span_next (&iter, &key, &value);)
    {
      g_autofree char *name = crib_json_span_dup_string (key);

      if (name != nullptr && crib_json_span_get_type (value) != CRIB_JSON_NULL
          && !g_strv_contains (excluded, name))
        crib_json_copy_member (out, key, value);
    }
}

/* Clients reject the whole list if one entry has a null member or a schema whose type is not
 * `object`. `execution` is omitted because the server does not support tasks.
 */
static void
write_direct_tool (GString *out, const char *name, const CribTool *tool, bool is_stateless)
{
  CribSpan definition = crib_span (tool->definition);
  bool keeps_output = is_stateless || is_object_schema (crib_span (tool->output_schema));
  const char *excluded[] = {
    "name", "inputSchema", "execution", keeps_output ? nullptr : "outputSchema", nullptr,
  };

  crib_json_begin_object (out, nullptr);
  crib_json_write_string (out, "name", name);
  copy_members (out, definition, excluded);
  crib_json_begin_object (out, "inputSchema");
  crib_json_write_string (out, "type", "object");
  copy_members (out, crib_json_span_get_member (definition, "inputSchema"),
                (const char *[]){ "type", nullptr });
  crib_json_end_object (crib_json_end_object (out));
}

static void
write_direct_tools (GString *out, CribToolList *list, bool is_stateless)
{
  update_direct_tools (list);
  for (GTreeNode *node = g_tree_node_first (list->direct); node != nullptr;
       node = g_tree_node_next (node))
    if (!crib_runtime_is_tool_denied (list->runtime, g_tree_node_value (node)))
      write_direct_tool (out, g_tree_node_key (node), g_tree_node_value (node), is_stateless);
}

bool
crib_tool_list_take_change (CribToolList *list)
{
  g_autoptr (GString) current = g_string_new (nullptr);

  if (list->exec_description == nullptr)
    return false;
  write_direct_tools (current, list, true);
  if (g_string_equal (current, list->snapshot))
    return false;
  g_string_assign (list->snapshot, current->str);
  return true;
}

/* Declares the known upstream tools if all fit in @max_bytes, which costs less than one search. A
 * server with instructions needs that search, whose reply delivers them before the first call.
 */
static void
append_upstream_tools (GString *out, const CribToolList *list, gsize max_bytes)
{
  CribCatalog *catalog = crib_runtime_get_catalog (list->runtime);
  g_autoptr (GString) text =
    g_string_new ("\n\nThese need no search and give {text, structuredContent?}:");
  bool has_tool = false;

  if (crib_runtime_get_settings (list->runtime)->error != nullptr)
    return; /* the policy is unknown */
  for (guint i = 0; i < crib_catalog_get_size (catalog); i++)
    {
      const CribTool *tool = crib_catalog_get_tool (catalog, i);

      if (!tool->returns_mcp_result || tool->is_search_only || is_direct (list, tool)
          || crib_runtime_is_tool_denied (list->runtime, tool))
        continue;
      if (tool->group_instructions != nullptr || tool->parameters == nullptr
          || text->len >= max_bytes)
        return;

      g_autofree char *declaration = crib_declaration_format_call (
        tool, max_bytes - text->len - 1, crib_runtime_get_redactor (list->runtime));
      if (declaration == nullptr)
        return;
      g_string_append_printf (text, "\n%s", declaration);
      has_tool = true;
    }
  if (has_tool)
    g_string_append (out, text->str);
}

/* Not every client adds server instructions to the system prompt, so this lists promoted commands.
 */
static char *
describe_exec (const CribToolList *list)
{
  GString *text = g_string_new (crib_builtin_tool_exec.description);
  g_autoptr (GString) promoted = g_string_new (nullptr);

  crib_runtime_refresh (list->runtime);
  crib_advertisement_append_promoted_tools (promoted, list->runtime,
                                            "\n\nTools that need no search:");
  if (text->len + promoted->len < MAX_DESCRIPTION_BYTES)
    append_upstream_tools (text, list, MAX_DESCRIPTION_BYTES - text->len - promoted->len);
  return g_string_free (g_string_append (text, promoted->str), false);
}

static char *
describe_search (CribRuntime *runtime)
{
  GString *text = g_string_new (crib_builtin_tool_tool_search.description);

  crib_server_summary_append (text, runtime, MAX_DESCRIPTION_BYTES);
  return g_string_free (text, false);
}

/* Writes exec's input schema with the additional property `context`. */
static void
write_stateless_exec_schema (GString *out)
{
  CribSpan schema = crib_span (crib_builtin_tool_exec.parameters);

  crib_json_begin_object (out, "inputSchema");
  copy_members (out, schema, (const char *[]){ "properties", nullptr });
  crib_json_begin_object (out, "properties");
  copy_members (out, crib_json_span_get_member (schema, "properties"), (const char *[]){ nullptr });
  crib_json_begin_object (out, "context");
  crib_json_write_string (out, "type", "string");
  crib_json_write_string (out, "description",
                          "From an earlier reply, to keep store() and recall() data");
  crib_json_end_object (crib_json_end_object (crib_json_end_object (out)));
}

/* Leaves the tool's object open. */
static void
begin_builtin_tool (GString *out, CribBuiltinTool tool)
{
  crib_json_begin_object (out, nullptr);
  crib_json_write_string (out, "name", tool.name);
  crib_json_write_string (out, "description", tool.description);
  crib_json_write_raw (out, "inputSchema", crib_span (tool.parameters));
}

void
crib_tool_list_write (GString *out, CribToolList *list, bool is_stateless)
{
  CribBuiltinTool exec = crib_builtin_tool_exec, search = crib_builtin_tool_tool_search;

  if (list->exec_description == nullptr)
    {
      list->exec_description = describe_exec (list);
      list->search_description = describe_search (list->runtime);
      write_direct_tools (list->snapshot, list, true);
    }
  exec.description = list->exec_description;
  search.description = list->search_description;
  if (is_stateless)
    exec.parameters = nullptr;

  crib_json_begin_array (out, "tools");
  begin_builtin_tool (out, exec);
  if (is_stateless)
    write_stateless_exec_schema (out);
  crib_json_end_object (out);
  begin_builtin_tool (out, crib_builtin_tool_wait);
  crib_json_end_object (out);
  begin_builtin_tool (out, search);
  crib_json_write_raw (out, "annotations", crib_span ("{\"readOnlyHint\":true}"));
  crib_json_end_object (out);
  write_direct_tools (out, list, is_stateless);
  crib_json_end_array (out);
}

#include "catalog/tool.h"

CribTool *
crib_tool_new (const char *name)
{
  CribTool *tool = g_atomic_rc_box_new0 (CribTool);

  tool->name = g_strdup (name);
  tool->yield_time_ms = -1;
  return tool;
}

CribTool *
crib_tool_ref (CribTool *tool)
{
  return g_atomic_rc_box_acquire (tool);
}

static void
clear_tool (gpointer data)
{
  CribTool *tool = data;

  if (tool->free_data != nullptr)
    tool->free_data (tool->data);
  g_free (tool->name);
  g_free (tool->original_name);
  g_free (tool->group);
  g_free (tool->group_description);
  g_clear_pointer (&tool->group_instructions, g_ref_string_release);
  g_free (tool->description);
  g_free (tool->usage);
  g_free (tool->output);
  g_free (tool->parameters);
  g_clear_pointer (&tool->argument_schema, crib_argument_schema_free);
  g_free (tool->output_schema);
  g_free (tool->definition);
}

void
crib_tool_unref (CribTool *tool)
{
  g_atomic_rc_box_release_full (tool, clear_tool);
}

GPtrArray *
crib_tool_array_new (void)
{
  return g_ptr_array_new_with_free_func ((GDestroyNotify) crib_tool_unref);
}

const CribArgumentSchema *
crib_tool_get_argument_schema (CribTool *tool)
{
  if (tool->argument_schema == nullptr)
    tool->argument_schema = crib_argument_schema_new (tool->parameters);
  return tool->argument_schema;
}

static void
append_line (GString *out, const char *label, const char *text)
{
  if (text != nullptr)
    g_string_append_printf (out, "%s%s%s", out->len > 0 ? "\n" : "", label, text);
}

char *
crib_tool_dup_summary (const CribTool *tool)
{
  GString *summary = g_string_new (nullptr);

  append_line (summary, "Usage: ", tool->usage);
  append_line (summary, "", tool->description);
  append_line (summary, "Output: ", tool->output);
  return g_string_free (summary, false);
}

char *
crib_tool_dup_arity_remedy (const CribTool *tool)
{
  if (!tool->takes_text || tool->runs_in_cell)
    return g_strdup ("");
  return g_strdup_printf (". To pass several, set input = \"argv\" in %s.toml", tool->name);
}

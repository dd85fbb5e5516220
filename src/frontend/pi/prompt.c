#include "frontend/pi/prompt.h"

#include "catalog/declaration.h"
#include "frontend/tool-advertisement.h"
#include "os/install-directory.h"

static void
append_guide (GString *out)
{
  g_autofree char *guide = crib_install_directory_dup_path ("docs/writing-tools.md");

  g_string_append_printf (
    out,
    "Dynamic tools documentation: read %s before adding or changing one.\n"
    "Prefer a dynamic tool to an extension for command-backed work.\n"
    "In exec, your other tools are tools.NAME(args): bash gives {output, "
    "exit_code}, read the whole file. MCP tools, of `codemode` servers too, "
    "are tools.mcp__<server>__<tool>(args). `models` is as in Pi's docs/codemode.md.\n"
    "With // @exec: {\"wake\": true} you need not wait: if the cell ends "
    "after your turn, its reply starts a new one.",
    guide);
}

static void
append_exec_tools (GString *out, CribRuntime *runtime, const CribToolActivation *activation)
{
  CribCatalog *catalog = crib_runtime_get_catalog (runtime);
  const char *heading = "\n\nThese tools are called only in exec, as tools.<name>(args):";

  for (guint i = 0; i < crib_catalog_get_size (catalog); i++)
    {
      const CribTool *tool = crib_catalog_get_tool (catalog, i);
      const CribPiTool *entry = crib_tool_activation_find (activation, tool->name);

      if (entry == nullptr || entry->tool != tool || !entry->active
          || !crib_tool_activation_is_under_exec (activation, entry)
          || crib_tool_activation_is_deferred (activation, entry)
          || crib_runtime_is_tool_denied (runtime, tool))
        continue;

      /* crib_runtime_describe_tool() would vary with the observed results, and break the cache. */
      g_autofree char *declaration = crib_declaration_format (tool, nullptr);
      g_string_append_printf (out, "%s\n\n%s", heading, g_strchomp (declaration));
      if (entry->guidelines != nullptr)
        g_string_append_printf (out, "\n%s", entry->guidelines);
      heading = "";
    }
}

char *
crib_prompt_dup_section (CribRuntime *runtime, const CribToolActivation *activation)
{
  if (!crib_tool_activation_has_cells (activation))
    return nullptr;

  GString *out = g_string_new (nullptr);
  append_guide (out);
  crib_advertisement_append_promoted_tools (out, runtime, "\n\nDynamic tools available in exec:");
  append_exec_tools (out, runtime, activation);
  return g_string_free (out, false);
}

#include "session/api-text.h"

#include "catalog/declaration.h"

constexpr gsize MAX_NAMESPACE_BYTES = 6000;
constexpr gsize MAX_SIGNATURE_BYTES = 1200;
constexpr gsize MAX_LINE_BYTES = 150;
constexpr guint MAX_MATCH_SIGNATURES = 2;

/* Frees @text. */
static void
append_line (GString *out, char *text)
{
  g_string_append_printf (out, "%s\n", text);
  g_free (text);
}

static void
append_signature (GString *out, CribRuntime *runtime, const CribTool *tool)
{
  const CribInferredSchema *inferred =
    crib_result_schemas_lookup (crib_runtime_get_result_schemas (runtime), tool->name);

  if (tool->takes_text)
    g_string_append_printf (out, "// %s\n", tool->name);
  append_line (out, crib_declaration_format_compact (tool, inferred, MAX_SIGNATURE_BYTES,
                                                     crib_runtime_get_redactor (runtime)));
}

static void
append_result_comment (GString *out, const GPtrArray *tools)
{
  bool has_mcp_result = false;

  for (guint i = 0; i < tools->len; i++)
    has_mcp_result |= ((CribTool *) tools->pdata[i])->returns_mcp_result;
  if (has_mcp_result)
    g_string_append (out, CRIB_MCP_RESULT_COMMENT);
}

static void
append_namespace_header (GString *out, const GPtrArray *tools)
{
  g_assert (tools->len > 0);

  const CribTool *tool = tools->pdata[0];
  g_string_append_printf (out, "// %s%s%s\n", tool->group, tool->group_description ? ": " : "",
                          tool->group_description ?: "");
}

void
crib_api_text_append_tools (GString *out, CribRuntime *runtime, const GPtrArray *tools)
{
  for (guint i = 0; i < tools->len; i++)
    append_line (out, crib_runtime_describe_tool (runtime, tools->pdata[i]));
}

bool
crib_api_text_append_signatures (GString *out, CribRuntime *runtime, const GPtrArray *tools)
{
  gsize start = out->len;

  append_namespace_header (out, tools);
  append_result_comment (out, tools);
  for (guint i = 0; i < tools->len; i++)
    {
      append_signature (out, runtime, tools->pdata[i]);
      if (out->len - start > MAX_NAMESPACE_BYTES)
        {
          g_string_truncate (out, start);
          return false;
        }
    }
  return true;
}

void
crib_api_text_append_names (GString *out, const GPtrArray *tools)
{
  append_namespace_header (out, tools);

  const char *group = ((CribTool *) tools->pdata[0])->group;
  g_autofree char *prefix = g_strconcat (group, "__", nullptr);
  for (guint i = 0; i < tools->len; i++)
    if (!g_str_has_prefix (((CribTool *) tools->pdata[i])->name, prefix))
      prefix[0] = '\0';

  g_string_append_printf (out,
                          "// %u tools, called as tools.%sNAME(args). For signatures: "
                          "api(\"NAME\", ...) or api({query, namespace: \"%s\"})\n",
                          tools->len, prefix, group);
  for (guint i = 0; i < tools->len; i++)
    g_string_append_printf (out, "%s%s", ((CribTool *) tools->pdata[i])->name + strlen (prefix),
                            i + 1 < tools->len ? ", " : "\n");
}

void
crib_api_text_append_matches (GString *out, CribRuntime *runtime, const GPtrArray *tools)
{
  append_result_comment (out, tools);
  for (guint i = 0; i < tools->len; i++)
    if (i < MAX_MATCH_SIGNATURES)
      append_signature (out, runtime, tools->pdata[i]);
    else
      append_line (out, crib_declaration_format_line (tools->pdata[i], MAX_LINE_BYTES,
                                                      crib_runtime_get_redactor (runtime)));
}

/* The compact and one-line forms of a declaration. */
#include "catalog/declaration.h"

#define ABRIDGED_COMMENT "// Abridged: describeTool() has more."

static CribTool *
create_tool (const char *description, const char *parameters)
{
  CribTool *tool = crib_tool_new ("t");

  tool->description = g_strdup (description);
  tool->parameters = g_strdelimit (g_strdup (parameters), "'", '"');
  return tool;
}

/* Has 60 optional objects with long descriptions before its one required parameter. */
static CribTool *
create_large_tool (void)
{
  g_autoptr (GString) schema = g_string_new ("{'required':['id'],'properties':{");
  g_autoptr (GString) description = g_string_new ("Updates an invoice.");

  for (int i = 0; i < 60; i++)
    {
      g_string_append_printf (schema,
                              "'option%d':{'description':'Größe. Some more words about it.',"
                              "'properties':{'inner':{'$ref':'#'},'kind':{'enum':[1,2,3,4,5]}}},",
                              i);
      g_string_append (description, " More détail.");
    }
  g_string_append (schema, "'id':{'type':'string','description':'The invoice.'}}}");
  return create_tool (description->str, schema->str);
}

static void
test_small_tool_is_complete (void)
{
  g_autoptr (CribTool) tool = create_tool (
    "Lists files.\nNot directories.",
    "{'properties':{'limit':{'type':'integer','default':5},'path':{'$ref':'#/$defs/path'}},"
    "'required':['path'],'$defs':{'path':{'type':'string'}}}");
  g_autofree char *compact = crib_declaration_format_compact (tool, nullptr, 1000, nullptr);
  g_autofree char *line = crib_declaration_format_line (tool, 100, nullptr);

  g_assert_cmpstr (compact, ==,
                   "// Lists files. Not directories.\n"
                   "tools.t(args: {\n"
                   "  path: string;\n"
                   "  limit?: number; // (default 5)\n"
                   "}): Promise<unknown>");
  g_assert_cmpstr (line, ==, "t({ path, limit? }) // Lists files. Not directories.");
}

static void
test_large_tool_fits_any_budget (void)
{
  g_autoptr (CribTool) tool = create_large_tool ();

  for (gsize max_bytes = 200; max_bytes < 4000; max_bytes += 97)
    {
      g_autofree char *compact =
        crib_declaration_format_compact (tool, nullptr, max_bytes, nullptr);
      g_autofree char *line = crib_declaration_format_line (tool, max_bytes / 4, nullptr);
      const char *required = strstr (compact, "id: string");
      const char *optional = strstr (compact, "option0?");

      g_assert_cmpuint (strlen (compact), <=, max_bytes);
      g_assert_true (g_str_has_prefix (compact, "// Updates an invoice."));
      g_assert_true (g_str_has_suffix (compact, ABRIDGED_COMMENT));
      g_assert_true (required != nullptr && (optional == nullptr || required < optional));
      g_assert_true (strstr (compact, "option59?") || strstr (compact, "more optional"));
      g_assert_cmpuint (strlen (line), <=, max_bytes / 4 + 1);
      g_assert_true (g_str_has_prefix (line, "t({ id, "));
      g_assert_true (g_utf8_validate (compact, -1, nullptr) && g_utf8_validate (line, -1, nullptr));
    }
}

static void
test_optional_body_is_not_folded (void)
{
  g_autoptr (CribTool) tool = create_large_tool ();
  g_autofree char *body = g_steal_pointer (&tool->parameters);

  tool->parameters = g_strdup_printf ("{\"properties\":{\"body\":%s}}", body);

  g_autofree char *compact = crib_declaration_format_compact (tool, nullptr, 800, nullptr);
  g_assert_nonnull (strstr (compact, "body?: { id: string; option0?: object;"));
}

static void
test_omitted_result_comment_is_not_reported (void)
{
  g_autoptr (CribTool) tool = create_tool ("Counts.", "{'properties':{}}");
  g_autofree char *comment = g_strnfill (300, 'x');

  tool->output_schema = g_strdup_printf (
    "{\"properties\":{\"count\":{\"type\":\"number\",\"description\":\"%s\"}}}", comment);

  g_autofree char *compact = crib_declaration_format_compact (tool, nullptr, 250, nullptr);
  g_autofree char *without_result = crib_declaration_format_compact (tool, nullptr, 120, nullptr);
  g_assert_cmpstr (compact, ==, "// Counts.\ntools.t(args: {}): Promise<{ count?: number }>");
  g_assert_true (g_str_has_suffix (without_result, ABRIDGED_COMMENT));
}

static void
test_call_is_complete_or_absent (void)
{
  const char *expected = "// Lists.\ntools.t(args: {\n  path?: string; // Where. Not a URL.\n})";
  g_autoptr (CribTool) tool = create_tool (
    "Lists.", "{'properties':{'path':{'type':'string','description':'Where. Not a URL.'}}}");

  for (gsize max_bytes = 0; max_bytes < 100; max_bytes++)
    {
      g_autofree char *call = crib_declaration_format_call (tool, max_bytes, nullptr);

      g_assert_cmpstr (call, ==, max_bytes >= strlen (expected) ? expected : nullptr);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, nullptr);
  g_test_add_func ("/declaration/small-tool-is-complete", test_small_tool_is_complete);
  g_test_add_func ("/declaration/large-tool-fits-any-budget", test_large_tool_fits_any_budget);
  g_test_add_func ("/declaration/optional-body-is-not-folded", test_optional_body_is_not_folded);
  g_test_add_func ("/declaration/omitted-result-comment-is-not-reported",
                   test_omitted_result_comment_is_not_reported);
  g_test_add_func ("/declaration/call-is-complete-or-absent", test_call_is_complete_or_absent);
  return g_test_run ();
}

#include "catalog/declaration.h"

typedef struct
{
  bool is_mcp;
  const char *results[3]; /* JSON; after a `=`, text */
  const char *expected;   /* a part of the declaration */
} Case;

/* clang-format off */
static const Case cases[] = {
  { false, { nullptr }, "Promise<unknown>" },
  { false, { "{\"a\":1,\"b\":\"SECRET\"}", "{\"a\":null,\"c\":[true]}" },
    "Promise<{ a: number | null; b?: string; c?: boolean[] }>" },
  { false, { "[{\"id\":4611686018427387905,\"tags\":[]},{\"id\":1,\"tags\":[]}]" },
    "Promise<Array<{ id: number | bigint; tags: unknown[] }>>" },
  { false, { "{\"SECRET@example.com\":1}" }, "Promise<Record<string, number>>" },
  { false, { "{\"U01SECRET2\":1}" }, "Promise<Record<string, number>>" },
  { false, { "{\"SECRET\":1,\"src/a.c\":2}" }, "Promise<Record<string, number>>" },
  { false, { "{\"SECRET1\":1,\"SECRET2\":2}" }, "Promise<Record<string, number>>" },
  { false, { "{\"SECRET\":{\"n\":1},\"bob\":{\"n\":2},\"eve\":{\"n\":3}}" },
    "Promise<Record<string, { n: number }>>" },
  { false, { "{\"SECRET\":1}", "{\"2027-01-02\":1}" }, "Promise<Record<string, number>>" },
  { false, { "{\"sha256\":\"\",\"content-type\":\"\",\"+1\":2}" },
    "Promise<{ sha256: string; \"content-type\": string; [key: string]: number }>" },
  { false, { "= {\"a\":[1]}\n" }, "JSON.parse(result), as seen so far: { a: number[] }" },
  { true, { "{\"content\":[],\"structuredContent\":{\"a\":\"SECRET\"}}" },
    "Promise<CallToolResult<{ a: string }>>" },
  { true, { "{\"content\":[{\"type\":\"text\",\"text\":\"[{\\\"a\\\":1}]\"}]}" },
    "JSON.parse(result.text), as seen so far: Array<{ a: number }>" },
};
/* clang-format on */

static void
observe_result (CribInferredSchema *inferred, const char *result)
{
  g_auto (CribValue) value = *result == '='
                               ? crib_value_new (CRIB_VALUE_TEXT, crib_span (result + 1))
                               : crib_value_new (CRIB_VALUE_JSON, crib_span (result));

  crib_inferred_schema_observe (inferred, &value);
}

static char *
format_declaration (bool is_mcp, const CribInferredSchema *inferred)
{
  g_autoptr (CribTool) tool = crib_tool_new ("t");

  tool->returns_mcp_result = is_mcp;

  /* Each schema must give the same declaration after a round trip through the cache's format. */
  g_autofree char *json = crib_inferred_schema_serialize (inferred);
  g_autoptr (CribInferredSchema) restored = crib_inferred_schema_deserialize (crib_span (json));
  g_autofree char *restored_declaration = crib_declaration_format (tool, restored);
  char *declaration = crib_declaration_format (tool, inferred);

  g_assert_cmpstr (restored_declaration, ==, declaration);
  return declaration;
}

static void
test_cases (void)
{
  for (const Case *test_case = cases; test_case < cases + G_N_ELEMENTS (cases); test_case++)
    {
      g_autoptr (CribInferredSchema) inferred = crib_inferred_schema_new ();

      for (const char *const *result = test_case->results; *result != nullptr; result++)
        observe_result (inferred, *result);

      g_autofree char *declaration = format_declaration (test_case->is_mcp, inferred);
      if (strstr (declaration, test_case->expected) == nullptr
          || strstr (declaration, "SECRET") != nullptr)
        g_test_fail_printf ("expected %s in %s", test_case->expected, declaration);
    }
}

static void
test_text_that_is_not_json (void)
{
  g_autoptr (CribInferredSchema) inferred = crib_inferred_schema_new ();
  g_autofree char *padding = g_strnfill (100000, 'x');
  g_autofree char *long_log = g_strconcat ("=[1] started ", padding, nullptr);

  observe_result (inferred, "=[INFO] started");
  observe_result (inferred, "={\"a\":1} and more");
  observe_result (inferred, long_log);

  g_autofree char *declaration = format_declaration (false, inferred);
  g_assert_nonnull (strstr (declaration, "Promise<string>"));
  g_assert_null (strstr (declaration, "JSON.parse"));
}

static void
test_large_result (void)
{
  g_autoptr (CribInferredSchema) inferred = crib_inferred_schema_new ();
  g_autoptr (GString) json = g_string_new ("{\"items\":[");

  for (guint i = 0; i < 50000; i++)
    g_string_append (json, "{\"n\":1},");
  observe_result (inferred, g_string_append (json, "{\"n\":1}],\"next\":\"\"}")->str);

  g_autofree char *declaration = format_declaration (false, inferred);
  g_assert_nonnull (strstr (declaration, "{ items: Array<{ n: number }>; next: string }"));
}

static void
test_many_distinct_keys (void)
{
  g_autoptr (CribInferredSchema) inferred = crib_inferred_schema_new ();

  for (guint i = 0; i < 26 * 26; i++)
    {
      g_autofree char *json = g_strdup_printf ("{\"%c%c\":1}", 'a' + i / 26, 'a' + i % 26);

      observe_result (inferred, json);
    }

  g_autofree char *declaration = format_declaration (false, inferred);
  g_assert_nonnull (strstr (declaration, "Promise<Record<string, number>>"));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, nullptr);
  g_test_add_func ("/inferred-schema/cases", test_cases);
  g_test_add_func ("/inferred-schema/text-that-is-not-json", test_text_that_is_not_json);
  g_test_add_func ("/inferred-schema/large-result", test_large_result);
  g_test_add_func ("/inferred-schema/many-distinct-keys", test_many_distinct_keys);
  return g_test_run ();
}

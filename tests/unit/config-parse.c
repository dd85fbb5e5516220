/* Behaviour that varies between json-c versions. `make test-distributions` tests newer ones. */
#include "config/toml.h"

#define NON_ASCII "é日😀"

static void
test_json_non_ascii (void)
{
  g_autoptr (GError) error = nullptr;
  g_autoptr (json_object) root =
    crib_json_parse (crib_span ("{\"é\": \"" NON_ASCII "\", \"è\": \"\\\\é\\u00e9?\"}"), &error);

  g_assert_no_error (error);
  g_assert_cmpstr (crib_json_get_string (root, "é"), ==, NON_ASCII);
  g_assert_cmpstr (crib_json_get_string (root, "è"), ==, "\\éé?");
}

static void
test_json_syntax_errors (void)
{
  static const struct
  {
    const char *suffix;
    const char *expected_message;
  } cases[] = {
    { "// comment\n1]", "line 2: JSON allows no comments*" },
    { "1 /* comment */]", "line 2: JSON allows no comments*" },
    { "1] // comment", "line 2: JSON allows no comments*" },
    { "1,]", "line 2: JSON allows no comma*" },
    { "{\"a\": 1,}]", "line 2: JSON allows no comma*" },
    { "'a']", "line 2: JSON allows no single quotes*" },
    { "True]", "line 2: boolean expected" },
    { "1] 2", "line 2: unexpected character" },
    { "é]", "line 2: unexpected character" },
    { "\"\\é\"]", "line 2: invalid string sequence" },
    { "\"\xE9 \"]", "line 2: invalid utf-8 string" },
    { "1", "line 2: *" },
  };
  static const char *const prefixes[] = { "[\"ascii\",\n", "[\"" NON_ASCII "\",\n" };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    for (gsize j = 0; j < G_N_ELEMENTS (prefixes); j++)
      {
        g_autofree char *text = g_strconcat (prefixes[j], cases[i].suffix, nullptr);
        g_autoptr (GError) error = nullptr;

        g_assert_null (crib_json_parse (crib_span (text), &error));
        if (!g_pattern_match_simple (cases[i].expected_message, error->message))
          g_test_fail_printf ("%s: %s", text, error->message);
      }
}

static json_object *
parse_toml (const char *text)
{
  g_autoptr (GError) error = nullptr;
  json_object *root = crib_toml_parse (crib_span (text), "test.toml", &error);

  g_assert_no_error (error);
  return root;
}

static void
test_toml_non_ascii (void)
{
  g_autoptr (json_object) root = parse_toml ("# é\n\"é\" = '" NON_ASCII "'\n");

  g_assert_cmpstr (crib_json_get_string (root, "é"), ==, NON_ASCII);
}

static void
test_toml_subtree_lifetime (void)
{
  json_object *root = parse_toml ("removed = [[1]]\n[retained]\nkey = { a = [1] }\n");
  g_autoptr (json_object) retained = json_object_get (json_object_object_get (root, "retained"));

  json_object_object_del (root, "removed");
  json_object_put (root);
  g_assert_cmpuint (crib_toml_get_range (retained)->begin.line, ==, 2);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, nullptr);
  g_test_add_func ("/json/non-ascii", test_json_non_ascii);
  g_test_add_func ("/json/syntax-errors", test_json_syntax_errors);
  g_test_add_func ("/toml/non-ascii", test_toml_non_ascii);
  g_test_add_func ("/toml/subtree-lifetime", test_toml_subtree_lifetime);
  return g_test_run ();
}

#include "config/edit.h"
#include "config/toml.h"
#include "temp-directory.h"

#include <unistd.h>

static const char *const key[] = { "tools", "search", "list", nullptr };

typedef struct
{
  const char *name, *before, *value, *after;
} EditCase;

/* clang-format off */
static const EditCase toml_cases[] = {
  { "empty", "", "[\"a\"]", "[tools.search]\nlist = [\"a\"]\n" },
  { "other-table", "# hi\n[ui]\nx = 1", "1", "# hi\n[ui]\nx = 1\n\n[tools.search]\nlist = 1\n" },
  { "same-value", "tools.search.list = [ 'a' ]", "[\"a\"]", "tools.search.list = [ 'a' ]" },
  { "dotted", "[tools]\nsearch.list = [] # why\n", "[\"a\"]", "[tools]\nsearch.list = [\"a\"] # why\n" },
  { "quoted", "[ \"tools\" . 'search' ]\n\t\"list\"=1\n", "2", "[ \"tools\" . 'search' ]\n\t\"list\"=2\n" },
  { "dotted-sibling", "[tools]\nsearch.x = 1 # x\n\n# ui\n[ui]\n", "2",
    "[tools]\nsearch.x = 1 # x\nsearch.list = 2\n\n# ui\n[ui]\n" },
  { "dotted-root", "tools.other.x = 1\n[ui]\n", "2", "tools.other.x = 1\ntools.search.list = 2\n[ui]\n" },
  { "empty-table", "[tools.search] # mine\n[ui]\n", "2", "[tools.search] # mine\nlist = 2\n[ui]\n" },
  { "sibling-table", "[tools.other]\nx = 1\n", "2", "[tools.other]\nx = 1\n\n[tools.search]\nlist = 2\n" },
  { "inline", "tools = { search = { list = 1, x = 1 } }\n", "2", "tools = { search = { list = 2, x = 1 } }\n" },
  { "inline-add", "[tools]\nsearch = { x = 1 }\n", "2", "[tools]\nsearch = { x = 1, list = 2 }\n" },
  { "inline-empty", "tools = {}\n", "2", "tools = {search.list = 2}\n" },
  { "inline-dotted", "tools = { search.x = 1 }\n", "2", "tools = { search.x = 1, search.list = 2 }\n" },
  { "bom-and-wide", "\uFEFFtools = { \"é😀\" = 'ü', search.list = 'ß' }", "2",
    "\uFEFFtools = { \"é😀\" = 'ü', search.list = 2 }" },
  { "cr", "# a\r[tools.search]\rx = 1\r", "2", "# a\r[tools.search]\rx = 1\rlist = 2\r" },
  { "crlf", "[tools.search]\r\nx = 1\r\n", "2", "[tools.search]\r\nx = 1\r\nlist = 2\r\n" },
  { "header-in-string", "s = '''\n[tools.search]\nlist = 1\n'''\n", "2",
    "s = '''\n[tools.search]\nlist = 1\n'''\n\n[tools.search]\nlist = 2\n" },
  { "escapes", "tools.search.list = 1", "\"a\\\"\\\\\\n\\u007f\"", "tools.search.list = \"a\\\"\\\\\\n\\u007F\"" },
  { "multiline", "tools.search.list = [ # top\n    'b', # keep, this\n    'c',\n    # 'x',\n    'd', # gone\n    'e' # last\n]\n",
    "[\"a\",\"b\",\"e\",\"f\"]",
    "tools.search.list = [ # top\n    \"a\",\n    'b', # keep, this\n    # 'x',\n     # gone\n    'e', # last\n    \"f\",\n]\n" },
  { "multiline-crlf", "tools.search.list = [\r\n  'a',\r\n  'b',\r\n]\r\n", "[\"b\",\"c\"]",
    "tools.search.list = [\r\n  'b',\r\n  \"c\",\r\n]\r\n" },
  { "multiline-emptied", "tools.search.list = [\n  'a',\n]\n", "[]", "tools.search.list = [\n]\n" },
};

static const EditCase json_cases[] = {
  { "empty", "{}\n", "1", "{\n  \"tools\": {\n    \"search\": {\n      \"list\": 1\n    }\n  }\n}\n" },
  { "large-integer-and-lone-surrogate", "{\n\t\"n\": 99999999999999999999, \"s\": \"\\ud83d\",\n\t\"tools\": {\"search\": {\"list\": 0}}\n}", "1",
    "{\n\t\"n\": 99999999999999999999, \"s\": \"\\ud83d\",\n\t\"tools\": {\"search\": {\"list\": 1}}\n}" },
  { "add", "{\"tools\": {\"search\": {\r\n  \"x\": 0\r\n}}}", "1", "{\"tools\": {\"search\": {\r\n  \"x\": 0,\r\n  \"list\": 1\r\n}}}" },
  { "duplicate-key", "{\"tools\":0,\"tools\":{\"search\":{\"list\":0}}}", "1", "{\"tools\":0,\"tools\":{\"search\":{\"list\":1}}}" },
};
/* clang-format on */

static void
test_edit_case (gconstpointer data)
{
  const EditCase *edit_case = data;
  g_autoptr (json_object) value = crib_json_parse (crib_span (edit_case->value), nullptr);
  g_autoptr (GString) text = g_string_new (edit_case->before);
  g_autoptr (GError) error = nullptr;

  (edit_case->before[0] == '{' ? crib_json_edit : crib_toml_edit) (
    text, "f", &(CribTomlChange){ key, value }, &error);
  g_assert_no_error (error);
  g_assert_cmpstr (text->str, ==, edit_case->after);
}

/* For any layout of an array, the edit sets the expected value and preserves every comment. */
static void
test_random_arrays (void)
{
  static const char *const gaps[] = { "", " ", "\n", "\r\n\t", " # ], '\n", "\n\n#\n " };
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (int iteration = 0; iteration < 2000; iteration++)
    {
      g_autoptr (GString) text = g_string_new ("[tools]\nsearch.list = [");
      g_autoptr (json_object) value = json_object_new_array ();

      for (int remaining = g_rand_int_range (random, 0, 5); remaining > 0; remaining--)
        g_string_append_printf (text, "%s'%d'%s%s", gaps[g_rand_int (random) % 6],
                                g_rand_int_range (random, 0, 5), gaps[g_rand_int (random) % 6],
                                remaining > 1 || g_rand_boolean (random) ? "," : "");
      g_string_append_printf (text, "%s] # end\nother = 1\n", gaps[g_rand_int (random) % 6]);
      for (int remaining = g_rand_int_range (random, 0, 5); remaining > 0; remaining--)
        json_object_array_add (value,
                               json_object_new_string_len (&"01234"[g_rand_int (random) % 5], 1));

      guint comment_count = g_string_replace (text, "#", "#", 0);
      g_assert_true (crib_toml_edit (text, "f", &(CribTomlChange){ key, value }, nullptr));
      g_assert_cmpuint (g_string_replace (text, "#", "#", 0), ==, comment_count);

      g_autoptr (json_object) root = crib_toml_parse (crib_span_from_gstring (text), "f", nullptr);
      json_object *list = nullptr;
      json_pointer_get (root, "/tools/search/list", &list);
      g_assert_true (json_object_equal (list, value));
    }
}

static void
assert_content (const char *path, const char *expected)
{
  g_autofree char *text = nullptr;

  g_assert_true (g_file_get_contents (path, &text, nullptr, nullptr));
  g_assert_cmpstr (text, ==, expected);
}

static void
test_edit_preserves_link_and_mode (void)
{
  const char *link = "link.toml";
  const char *target = "target.toml";
  g_autoptr (json_object) one = json_object_new_int (1);
  GStatBuf info;

  g_assert_true (crib_toml_edit_file (
    target, &(CribTomlChange){ (const char *[]){ "a", nullptr }, one }, 1, nullptr));
  g_assert_no_errno (symlink ("target.toml", link));
  g_assert_no_errno (g_chmod (target, 0662));
  g_assert_true (crib_toml_edit_file (link, &(CribTomlChange){ key, one }, 1, nullptr));

  assert_content (target, "a = 1\n\n[tools.search]\nlist = 1\n");
  g_assert_true (g_file_test (link, G_FILE_TEST_IS_SYMLINK));
  g_assert_no_errno (g_stat (target, &info));
  g_assert_cmpint (info.st_mode & 0777, ==, 0662);
}

static void
test_failure_preserves_file (void)
{
  static const char *const texts[] = { "a = 1\nb = \n", "a = 1\ntools = 5\n" };
  const char *path = "x.toml";
  g_autoptr (json_object) two = json_object_new_int (2);
  const CribTomlChange changes[] = { { (const char *[]){ "a", nullptr }, two }, { key, two } };

  for (gsize i = 0; i < G_N_ELEMENTS (texts); i++)
    {
      g_autoptr (GError) error = nullptr;

      g_assert_true (g_file_set_contents (path, texts[i], -1, nullptr));
      g_assert_false (crib_toml_edit_file (path, changes, 2, &error));
      g_assert_nonnull (strstr (error->message, "x.toml:2: "));
      assert_content (path, texts[i]);
    }
}

static void
add_cases (const char *group, const EditCase *cases, gsize count)
{
  for (gsize i = 0; i < count; i++)
    {
      g_autofree char *path = g_strconcat (group, cases[i].name, nullptr);
      g_test_add_data_func (path, &cases[i], test_edit_case);
    }
}

static void
test_removal (void)
{
  static const struct
  {
    const char *before, *after;
  } cases[] = {
    { "{\"s\": {\"a\": 1, \"b\": 2, \"a\": 3}}", "{\"s\": { \"b\": 2}}" },
    { "{\"s\": {\"b\": 2, // x,\n\"a\": 1}}", "{\"s\": {\"b\": 2 // x,\n}}" },
    { "{\"s\": {\n  \"a\": 1 /* , */, // x\n}}", "{\"s\": {\n /* , */ // x\n}}" },
    { "{\"s\": {\r\n  \"b\": 2,\r\n  \"a\": {},\r\n}}", "{\"s\": {\r\n  \"b\": 2,\r\n}}" },
    { "{\"s\": [\"a\"]}", "{\"s\": [\"a\"]}" },
    { "x = 1\n\n[s.a]\nk = [\n  1,\n]\n# x\n[s.b]\n[s.a.e]\nk = 2", "x = 1\n# x\n[s.b]\n" },
    { "[s]\na.k = '''\n[s.b]\n'''\nb = 1\na.l = 2\n", "[s]\nb = 1\n" },
    { "\uFEFF[s.a]\r\nk = 1\r\n", "\uFEFF" },
    { "s = { a = { k = 1 }, b = 2 } # x\n", "s = { b = 2 } # x\n" },
  };
  const CribTomlChange removal = { (const char *[]){ "s", "a", nullptr } };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (GString) text = g_string_new (cases[i].before);

      g_assert_true (
        (text->str[0] == '{' ? crib_json_edit : crib_toml_edit) (text, "file", &removal, nullptr));
      g_assert_cmpstr (text->str, ==, cases[i].after);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, nullptr);
  add_cases ("/edit/toml/", toml_cases, G_N_ELEMENTS (toml_cases));
  add_cases ("/edit/json/", json_cases, G_N_ELEMENTS (json_cases));
  add_temp_directory_test ("/edit/random-arrays", test_random_arrays);
  add_temp_directory_test ("/edit/preserves-link-and-mode", test_edit_preserves_link_and_mode);
  add_temp_directory_test ("/edit/failure-preserves-file", test_failure_preserves_file);
  g_test_add_func ("/edit/removal", test_removal);
  return g_test_run ();
}

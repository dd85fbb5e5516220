#include "base/json-span.h"

#include "base/json.h"

static void
test_validity (void)
{
  static const char *const good[] = { "0",  " -1.5e+3 ", "\"\\u00e9\\n\"",
                                      "[]", "{ }",       "[1,[true,null],{\"a\":false}]" };
  static const char *const bad[] = { "",        "01",        "1.",     "-",       "1e",
                                     "tru",     "\"a",       "\"\n\"", "\"\\x\"", "[1,]",
                                     "{\"a\"}", "{\"a\":1]", "1 2" };

  for (gsize i = 0; i < G_N_ELEMENTS (good); i++)
    g_assert_true (crib_json_span_is_valid (crib_span (good[i])));
  for (gsize i = 0; i < G_N_ELEMENTS (bad); i++)
    g_assert_false (crib_json_span_is_valid (crib_span (bad[i])));

  g_autofree char *deep = g_strnfill (1000000, '[');
  g_assert_false (crib_json_span_is_valid (crib_span (deep)));
}

static void
test_members (void)
{
  CribSpan json = crib_span ("{\"x\":\"}\\\"\", \"i\\u0064\" : 4611686018427387905 ,\"n\":5e0}");
  gint64 number = 0;

  g_assert_true (crib_span_equals (crib_json_span_get_member (json, "id"), "4611686018427387905"));
  g_assert_null (crib_json_span_get_member (json, "absent").data);
  g_assert_false (crib_json_span_get_integer (crib_json_span_get_member (json, "id"), &number));
  g_assert_true (crib_json_span_get_integer (crib_json_span_get_member (json, "n"), &number));
  g_assert_cmpint (number, ==, 5);
}

static void
test_surrogates (void)
{
  g_autofree char *text =
    crib_json_span_dup_string (crib_span ("\"\\ud83d\\ude00 \\ud83d \\ude00\\ud83d\""));

  g_assert_cmpstr (text, ==, "😀 \uFFFD \uFFFD\uFFFD");
}

/* json-c is the reference implementation. */
static void
test_round_trip (void)
{
  static const gunichar alphabet[] = {
    'a', 'b', ' ', '"', '\\', '\n', 0, 0x1F, 0x7F, 0xE9, 0x1F600
  };
  g_autoptr (GRand) chance = g_rand_new_with_seed (1);

  for (int round = 0; round < 2000; round++)
    {
      g_autoptr (GString) text = g_string_new (nullptr);
      g_autoptr (GString) json = g_string_new (nullptr);

      for (int left = g_rand_int_range (chance, 0, 40); left > 0; left--)
        g_string_append_unichar (text,
                                 alphabet[g_rand_int_range (chance, 0, G_N_ELEMENTS (alphabet))]);
      crib_json_append_quoted (json, crib_span_from_gstring (text));

      g_autoptr (GBytes) ours = crib_json_span_unquote (crib_span_from_gstring (json));
      g_autoptr (json_object) theirs = crib_json_parse (crib_span_from_gstring (json), nullptr);
      CribSpan back = crib_span_from_bytes (ours);
      g_assert_cmpmem (back.data, back.length, text->str, text->len);
      g_assert_cmpmem (json_object_get_string (theirs), json_object_get_string_len (theirs),
                       text->str, text->len);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, nullptr);
  g_test_add_func ("/raw/validity", test_validity);
  g_test_add_func ("/raw/members", test_members);
  g_test_add_func ("/raw/surrogates", test_surrogates);
  g_test_add_func ("/raw/round-trip", test_round_trip);
  return g_test_run ();
}

#include "base/utf8.h"

#define ROUNDS 20000

/* The reference implementation. Unlike toolcrib, GLib rejects NUL. */
static bool
is_valid_by_glib (const GString *text)
{
  g_autofree char *copy = g_memdup2 (text->str, text->len + 1);

  for (gsize i = 0; i < text->len; i++)
    if (copy[i] == '\0')
      copy[i] = ' ';
  return g_utf8_validate_len (copy, text->len, nullptr);
}

static void
test_validity (void)
{
  static const char *const parts[] = { "a",  "some plain ASCII text, longer than a block",
                                       "é",  "€",
                                       "😀", "" /* NUL */ };
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (int round = 0; round < ROUNDS; round++)
    {
      GString *text = g_string_new ("a");

      for (int count = g_rand_int_range (random, 0, 40); count > 0; count--)
        {
          const char *part = parts[g_rand_int_range (random, 0, G_N_ELEMENTS (parts))];

          g_string_append_len (text, part, (gssize) MAX (strlen (part), 1));
        }
      if (g_rand_boolean (random))
        text->str[g_rand_int_range (random, 0, (gint32) text->len)] = (char) g_rand_int (random);

      bool expected = is_valid_by_glib (text);
      g_autoptr (GBytes) bytes = g_string_free_to_bytes (text);
      g_autoptr (GBytes) mended = crib_utf8_make_valid (bytes);

      g_assert_cmpint (crib_utf8_is_valid (crib_span_from_bytes (bytes)), ==, expected);
      g_assert_cmpint (g_bytes_equal (bytes, mended), ==, expected);
      g_assert_true (crib_utf8_is_valid (crib_span_from_bytes (mended)));
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, nullptr);
  g_test_add_func ("/text/validity", test_validity);
  return g_test_run ();
}

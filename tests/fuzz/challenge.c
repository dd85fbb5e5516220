/* Fuzzes the WWW-Authenticate parser: values are printable, and survive quoting. */
#include "mcp/client/oauth/challenge.h"

int
LLVMFuzzerTestOneInput (const guint8 *data, size_t size)
{
  g_autofree char *text = g_strndup ((const char *) data, size) ?: g_strdup ("");
  g_auto (CribChallenge) challenge = crib_challenge_parse (text);
  const char *values[] = { challenge.resource_metadata, challenge.scope, challenge.error };

  for (gsize i = 0; i < G_N_ELEMENTS (values); i++)
    g_assert_true (values[i] == nullptr || crib_oauth_is_printable (values[i]));

  g_autoptr (GString) quoted = g_string_new (text);
  g_string_replace (quoted, "\\", "\\\\", 0);
  g_string_replace (quoted, "\"", "\\\"", 0);

  g_autofree char *header = g_strdup_printf ("Basic realm=\"%s\", error=other, Bearer scope=\"%s\"",
                                             quoted->str, quoted->str);
  g_auto (CribChallenge) reparsed = crib_challenge_parse (header);
  g_assert_cmpstr (reparsed.scope, ==, crib_oauth_is_printable (text) ? text : nullptr);
  g_assert_null (reparsed.error);
  return 0;
}

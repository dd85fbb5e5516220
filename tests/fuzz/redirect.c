/* Fuzzes the parser of a pasted redirect: a code requires the expected `state` and `iss`. */
#include "mcp/client/oauth/redirect.h"

#include <string.h>

int
LLVMFuzzerTestOneInput (const guint8 *data, size_t size)
{
  static const CribExpectedRedirect expected = { "http://127.0.0.1:8000/callback", "expected",
                                                 "issuer", true };
  g_autofree char *url = g_strndup ((const char *) data, size) ?: g_strdup ("");
  g_autoptr (GError) error = nullptr;
  g_autofree char *code = crib_redirect_parse (url, &expected, &error);

  g_assert_true ((code == nullptr) != (error == nullptr));
  if (code == nullptr)
    return 0;

  const char *query = strchr (url, '?') + 1;
  g_autofree char *trimmed = g_strchomp (g_strndup (query, strcspn (query, "#")));
  g_autoptr (GHashTable) params =
    g_uri_parse_params (trimmed, -1, "&", G_URI_PARAMS_WWW_FORM, nullptr);
  g_assert_cmpstr (g_hash_table_lookup (params, "state"), ==, expected.state);
  g_assert_cmpstr (g_hash_table_lookup (params, "iss"), ==, expected.issuer);
  g_assert_cmpstr (g_hash_table_lookup (params, "code"), ==, code);
  return 0;
}

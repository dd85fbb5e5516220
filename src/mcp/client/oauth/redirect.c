#include "mcp/client/oauth/redirect.h"

#include "base/error.h"
#include "mcp/client/oauth/url.h"

#include <string.h>

/* Returns the decoded parameters of @uri. A repeated one is an error, as RFC 6749 requires. */
static GHashTable *
parse_query (GUri *uri, GError **error)
{
  g_autoptr (GHashTable) params = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  g_autoptr (GError) syntax_error = nullptr;
  bool is_unique = true;
  GUriParamsIter iter;

  g_uri_params_iter_init (&iter, g_uri_get_query (uri) ?: "", -1, "&", G_URI_PARAMS_WWW_FORM);
  for (char *name, *value; g_uri_params_iter_next (&iter, &name, &value, &syntax_error);)
    is_unique &= g_hash_table_insert (params, name, value);
  if (is_unique && syntax_error == nullptr)
    return g_steal_pointer (&params);
  crib_set_error_invalid (error, "the redirect has a malformed or repeated parameter");
  return nullptr;
}

static bool
check_params (GHashTable *params, const CribExpectedRedirect *expected, GError **error)
{
  const char *issuer = g_hash_table_lookup (params, "iss");
  const char *error_code = g_hash_table_lookup (params, "error");
  const char *description = g_hash_table_lookup (params, "error_description");
  const char *code = g_hash_table_lookup (params, "code");

  if (g_strcmp0 (g_hash_table_lookup (params, "state"), expected->state) != 0)
    return crib_set_error_invalid (
      error, "the redirect is refused: its \"state\" is wrong, so it belongs to another login");
  if (issuer != nullptr ? !g_str_equal (issuer, expected->issuer) : expected->requires_issuer)
    return crib_set_error_invalid (
      error, "the redirect is refused: its \"iss\" is %s, but must be the issuer %s",
      issuer != nullptr ? "different" : "missing", expected->issuer);
  if (error_code != nullptr)
    return crib_set_error_failed (error, "the authorization server reported %s%s%s", error_code,
                                  description != nullptr ? ": " : "", description ?: "");
  if (code == nullptr || code[0] == '\0')
    return crib_set_error_invalid (error, "the redirect has no \"code\"");
  return true;
}

char *
crib_redirect_parse (const char *url, const CribExpectedRedirect *expected, GError **error)
{
  g_autofree char *trimmed = g_strstrip (g_strndup (url, strcspn (url, "#")));
  g_autoptr (GUri) uri = crib_url_parse (trimmed);
  g_autoptr (GUri) expected_uri = crib_url_parse (expected->redirect_uri);

  g_assert (expected_uri != nullptr);
  if (uri == nullptr || !crib_url_has_same_origin (uri, expected_uri)
      || !g_str_equal (g_uri_get_path (uri), g_uri_get_path (expected_uri)))
    {
      crib_set_error_invalid (error, "the redirect is refused: it %s. Expected all of %s?…",
                              uri == nullptr ? "is not a URL" : "has another origin or path",
                              expected->redirect_uri);
      return nullptr;
    }

  g_autoptr (GHashTable) params = parse_query (uri, error);
  if (params == nullptr || !check_params (params, expected, error))
    return nullptr;
  return g_strdup (g_hash_table_lookup (params, "code"));
}

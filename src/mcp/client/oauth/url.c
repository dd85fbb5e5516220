#include "mcp/client/oauth/url.h"

#include "mcp/client/oauth/challenge.h"

#include <string.h>

GUri *
crib_url_parse (const char *url)
{
  if (url == nullptr || !crib_oauth_is_printable (url) || strpbrk (url, " \\#") != nullptr)
    return nullptr;

  g_autoptr (GUri) uri =
    g_uri_parse (url, G_URI_FLAGS_ENCODED | G_URI_FLAGS_SCHEME_NORMALIZE, nullptr);
  if (uri == nullptr || g_uri_get_host (uri) == nullptr || g_uri_get_host (uri)[0] == '\0'
      || !g_strv_contains ((const char *[]){ "http", "https", nullptr }, g_uri_get_scheme (uri)))
    return nullptr;
  return g_steal_pointer (&uri);
}

bool
crib_url_is_loopback (GUri *uri)
{
  return g_strv_contains ((const char *[]){ "localhost", "127.0.0.1", "::1", nullptr },
                          g_uri_get_host (uri));
}

bool
crib_url_is_secure (const char *url, bool allows_loopback)
{
  g_autoptr (GUri) uri = crib_url_parse (url);

  return uri != nullptr
         && (g_str_equal (g_uri_get_scheme (uri), "https")
             || (allows_loopback && crib_url_is_loopback (uri)));
}

bool
crib_url_has_same_origin (GUri *a, GUri *b)
{
  return g_str_equal (g_uri_get_scheme (a), g_uri_get_scheme (b))
         && g_ascii_strcasecmp (g_uri_get_host (a), g_uri_get_host (b)) == 0
         && g_uri_get_port (a) == g_uri_get_port (b);
}

char *
crib_url_dup_with_path (GUri *uri, const char *path)
{
  int default_port = g_str_equal (g_uri_get_scheme (uri), "https") ? 443 : 80;
  int port = g_uri_get_port (uri) != default_port ? g_uri_get_port (uri) : -1;

  return g_uri_join (G_URI_FLAGS_ENCODED, g_uri_get_scheme (uri), nullptr, g_uri_get_host (uri),
                     port, path, nullptr, nullptr);
}

char *
crib_url_dup_trimmed_path (GUri *uri)
{
  const char *path = g_uri_get_path (uri);

  return g_strndup (path, strlen (path) - (g_str_has_suffix (path, "/") ? 1 : 0));
}

void
crib_form_append (GString *form, const char *name, const char *value)
{
  if (value == nullptr)
    return;
  if (form->len > 0)
    g_string_append_c (form, '&');
  g_string_append_uri_escaped (form, name, nullptr, false);
  g_string_append_c (form, '=');
  g_string_append_uri_escaped (form, value, nullptr, false);
}

#include "mcp/client/cookie-jar.h"

/* The minimum capacity that RFC 6265 asks of a client. */
constexpr guint MAX_COOKIES = 50;
constexpr gsize MAX_COOKIE_BYTES = 4096;

struct CribCookieJar
{
  GHashTable *values; /* by name */
};

CribCookieJar *
crib_cookie_jar_new (void)
{
  CribCookieJar jar = { g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free) };

  return g_memdup2 (&jar, sizeof jar);
}

void
crib_cookie_jar_free (CribCookieJar *jar)
{
  g_hash_table_unref (jar->values);
  g_free (jar);
}

static void
store_cookie (CribCookieJar *jar, const char *cookie)
{
  g_autofree char *pair = g_strndup (cookie, strcspn (cookie, ";"));
  g_auto (GStrv) parts = g_strsplit (pair, "=", 2);

  if (g_strv_length (parts) != 2 || strlen (pair) > MAX_COOKIE_BYTES)
    return;
  g_hash_table_remove (jar->values, g_strstrip (parts[0]));
  if (g_hash_table_size (jar->values) < MAX_COOKIES && g_strstrip (parts[1])[0] != '\0'
      && !g_regex_match_simple (";\\s*max-age=[0-]", cookie, G_REGEX_CASELESS | G_REGEX_RAW, 0))
    g_hash_table_insert (jar->values, g_strdup (parts[0]), g_strdup (parts[1]));
}

void
crib_cookie_jar_store (CribCookieJar *jar, const char *set_cookie)
{
  if (set_cookie == nullptr)
    return;

  /* The comma in an `Expires` date is not followed by `name=`. */
  g_auto (GStrv) cookies =
    g_regex_split_simple (",(?=\\s*+[^\\s=;,]++=)", set_cookie, G_REGEX_RAW, 0);
  for (GStrv cookie = cookies; *cookie != nullptr; cookie++)
    store_cookie (jar, *cookie);
}

void
crib_cookie_jar_add_headers (CribCookieJar *jar, GStrvBuilder *builder, const char *const *headers)
{
  g_autoptr (GString) cookies = g_string_new (nullptr);
  GHashTableIter iter;

  for (; headers != nullptr && *headers != nullptr; headers += 2)
    if (g_ascii_strcasecmp (headers[0], "Cookie") == 0)
      g_string_assign (cookies, headers[1]);
    else
      g_strv_builder_add_many (builder, headers[0], headers[1], nullptr);
  g_hash_table_iter_init (&iter, jar->values);
  for (gpointer name, value; g_hash_table_iter_next (&iter, &name, &value);)
    g_string_append_printf (cookies, "%s%s=%s", cookies->len > 0 ? "; " : "", (char *) name,
                            (char *) value);
  if (cookies->len > 0)
    g_strv_builder_add_many (builder, "Cookie", cookies->str, nullptr);
}

#include "frontend/mcp/access.h"

#include "base/error.h"
#include "base/span.h"
#include "base/utf8.h"

#define SCHEME "Bearer "

CribAccess *
crib_access_new (const char *address, GStrv allowed_hosts, GError **error)
{
  const char *colon = strrchr (address, ':');
  g_autofree char *uri = colon == nullptr   ? g_strconcat ("http://127.0.0.1:", address, nullptr)
                         : colon == address ? g_strconcat ("http://127.0.0.1", address, nullptr)
                                            : g_strconcat ("http://", address, nullptr);
  g_autofree char *host = nullptr;
  int port = -1;

  if (strpbrk (address, "/@?#") != nullptr
      || !g_uri_split_network (uri, G_URI_FLAGS_NONE, nullptr, &host, &port, nullptr) || port < 0)
    {
      crib_set_error_invalid (
        error, "--http takes PORT or HOST:PORT, such as 8080 or [::1]:8080, not \"%s\"", address);
      return nullptr;
    }

  CribAccess *access = g_new (CribAccess, 1);
  *access = (CribAccess){
    .host = g_steal_pointer (&host),
    .port = (guint16) port,
    .allowed_hosts = g_strdupv (allowed_hosts),
    .digests = g_ptr_array_new_with_free_func (g_free),
    .tokens = g_ptr_array_new_with_free_func (g_free),
  };
  return access;
}

void
crib_access_free (CribAccess *access)
{
  g_ptr_array_unref (access->digests);
  g_ptr_array_unref (access->tokens);
  g_strfreev (access->allowed_hosts);
  g_free (access->host);
  g_free (access);
}

/* Digests have a fixed length, so a comparison leaks neither the length nor a prefix of a token. */
static char *
compute_digest (const char *token)
{
  return g_compute_checksum_for_string (G_CHECKSUM_SHA256, token, -1);
}

static int
find_digest (const CribAccess *access, const char *digest)
{
  int index = -1;

  for (guint i = 0; i < access->digests->len; i++)
    {
      const char *known = access->digests->pdata[i];
      volatile char difference = 0;

      for (gsize offset = 0; known[offset] != '\0'; offset++)
        difference |= known[offset] ^ digest[offset];
      if (difference == 0)
        index = (int) i;
    }
  return index;
}

static bool
is_token (const char *text)
{
  while (g_ascii_isgraph (*text))
    text++;
  return *text == '\0';
}

bool
crib_access_add_tokens (CribAccess *access, GBytes *text, const char *source, GError **error)
{
  CribSpan span = crib_span_from_bytes (text);

  if (memchr (span.data, '\0', span.length) != nullptr)
    return crib_set_error_invalid (error, "%s is UTF-16 or binary. Save it as UTF-8.", source);

  g_autofree char *contents = crib_span_dup (crib_utf8_skip_bom (span));
  g_auto (GStrv) lines =
    g_strsplit (contents, strchr (contents, '\n') != nullptr ? "\n" : "\r", -1);
  for (guint i = 0; lines[i] != nullptr; i++)
    {
      const char *token = g_strstrip (lines[i]);

      if (token[0] == '\0' || token[0] == '#')
        continue;
      if (!is_token (token))
        return crib_set_error_invalid (
          error, "%s:%u: a line must contain one token, of ASCII characters without spaces.",
          source, i + 1);

      g_autofree char *digest = compute_digest (token);
      g_ptr_array_add (access->tokens, g_strdup (token));
      if (find_digest (access, digest) < 0)
        g_ptr_array_add (access->digests, g_steal_pointer (&digest));
    }
  return true;
}

int
crib_access_find_client (const CribAccess *access, const char *value)
{
  if (value == nullptr || g_ascii_strncasecmp (value, SCHEME, strlen (SCHEME)) != 0)
    return -1;

  value += strlen (SCHEME);
  g_autofree char *digest = compute_digest (value + strspn (value, " "));
  return find_digest (access, digest);
}

static bool
contains_host (const char *host, const char *const *names)
{
  while (names != nullptr && *names != nullptr && g_ascii_strcasecmp (host, *names) != 0)
    names++;
  return names != nullptr && *names != nullptr;
}

/* Ignores the port: a tunnel or a container changes it, and DNS rebinding depends only on the name.
 */
bool
crib_access_allows_origin (const CribAccess *access, const char *value, const char *local_address)
{
  const char *const local_names[] = { "localhost",  "127.0.0.1",   "::1",
                                      access->host, local_address, nullptr };
  g_autofree char *host = nullptr;

  return strchr (value, '@') == nullptr
         && g_uri_split_network (value, G_URI_FLAGS_NONE, nullptr, &host, nullptr, nullptr)
         && (contains_host (host, local_names)
             || contains_host (host, (const char *const *) access->allowed_hosts));
}

bool
crib_access_allows_host (const CribAccess *access, const char *value, const char *local_address)
{
  g_autofree char *origin = g_strconcat ("http://", value, nullptr);

  return crib_access_allows_origin (access, origin, local_address);
}

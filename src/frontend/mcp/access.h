/* access.h: access control for the HTTP endpoint: its address, tokens and allowed host names. */
#pragma once

#include <glib.h>

/* Read-only outside this module. */
typedef struct
{
  char *host; /* a name, or an address without brackets */
  guint16 port;
  GStrv allowed_hosts; /* may be nullptr */
  GPtrArray *digests;  /* of the tokens, one for each client */
  GPtrArray *tokens;   /* for redaction only: comparisons use the digests */
} CribAccess;

/* @address is PORT, :PORT or HOST:PORT; the default host is loopback. */
[[nodiscard]] CribAccess *crib_access_new (const char *address,
                                           GStrv allowed_hosts,
                                           GError **error);
void crib_access_free (CribAccess *access);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribAccess, crib_access_free)

/* Adds a client for each line of @text that is not blank or a comment. An error includes @source
 * and the line number, but never a token.
 */
[[nodiscard]] bool crib_access_add_tokens (CribAccess *access,
                                           GBytes *text,
                                           const char *source,
                                           GError **error);

/* Returns the index of the client whose token is in the Authorization header @value, or -1. The
 * comparison takes constant time.
 */
int crib_access_find_client (const CribAccess *access, const char *value);

/* Whether the Host or Origin header @value is allowed on a connection to @local_address. */
bool crib_access_allows_host (const CribAccess *access,
                              const char *value,
                              const char *local_address);
bool crib_access_allows_origin (const CribAccess *access,
                                const char *value,
                                const char *local_address);

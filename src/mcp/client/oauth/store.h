/* store.h: the OAuth credentials of one server, which all of a user's processes share.
 *
 * A store is a private directory for one server name and URL. Its files are replaced atomically, so
 * reading needs no lock. A process that changes the credentials holds the lock from before it reads
 * them until it has saved them.
 */
#pragma once

#include "base/redactor.h"
#include "mcp/client/oauth/challenge.h"

/* Any string may be nullptr. */
typedef struct
{
  char *issuer, *token_endpoint, *revocation_endpoint;
  char *resource, *resource_metadata_url;

  char *client_id, *auth_method;
  char *client_secret, *registered_redirect_uri; /* only after dynamic registration */

  char *access_token, *refresh_token;
  char *scope;                        /* as requested, which may differ from what was granted */
  gint64 issued_at_ms, expires_at_ms; /* Unix time; the second is 0 if it is unknown */
} CribCredentials;

void crib_credentials_free (CribCredentials *credentials);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribCredentials, crib_credentials_free)

/* Removes both tokens, and keeps the client. */
void crib_credentials_clear_tokens (CribCredentials *credentials);

/* Adds the tokens and the client secret to @redactor. */
void crib_credentials_add_secrets (const CribCredentials *credentials, CribRedactor *redactor);

/* Returns the parent directory of all stores. Each save updates its modification time. */
[[nodiscard]] char *crib_token_stores_dup_directory (const char *agent_dir);

/* Adds the secrets of every store in @directory, also of servers that this process does not use. */
void crib_token_stores_add_secrets (const char *directory, CribRedactor *redactor);

/* Returns the path of a store, which is the @store of the functions below. It need not exist. */
[[nodiscard]] char *crib_token_store_dup_path (const char *agent_dir,
                                               const char *server_name,
                                               const char *server_url);

/* Returns a descriptor that holds the lock until it is closed, or -1. Unless @should_wait, a lock
 * that another descriptor holds is the error G_FILE_ERROR_AGAIN.
 */
[[nodiscard]] int crib_token_store_lock (const char *store, bool should_wait, GError **error);

/* Returns empty credentials if the file is missing, corrupt or of another version. */
[[nodiscard]] CribCredentials *crib_token_store_load (const char *store);

/* These require the lock. The second removes every file, including those of an interrupted save. */
[[nodiscard]] bool crib_token_store_save (const char *store,
                                          const CribCredentials *credentials,
                                          GError **error);
[[nodiscard]] bool crib_token_store_clear (const char *store, GError **error);

/* The server's last WWW-Authenticate header, for the next login, which is usually another process.
 * It is "" if the server sent none. A nullptr @header removes it. Errors are ignored, because a
 * login also works without it.
 */
void crib_token_store_save_challenge (const char *store, const char *header);

/* Returns whether there is a saved challenge. @challenge is set in either case. */
bool crib_token_store_load_challenge (const char *store, CribChallenge *challenge);

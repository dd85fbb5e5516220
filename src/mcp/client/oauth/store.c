#include "mcp/client/oauth/store.h"

#include "base/json-span.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>

#define CREDENTIALS_FILE "credentials.json"
#define CHALLENGE_FILE "challenge.json"

constexpr gint64 FORMAT_VERSION = 1;

/* clang-format off */
#define FIELD(name) { #name, offsetof (CribCredentials, name) }
static const struct
{
  const char *key;
  gsize offset;
} string_fields[] = {
  FIELD (issuer), FIELD (token_endpoint), FIELD (revocation_endpoint), FIELD (resource),
  FIELD (resource_metadata_url), FIELD (client_id), FIELD (auth_method), FIELD (client_secret),
  FIELD (registered_redirect_uri), FIELD (access_token), FIELD (refresh_token), FIELD (scope),
};
/* clang-format on */

#define STRING_FIELD(credentials, index)                                                           \
  G_STRUCT_MEMBER (char *, credentials, string_fields[index].offset)

void
crib_credentials_free (CribCredentials *credentials)
{
  for (gsize i = 0; i < G_N_ELEMENTS (string_fields); i++)
    g_free (STRING_FIELD (credentials, i));
  g_free (credentials);
}

void
crib_credentials_clear_tokens (CribCredentials *credentials)
{
  g_clear_pointer (&credentials->access_token, g_free);
  g_clear_pointer (&credentials->refresh_token, g_free);
}

void
crib_credentials_add_secrets (const CribCredentials *credentials, CribRedactor *redactor)
{
  const char *secrets[] = { credentials->access_token, credentials->refresh_token,
                            credentials->client_secret };

  for (gsize i = 0; i < G_N_ELEMENTS (secrets); i++)
    if (secrets[i] != nullptr)
      crib_redactor_add_secret (redactor, secrets[i], CRIB_SECRET_CERTAIN);
}

char *
crib_token_stores_dup_directory (const char *agent_dir)
{
  return g_build_filename (agent_dir, "toolcrib-oauth", nullptr);
}

void
crib_token_stores_add_secrets (const char *directory, CribRedactor *redactor)
{
  g_autoptr (GDir) stores = g_dir_open (directory, 0, nullptr);

  for (const char *name; stores != nullptr && (name = g_dir_read_name (stores)) != nullptr;)
    {
      g_autofree char *store = g_build_filename (directory, name, nullptr);
      g_autoptr (CribCredentials) credentials = crib_token_store_load (store);

      crib_credentials_add_secrets (credentials, redactor);
    }
}

char *
crib_token_store_dup_path (const char *agent_dir, const char *server_name, const char *server_url)
{
  g_autofree char *key = g_strjoin ("\n", server_name, server_url, nullptr);
  g_autofree char *hash = g_compute_checksum_for_string (G_CHECKSUM_SHA256, key, -1);
  g_autofree char *directory = crib_token_stores_dup_directory (agent_dir);

  return g_build_filename (directory, hash, nullptr);
}

static bool
set_error_from_errno (GError **error, const char *action, const char *path)
{
  int code = errno;

  g_set_error (error, G_FILE_ERROR, g_file_error_from_errno (code), "could not %s %s: %s", action,
               path, g_strerror (code));
  return false;
}

int
crib_token_store_lock (const char *store, bool should_wait, GError **error)
{
  int fd = g_mkdir_with_parents (store, 0700) == 0 ? open (store, O_RDONLY | O_CLOEXEC) : -1;

  if (fd >= 0 && flock (fd, should_wait ? LOCK_EX : LOCK_EX | LOCK_NB) == 0)
    return fd;
  set_error_from_errno (error, "lock", store);
  if (fd >= 0)
    close (fd);
  return -1;
}

/* Returns a JSON object of FORMAT_VERSION, or nullptr. */
static char *
read_document (const char *store, const char *name)
{
  g_autofree char *path = g_build_filename (store, name, nullptr);
  g_autofree char *text = nullptr;
  gint64 version = 0;

  g_file_get_contents (path, &text, nullptr, nullptr);
  crib_json_span_get_integer (crib_json_span_get_member (crib_span (text), "version"), &version);
  return version == FORMAT_VERSION ? g_steal_pointer (&text) : nullptr;
}

/* Completes the open object @json, and replaces the file @name with it. */
static bool
write_document (const char *store, const char *name, GString *json, GError **error)
{
  g_autofree char *path = g_build_filename (store, name, nullptr);

  crib_json_write_integer (json, "version", FORMAT_VERSION);
  g_string_append_c (crib_json_end_object (json), '\n');
  return g_file_set_contents_full (path, json->str, (gssize) json->len,
                                   G_FILE_SET_CONTENTS_CONSISTENT, 0600, error);
}

CribCredentials *
crib_token_store_load (const char *store)
{
  g_autofree char *text = read_document (store, CREDENTIALS_FILE);
  CribSpan json = crib_span (text);
  CribCredentials *credentials = g_new0 (CribCredentials, 1);

  for (gsize i = 0; i < G_N_ELEMENTS (string_fields); i++)
    STRING_FIELD (credentials, i) =
      crib_json_span_dup_string (crib_json_span_get_member (json, string_fields[i].key));
  crib_json_span_get_integer (crib_json_span_get_member (json, "issued_at_ms"),
                              &credentials->issued_at_ms);
  crib_json_span_get_integer (crib_json_span_get_member (json, "expires_at_ms"),
                              &credentials->expires_at_ms);
  if (credentials->token_endpoint == nullptr || credentials->client_id == nullptr)
    crib_credentials_clear_tokens (credentials);
  return credentials;
}

bool
crib_token_store_save (const char *store, const CribCredentials *credentials, GError **error)
{
  g_autoptr (GString) json = crib_json_new_object ();
  g_autofree char *directory = g_path_get_dirname (store);

  for (gsize i = 0; i < G_N_ELEMENTS (string_fields); i++)
    crib_json_write_string (json, string_fields[i].key, STRING_FIELD (credentials, i));
  crib_json_write_integer (json, "issued_at_ms", credentials->issued_at_ms);
  crib_json_write_integer (json, "expires_at_ms", credentials->expires_at_ms);
  if (!write_document (store, CREDENTIALS_FILE, json, error))
    return false;
  utimensat (AT_FDCWD, directory, nullptr, 0);
  return true;
}

bool
crib_token_store_clear (const char *store, GError **error)
{
  g_autoptr (GDir) directory = g_dir_open (store, 0, error);

  for (const char *name; directory != nullptr && (name = g_dir_read_name (directory)) != nullptr;)
    {
      g_autofree char *path = g_build_filename (store, name, nullptr);

      if (g_unlink (path) != 0 && errno != ENOENT)
        return set_error_from_errno (error, "remove", path);
    }
  return directory != nullptr;
}

static char *
read_challenge (const char *store)
{
  g_autofree char *text = read_document (store, CHALLENGE_FILE);

  return crib_json_span_dup_string (crib_json_span_get_member (crib_span (text), "header"));
}

void
crib_token_store_save_challenge (const char *store, const char *header)
{
  g_autofree char *path = g_build_filename (store, CHALLENGE_FILE, nullptr);
  g_autofree char *previous = read_challenge (store);
  g_autofree char *valid = header != nullptr ? g_utf8_make_valid (header, -1) : nullptr;
  g_autoptr (GString) json = crib_json_new_object ();

  crib_json_write_string (json, "header", valid);
  if (header == nullptr)
    g_unlink (path);
  else if (g_strcmp0 (valid, previous) != 0 && g_mkdir_with_parents (store, 0700) == 0)
    write_document (store, CHALLENGE_FILE, json, nullptr);
}

bool
crib_token_store_load_challenge (const char *store, CribChallenge *challenge)
{
  g_autofree char *header = read_challenge (store);

  *challenge = crib_challenge_parse (header);
  return header != nullptr;
}

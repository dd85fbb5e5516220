/* options.h: the OAuth settings of one server. */
#pragma once

#include <glib.h>

typedef enum : guint8
{
  CRIB_REGISTRATION_AUTO,
  CRIB_REGISTRATION_DYNAMIC,
  CRIB_REGISTRATION_METADATA_DOCUMENT,
} CribRegistrationMode;

/* Reference-counted, and immutable once it is shared. Only the first three strings are required. */
typedef struct
{
  const char *server_url;
  const char *store;         /* from crib_token_store_dup_path() */
  const char *login_command; /* for error messages */

  const char *client_id, *client_secret, *client_name, *client_metadata_url, *auth_method;
  CribRegistrationMode registration;

  const char *callback_url;
  guint16 callback_port; /* 0 for any */

  const char *metadata_url; /* of the authorization server; replaces its discovery */
  const char *scope;
  const char *resource;            /* replaces the discovered value; "" omits the parameter */
  const char *authorization_query; /* more parameters, form-encoded */

  GStringChunk *strings; /* owns all of the above */
} CribOAuthOptions;

[[nodiscard]] CribOAuthOptions *crib_oauth_options_new (void);
CribOAuthOptions *crib_oauth_options_ref (CribOAuthOptions *options);
void crib_oauth_options_unref (CribOAuthOptions *options);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribOAuthOptions, crib_oauth_options_unref)

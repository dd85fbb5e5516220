/* error.h: the error codes of the Sites tools. Any other GError is reported as "sites_error". */
#pragma once

#include <glib.h>

typedef enum : guint8
{
  SITES_ERROR_INVALID_JSON,
  SITES_ERROR_INVALID_REQUEST,
  SITES_ERROR_INVALID_OPERATION,
  SITES_ERROR_UNKNOWN_OPERATION,
  SITES_ERROR_INVALID_PARAMS,
  SITES_ERROR_APPROVAL_REQUIRED,
  SITES_ERROR_VISIBILITY_REQUIRED,
  SITES_ERROR_SITE_ALREADY_LINKED,
  SITES_ERROR_MANIFEST_PERSIST_FAILED,
  SITES_ERROR_UNBOUND_REPOSITORY,
  SITES_ERROR_AUTOMATIC_PUBLICATION,
  SITES_ERROR_TERMS_REQUIRED,
  SITES_ERROR_ACCESS_DENIED,
  SITES_ERROR_NOT_OWNER_ONLY,
  SITES_ERROR_BACKEND_ERROR,
} SitesErrorCode;

/* Sets @error and returns false. */
bool sites_error_set (GError **error, SitesErrorCode code, const char *format, ...)
  G_GNUC_PRINTF (3, 4);

/* Replaces the domain and code of the existing @error with @code, and returns false. */
bool sites_error_set_code (GError **error, SitesErrorCode code);

/* Returns the `code` member for the JSON error. */
const char *sites_error_get_code (const GError *error);

#include "error.h"

#define SITES_ERROR (g_quark_from_static_string ("sites"))

static const char *const code_names[] = {
  [SITES_ERROR_INVALID_JSON] = "invalid_json",
  [SITES_ERROR_INVALID_REQUEST] = "invalid_request",
  [SITES_ERROR_INVALID_OPERATION] = "invalid_operation",
  [SITES_ERROR_UNKNOWN_OPERATION] = "unknown_operation",
  [SITES_ERROR_INVALID_PARAMS] = "invalid_params",
  [SITES_ERROR_APPROVAL_REQUIRED] = "approval_required",
  [SITES_ERROR_VISIBILITY_REQUIRED] = "visibility_required",
  [SITES_ERROR_SITE_ALREADY_LINKED] = "site_already_linked",
  [SITES_ERROR_MANIFEST_PERSIST_FAILED] = "manifest_persist_failed",
  [SITES_ERROR_UNBOUND_REPOSITORY] = "unbound_repository",
  [SITES_ERROR_AUTOMATIC_PUBLICATION] = "automatic_publication_unsupported",
  [SITES_ERROR_TERMS_REQUIRED] = "terms_required",
  [SITES_ERROR_ACCESS_DENIED] = "sites_access_denied",
  [SITES_ERROR_NOT_OWNER_ONLY] = "site_not_owner_only",
  [SITES_ERROR_BACKEND_ERROR] = "backend_error",
};

bool
sites_error_set (GError **error, SitesErrorCode code, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  g_propagate_error (error, g_error_new_valist (SITES_ERROR, (int) code, format, args));
  va_end (args);
  return false;
}

bool
sites_error_set_code (GError **error, SitesErrorCode code)
{
  (*error)->domain = SITES_ERROR;
  (*error)->code = (int) code;
  return false;
}

const char *
sites_error_get_code (const GError *error)
{
  return error->domain == SITES_ERROR ? code_names[error->code] : "sites_error";
}

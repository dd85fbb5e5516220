#include "http/tls.h"

#include "base/error.h"
#include "os/install-directory.h"

#include <unistd.h>

static const char *const system_authority_files[] = {
  "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Arch, NixOS */
  "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora, RHEL, Amazon Linux */
  "/etc/ssl/ca-bundle.pem",                            /* openSUSE */
  "/etc/ssl/cert.pem",                                 /* OpenSSL's default */
};

/* Returns nullptr outside the bundle. */
static char *
dup_bundled_module_directory (void)
{
  g_autofree char *path = crib_install_directory_dup_path ("lib/gio");

  return g_file_test (path, G_FILE_TEST_IS_DIR) ? g_steal_pointer (&path) : nullptr;
}

/* Only the environment overrides GIO's module directory, and commands must not inherit the
 * override. setenv() could free the array while another thread is in getenv(), so `environ` points
 * to a copy during the scan, and the copy is never freed.
 */
void
crib_tls_load_bundled_modules (void)
{
  static GStrv scan_environment;
  g_autofree char *module_directory = dup_bundled_module_directory ();
  char **original_environment = environ;

  g_assert (scan_environment == nullptr);
  if (module_directory == nullptr)
    return;

  scan_environment = g_environ_unsetenv (g_get_environ (), "GIO_EXTRA_MODULES");
  scan_environment = g_environ_setenv (scan_environment, "GIO_MODULE_DIR", module_directory, TRUE);
  environ = scan_environment;
  g_proxy_resolver_get_default (); /* the first lookup of any extension runs the scan */
  environ = original_environment;
}

static bool
load_authority_file (SoupSession *session, const char *path, GError **error)
{
  g_autofree char *absolute_path = g_canonicalize_filename (path, nullptr);
  g_autoptr (GError) cause = nullptr;
  g_autoptr (GTlsDatabase) database = g_tls_file_database_new (absolute_path, &cause);

  if (database == nullptr)
    return crib_set_error (error, CRIB_ERROR_NOT_SENT,
                           "Could not load the certificate authorities: %s. Set SSL_CERT_FILE to a "
                           "readable PEM file",
                           cause->message);
  soup_session_set_tls_database (session, database);
  return true;
}

bool
crib_tls_load_authorities (SoupSession *session, GError **error)
{
  const char *configured_path = g_getenv ("SSL_CERT_FILE"); /* which GnuTLS ignores */
  g_autofree char *module_directory = dup_bundled_module_directory ();

  if (configured_path != nullptr && configured_path[0] != '\0')
    return load_authority_file (session, configured_path, error);
  if (module_directory == nullptr)
    return true; /* the system's GnuTLS finds the system's authorities */

  for (gsize i = 0; i < G_N_ELEMENTS (system_authority_files); i++)
    if (g_file_test (system_authority_files[i], G_FILE_TEST_EXISTS))
      return load_authority_file (session, system_authority_files[i], error);

  return crib_set_error (error, CRIB_ERROR_NOT_SENT,
                         "This system has no certificate authorities. Install the ca-certificates "
                         "package, or set SSL_CERT_FILE to a PEM file");
}
